"""The way in to Lean: one for a process, with its warm pool."""

import socket
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from leanref.errors import Fault, InputError, Problem
from leanref.lean.dependencies import environment_name
from leanref.lean.driver import build_driver
from leanref.lean.environments import PACKAGES, MissingEnvironment, held_environments, load_environment
from leanref.lean.header import Header, Import, name_parts
from leanref.lean.installs import builds_of, require_toolchain
from leanref.lean.project import Project
from leanref.lean.session import Session
from leanref.lean.toolchain import Toolchain, WrongToolchain
from leanref.lean.verdict import Checked, Diagnostic, Stop
from leanref.lean.workspace import Workspace, remove_stale_builds
from leanref.limits import Limits
from leanref.resources import PINNED_TOOLCHAIN
from leanref.sandbox.base import DRIVER, Backend, Lost, Spec, Volume
from leanref.sandbox.choice import choose_backend, require_linux
from leanref.sandbox.pool import Pool
from leanref.settings import Settings

_REASONS = {WrongToolchain: "toolchain", MissingEnvironment: "environment"}


class Checker:
    """Thread-safe. It finds, builds and starts things only as checks need them."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.slots = settings.parallel
        # For every sandbox, on top of what the toolchain sets.
        self.variables: dict[str, str] = {}
        self._lock = threading.RLock()
        self._pool: Pool | None = None
        self._toolchains: dict[tuple[str, str | None], Toolchain] = {}
        self._drivers: dict[Toolchain, Volume | Fault] = {}
        self._workspaces: dict[Project, tuple[str | None, Workspace]] = {}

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
            with self._lock:
                exact = next((lean for lean in builds_of(name, self.settings) if lean.build == build), None)
                # A job's files may name any toolchain, but only the operator chooses to download one.
                found = exact or require_toolchain(name, self.settings, install=name == PINNED_TOOLCHAIN)
                if build and not exact:
                    return found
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

    def spec(self, toolchain: Toolchain, limits: Limits, *mounts: tuple[str, Volume]) -> Spec:
        with self._lock:
            if toolchain not in self._drivers:
                try:
                    self._drivers[toolchain] = build_driver(toolchain, self.settings)
                except Fault as fault:  # It would fail again, slowly, for every item.
                    self._drivers[toolchain] = WrongToolchain(str(fault))
            driver = self._drivers[toolchain]
        if isinstance(driver, Fault):
            raise WrongToolchain(str(driver))
        mounts = ((DRIVER.rpartition("/")[0], driver), *mounts)
        return Spec(toolchain.root, mounts, limits, tuple(self.variables.items()))

    def prepare(self, toolchain: str = PINNED_TOOLCHAIN) -> str:
        """Sets everything up, proves that a sandbox can import Lean's library, and names the back end."""

        def probe(session: Session) -> None:
            session.run(Header(), {}, {"task": "describe", "names": []})

        checked = self.check(
            Project({"lean-toolchain": toolchain.encode()}), self.limits(), threading.Event(), probe
        )
        if checked.verdict != "passed":
            raise Fault("\n".join(diagnostic.message for diagnostic in checked.diagnostics))
        return str(checked.execution["sandbox"]["backend"])

    def remove_orphans(self) -> None:
        """Call after `prepare`."""
        assert self._pool
        self._pool.backend.remove_orphans()
        remove_stale_builds(self.settings)

    def release_removed_environments(self) -> None:
        """Ends the warm sandboxes that would keep a removed environment's volume in the engine."""
        held = [load_environment(name, self.settings) for name in held_environments(self.settings)]
        volumes = {None, *(environment.volume for environment in held if environment)}
        if self._pool:
            self._pool.drop_idle(lambda spec: dict(spec.mounts).get(PACKAGES) not in volumes)

    def workspace(self, project: Project) -> Workspace:
        name, known = self._workspaces.get(project) or (environment_name(project), None)
        # Looked up each time, since `leanref env` may have been run meanwhile.
        environment = load_environment(name, self.settings) if name else None
        toolchain = self.toolchain(project.toolchain, environment.record.lean_build if environment else None)
        if name and (environment is None or environment.record.lean_build != toolchain.build):
            raise MissingEnvironment(
                "the project's Lake dependencies have not been prepared on this machine; "
                "run `leanref env` in the project's folder"
            )
        if known and known.environment == environment:
            return known
        with self._lock:
            entry = self._workspaces.get(project)
            if entry is None or entry[1].environment != environment:
                entry = self._workspaces[project] = (
                    name,
                    Workspace(project, toolchain, environment, self.settings),
                )
                while len(self._workspaces) > 16:
                    del self._workspaces[next(iter(self._workspaces))]
            return entry[1]

    def check(
        self,
        project: Project,
        limits: Limits,
        cancel: threading.Event,
        steps: Callable[[Session], object],
        setup_timeout: float | None = None,
    ) -> Checked:
        """Runs `steps`, which pass unless they raise `Stop`. No fault of ours becomes a failed proof."""
        setup_limits = limits.model_copy(update={"timeout": setup_timeout or limits.timeout})
        try:
            try:
                return self._attempt(project, limits, setup_limits, cancel, steps)
            except Lost:
                # An engine that restarts takes the idle sandboxes with it.
                if self._pool:
                    self._pool.drop_idle()
                return self._attempt(project, limits, setup_limits, cancel, steps)
        except (Fault, OSError) as fault:
            reason = next((name for kind, name in _REASONS.items() if isinstance(fault, kind)), "sandbox")
            return Checked(
                "error", reason, diagnostics=[Diagnostic(message=str(fault))], retry=reason == "sandbox"
            )

    def _attempt(
        self,
        project: Project,
        limits: Limits,
        setup_limits: Limits,
        cancel: threading.Event,
        steps: Callable[[Session], object],
    ) -> Checked:
        workspace = self.workspace(project)
        toolchain, environment = workspace.toolchain, workspace.environment
        # The driver applies these two to each item, so items that differ in them can share a sandbox.
        shared = limits.model_copy(update={"timeout": 1, "output_kb": 1})
        spec = self.spec(toolchain, shared, *([(PACKAGES, environment.volume)] if environment else []))
        pool = self._pool_for(toolchain)
        with pool.lease(spec, cancel) as lease:
            session = Session(workspace, lease, limits, setup_limits)
            checked = session.checked
            try:
                session.configure()
                steps(session)
            except Stop as stop:
                checked.verdict, checked.reason = stop.verdict, stop.reason
                checked.diagnostics += stop.diagnostics
        if environment:
            checked.conditions["dependencies_sha256"] = environment.record.sources_sha256
        checked.execution |= {
            "seconds": round(session.seconds, 3),
            "peak_memory_mb": session.peak_memory_mb,
            "sandbox": {
                "worker": socket.gethostname(),
                "backend": pool.backend.name,
                "lean_version": toolchain.version,
                "lean_build": toolchain.build,
                "limits": limits.model_dump(),
                "enforced_by": dict(pool.backend.enforcement),
                "item_confinement": "landlock and seccomp"
                if lease.confined
                else "none; untrusted code runs alone",
            },
        }
        return checked

    def constants(
        self, project: Project, modules: Sequence[str], names: Iterable[str], cancel: threading.Event
    ) -> dict[str, dict[str, Any]]:
        """Each named constant's kind, the constants directly in its body and statement, and its axioms."""
        wanted, found = list(names), dict[str, dict[str, Any]]()

        def describe(session: Session) -> None:
            session.build(modules)
            request = {"task": "describe", "names": [name_parts(name) for name in wanted]}
            reply = session.run(Header(tuple(map(Import, modules))), {}, request)
            for name, row in zip(wanted, reply.constants, strict=True):
                if row:
                    found[name] = {
                        key: value if key == "kind" else sorted(value) for key, value in row.items()
                    }

        checked = self.check(project, self.limits(), cancel, describe)
        problems = [Problem(found.message, found.file, found.line) for found in checked.diagnostics]
        if checked.verdict == "failed":
            raise InputError(problems)
        if checked.verdict != "passed":
            raise Fault("\n".join(map(str, problems)))
        if missing := [name for name in wanted if name not in found]:
            raise InputError(Problem(f"the compiled modules have no declaration {name}") for name in missing)
        return found
