"""The way in to Lean: one for a process, with its warm pool. It turns a task into a verdict."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from leanref.errors import Fault, InputError, Problem
from leanref.files.tree import Objects, Tree
from leanref.lean.engine import Engine
from leanref.lean.engines import Engines, Installed
from leanref.lean.programs import build_program
from leanref.lean.project.builds import Builds
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import (
    PACKAGES,
    MissingEnvironment,
    held_volumes,
    load_environment,
)
from leanref.lean.project.files import Project
from leanref.lean.project.installs import builds_of, require_toolchain
from leanref.lean.project.lake import Lake
from leanref.lean.project.toolchain import Toolchain, WrongToolchain
from leanref.lean.project.workspace import Workspace
from leanref.lean.tasks import CheckFile, Task
from leanref.lean.verdict import Stop, Verdict, not_passed
from leanref.limits import Limits
from leanref.resources import PINNED_TOOLCHAIN
from leanref.sandbox.base import DRIVER_FOLDER, Backend, Command, Lost, Spec
from leanref.sandbox.choice import choose_backend, require_linux
from leanref.sandbox.pool import Pool
from leanref.settings import EngineChoice, Settings

_WORKSPACES_KEPT = 16


@dataclass(frozen=True)
class Terms:
    """How a task is to be run."""

    limits: Limits
    cancel: threading.Event = field(default_factory=threading.Event)
    # For the catalog's own work, if that may take longer than the item's.
    setup_timeout: float | None = None
    engine: EngineChoice | None = None
    job_modules: Callable[[], Iterable[str]] = tuple

    @property
    def setup_limits(self) -> Limits:
        return self.limits.model_copy(update={"timeout": self.setup_timeout or self.limits.timeout})


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    # What the verdict holds under. It is the same on every machine, and enters the result's hash.
    conditions: dict[str, Any] = field(default_factory=dict)
    # How it was reached.
    execution: dict[str, Any] = field(default_factory=dict)
    # As the project names it; None if the check did not get that far.
    toolchain: str | None = None


class Checker:
    """Thread-safe. It finds, builds and starts things only as checks need them."""

    def __init__(self, settings: Settings, users_project: Path | None = None) -> None:
        """`users_project` is the folder that a local check's files came from. Lake may reuse its build."""
        self.settings, self._users_project = settings, users_project
        self.slots = settings.parallel
        # For every sandbox, on top of what the toolchain sets.
        self.variables: dict[str, str] = {}
        self._engines = Engines(settings, self._decide_self_test)
        self._builds = Builds(settings.cache / "modules")
        self._lock = threading.RLock()
        self._pool: Pool | None = None
        self._toolchains: dict[tuple[str, str | None], Toolchain] = {}
        self._workspaces: dict[str | None, tuple[Objects, Workspace]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def limits(self, **chosen: float) -> Limits:
        """The limits of the settings, but for those given."""
        usual = self.settings.model_dump(include=set(Limits.model_fields))
        return Limits.model_validate({**usual, "timeout": self.settings.reference_timeout, **chosen})

    def toolchain(self, name: str = PINNED_TOOLCHAIN, build: str | None = None) -> Toolchain:
        """Of several builds of that Lean, the one asked for, or else an official one."""
        require_linux()
        if (name, build) not in self._toolchains:
            exact = next((lean for lean in builds_of(name, self.settings) if lean.build == build), None)
            # A job's files may name any toolchain, but only the operator chooses to download one.
            found = exact or require_toolchain(name, self.settings, install=name == PINNED_TOOLCHAIN)
            if build and not exact:
                raise MissingEnvironment(
                    "the Lean that built the dependencies is gone; run `leanref env` again"
                )
            self._toolchains[name, build] = found
        return self._toolchains[name, build]

    def backend(self, toolchain: Toolchain) -> Backend:
        return self._pool_for(toolchain).backend

    def _pool_for(self, toolchain: Toolchain) -> Pool:
        with self._lock:
            if self._pool is None:
                backend = choose_backend(self.settings, toolchain.root)
                self._pool = Pool(backend, self.slots, self.settings.pool_memory_mb)
            return self._pool

    def run_command(
        self, toolchain: Toolchain, spec: Spec, command: Command, cancel: threading.Event
    ) -> tuple[int, str]:
        runner = (DRIVER_FOLDER, build_program("runner", toolchain, self.settings))
        spec = replace(
            spec, mounts=(runner, *spec.mounts), variables=(*spec.variables, *self.variables.items())
        )
        return self.backend(toolchain).run(spec, command, cancel)

    def open(self, project: Project, known: Workspace | None = None) -> Workspace:
        # Looked up each time, since `leanref env` may have been run meanwhile.
        name = known.environment_name if known else environment_name(project)
        environment = load_environment(name, self.settings) if name else None
        if name and environment is None:
            raise MissingEnvironment(
                "the project's Lake dependencies have not been prepared on this machine; "
                "run `leanref env` in the project's folder"
            )
        if known and known.environment == environment:
            return known
        toolchain = self.toolchain(project.toolchain, environment.record.lean_build if environment else None)
        lake = Lake(project, toolchain, environment, self.run_command, self._builds.folder, self.slots)
        return Workspace(lake, name, self._builds, self._users_project)

    def workspace(self, tree: str | None, objects: Objects) -> Workspace:
        """The same one for all items and jobs with this tree, so that they share what it has worked out."""
        with self._lock:
            reader, known = self._workspaces.pop(tree, (None, None))
            project = known.project if known else Project({})
            if tree and reader is not objects:  # What it has yet to read is certain to be only in these.
                files = Tree.load(tree, objects)
                project = project if known else Project(files)
                project.files = files
            self._workspaces[tree] = (objects, workspace := self.open(project, known))
            while len(self._workspaces) > _WORKSPACES_KEPT:
                del self._workspaces[next(iter(self._workspaces))]
            return workspace

    @contextmanager
    def _start(self, workspace: Workspace, installed: Installed, terms: Terms) -> Iterator[Engine]:
        # The driver applies these two to each item, so items that differ in them can share a sandbox.
        shared = terms.limits.model_copy(update={"timeout": 1, "output_kb": 1})
        mounts = (*installed.mounts, *workspace.lake.mounts)
        spec = Spec(workspace.toolchain.root, mounts, shared, tuple(self.variables.items()))
        with self._pool_for(workspace.toolchain).slot(spec, terms.cancel) as slot:
            yield installed.engine(workspace, slot, terms.limits, terms.setup_limits, terms.job_modules)

    @contextmanager
    def engine(self, workspace: Workspace, terms: Terms) -> Iterator[Engine]:
        """An engine with one of the slots."""
        self._pool_for(workspace.toolchain)
        workspace.ask_lake(terms.setup_limits, terms.cancel)
        choice = "plain" if workspace.needs_lean_command else terms.engine or self.settings.engine
        with self._start(workspace, self._engines.get(workspace.toolchain, choice), terms) as lean:
            yield lean

    def _decide_self_test(self, task: Task, toolchain: Toolchain, installed: Installed) -> Verdict:
        lake = Lake(Project({}), toolchain, None, self.run_command, self._builds.folder, self.slots)
        with self._start(Workspace(lake, None, self._builds), installed, Terms(Limits())) as lean:
            return _decide(task, lean)

    def check(self, task: Task, open_workspace: Callable[[], Workspace], terms: Terms) -> Checked:
        """A fault of ours gets a second try with everything afresh, and is then an `error`."""
        for _ in range(2):
            workspace = None
            try:
                return self._attempt(task, workspace := open_workspace(), terms)
            except Stop as stop:
                return Checked(stop.verdict)
            except (WrongToolchain, MissingEnvironment) as fault:
                reason = "toolchain" if isinstance(fault, WrongToolchain) else "environment"
                return Checked(not_passed("error", reason, str(fault)))
            except (Fault, OSError) as fault:
                cause = str(fault)
                self._engines.forget()
                if workspace:
                    workspace.forget_builds()
                if self._pool and isinstance(fault, Lost):  # An engine that restarts takes them with it.
                    self._pool.drop_idle()
        return Checked(not_passed("error", "sandbox", cause))

    def _attempt(self, task: Task, workspace: Workspace, terms: Terms) -> Checked:
        with self.engine(workspace, terms) as lean:
            verdict = _decide(task, lean)
        toolchain, backend = workspace.toolchain, self.backend(workspace.toolchain)
        conditions: dict[str, Any] = {"lean_options": task.unit(workspace).options}
        if workspace.environment:
            conditions["dependencies_sha256"] = workspace.environment.record.sources_sha256
        execution = {
            "seconds": round(lean.usage.seconds, 3),
            "peak_memory_mb": lean.usage.peak_memory_mb,
            **({"built": lean.usage.built} if lean.usage.built else {}),
            "sandbox": {
                "worker": socket.gethostname(),
                "backend": backend.name,
                "engine": lean.name,
                "lean_version": toolchain.version,
                "lean_build": toolchain.build,
                "limits": terms.limits.model_dump(),
                "enforced_by": dict(backend.enforcement),
                "item_confinement": "landlock and seccomp"
                if lean.slot.confined
                else "none; untrusted code runs alone",
            },
        }
        return Checked(verdict, conditions, execution, workspace.project.toolchain)

    def prepare(self, toolchain: str = PINNED_TOOLCHAIN) -> dict[str, Any]:
        """Sets everything up, proves that a sandbox can check a file, and describes that sandbox."""
        project = Project({"lean-toolchain": toolchain.encode()})
        checked = self.check(CheckFile("import Init"), lambda: self.open(project), Terms(self.limits()))
        if checked.verdict.name != "passed":
            raise Fault("\n".join(diagnostic.message for diagnostic in checked.verdict.diagnostics))
        return dict(checked.execution["sandbox"])

    def remove_orphans(self) -> None:
        """Call after `prepare`."""
        assert self._pool
        self._pool.backend.remove_orphans()
        self._builds.remove_stale()

    def release_removed_environments(self) -> None:
        """Ends the warm sandboxes that would keep a removed environment's volume in the engine."""
        volumes = {None, *held_volumes(self.settings)}
        if self._pool:
            self._pool.drop_idle(lambda spec: dict(spec.mounts).get(PACKAGES) not in volumes)

    def constants(
        self, project: Project, modules: Sequence[str], names: Sequence[str]
    ) -> dict[str, dict[str, Any]]:
        """Each named constant's kind, the constants directly in its body and statement, and its axioms."""
        try:
            with self.engine(workspace := self.open(project), Terms(self.limits())) as lean:
                units = [workspace.unit(project.path_of(module)) for module in modules]
                rows = dict(zip(names, lean.describe([unit.module for unit in units], names), strict=True))
        except Stop as stop:
            problems = [Problem(found.message, found.file, found.line) for found in stop.verdict.diagnostics]
            if stop.verdict.name == "failed":
                raise InputError(problems) from None
            raise Fault("\n".join(map(str, problems))) from None
        if missing := [name for name, row in rows.items() if not row]:
            raise InputError(Problem(f"the compiled modules have no declaration {name}") for name in missing)
        return {
            name: {key: value if key == "kind" else sorted(value) for key, value in row.items()}
            for name, row in rows.items()
            if row
        }


def _decide(task: Task, lean: Engine) -> Verdict:
    try:
        return task.decide(lean)
    except Stop as stop:
        return stop.verdict
