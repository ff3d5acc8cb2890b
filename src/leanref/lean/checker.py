"""The entry point to Lean. A process has one `Checker`, which turns tasks into verdicts."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

from leanref.errors import Fault
from leanref.lean.engine import Engine
from leanref.lean.engines import Engines, Installed
from leanref.lean.kernels.registry import Kernel, find_kernel
from leanref.lean.kernels.review import export_proof, review
from leanref.lean.kernels.running import Export, Opinion, ask_kernel
from leanref.lean.machine import Machine
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.files import TOOLCHAIN, Project
from leanref.lean.project.toolchain import Toolchain, WrongToolchain
from leanref.lean.project.workspace import Workspace
from leanref.lean.tasks import CheckFile, LeanTask
from leanref.lean.verdict import Stop, Verdict, not_passed
from leanref.limits import Limits
from leanref.resources import PINNED_TOOLCHAIN
from leanref.sandbox.base import Lost, SandboxSpec
from leanref.settings import EngineChoice, Settings


@dataclass(frozen=True)
class Terms:
    """How a task is to be run."""

    limits: Limits
    cancel: threading.Event = field(default_factory=threading.Event)
    # The time limit for building modules and elaborating targets, if it differs from the item's.
    setup_timeout: float | None = None
    engine: EngineChoice | None = None
    job_modules: Callable[[], Iterable[str]] = tuple
    job: str | None = None
    # Outside kernels that have to agree, by name.
    kernels: tuple[str, ...] = ()
    keep_proof: bool = False
    stop_at_first_error: bool = False

    @property
    def exports(self) -> bool:
        return bool(self.kernels or self.keep_proof)

    @property
    def setup_limits(self) -> Limits:
        return self.limits.model_copy(update={"timeout": self.setup_timeout or self.limits.timeout})


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    # What the verdict depends on, such as Lean's options. It is the same on every machine, and is hashed.
    conditions: dict[str, Any] = field(default_factory=dict)
    # How the verdict was reached: the times, the sandbox and the engine.
    execution: dict[str, Any] = field(default_factory=dict)
    # As the project names it; None if the check did not get that far.
    toolchain: str | None = None
    # The exported proof, if it was to be kept and Lean's kernel accepted it.
    export: Export | None = None


class Checker:
    """Runs tasks in this machine's sandboxes. It is thread-safe."""

    def __init__(self, settings: Settings, users_project: Path | None = None) -> None:
        self.settings, self.slots = settings, settings.parallel
        self.machine = Machine(settings, users_project)
        self._engines = Engines(settings, self._decide_self_test)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.machine.pool:
            self.machine.pool.close()

    def limits(self, **chosen: float) -> Limits:
        """The limits from the settings, with the given ones in their place."""
        usual = self.settings.model_dump(include=set(Limits.model_fields))
        return Limits.model_validate({**usual, "timeout": self.settings.reference_timeout, **chosen})

    @contextmanager
    def _start(self, workspace: Workspace, installed: Installed, terms: Terms) -> Iterator[Engine]:
        mounts = (*installed.mounts, *workspace.lake.mounts)
        spec = SandboxSpec(workspace.toolchain.root, mounts, terms.limits.of_sandbox())
        with self.machine.slot(workspace.toolchain, spec, terms.cancel) as slot:
            yield installed.engine(
                workspace,
                slot,
                terms.limits,
                terms.setup_limits,
                terms.job_modules,
                terms.job,
                terms.exports,
                terms.stop_at_first_error,
            )

    @contextmanager
    def engine(self, workspace: Workspace, terms: Terms) -> Iterator[Engine]:
        """An engine for one item. It holds one of the pool's slots until the block ends."""
        self.machine.backend(workspace.toolchain)  # Having no sandbox is the first fault to report.
        workspace.ask_lake(terms.setup_limits, terms.cancel)
        choice = "plain" if workspace.layout.needs_lean_command else terms.engine or self.settings.engine
        with self._start(workspace, self._engines.get(workspace.toolchain, choice), terms) as lean:
            yield lean

    def _decide_self_test(self, task: LeanTask, toolchain: Toolchain, installed: Installed) -> Verdict:
        with self._start(self.machine.open(Project({}), toolchain), installed, Terms(Limits())) as lean:
            return _decide(task, lean)

    def check(self, task: LeanTask, open_workspace: Callable[[], Workspace], terms: Terms) -> Checked:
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
                    workspace.modules.forget()
                if self.machine.pool and isinstance(fault, Lost):  # A restart of Docker ends them all.
                    self.machine.pool.drop_idle()
        return Checked(not_passed("error", "sandbox", cause))

    def ask_kernel(self, toolchain: Toolchain, terms: Terms, kernel: Kernel, export: Export) -> Opinion:
        return ask_kernel(
            kernel, export, self.machine, toolchain, self.settings, terms.setup_limits, terms.cancel
        )

    def _kernel(self, name: str) -> Kernel:
        if not (kernel := find_kernel(name, self.settings)):
            raise MissingEnvironment(f"this machine has no kernel named {name}; see `leanref kernel add`")
        return kernel

    def _attempt(self, task: LeanTask, workspace: Workspace, terms: Terms) -> Checked:
        kernels, export = list(map(self._kernel, terms.kernels)), None
        runs: list[dict[str, object]] = []
        toolchain, backend = workspace.toolchain, self.machine.backend(workspace.toolchain)
        with self.engine(workspace, terms) as lean:
            verdict = _decide(task, lean)
            if verdict.name == "passed" and terms.exports:
                export = export_proof(verdict, lean, for_kernels=bool(kernels))
        if export:  # This comes after the engine has freed its slot, since a kernel needs one too.
            verdict, runs = review(verdict, export, kernels, partial(self.ask_kernel, toolchain, terms))
        conditions: dict[str, Any] = {"lean_options": task.unit(workspace).options}
        if kernels and verdict.name == "passed":
            conditions["kernels"] = list(terms.kernels)
        if workspace.environment:
            conditions["dependencies_sha256"] = workspace.environment.record.sources_sha256
        execution = {
            "seconds": round(lean.usage.seconds, 3),
            "cpu_seconds": round(lean.usage.cpu_seconds, 3),
            "peak_memory_mb": lean.usage.peak_memory_mb,
            **({"built": lean.usage.built} if lean.usage.built else {}),
            **({"stopped_early": True} if lean.usage.stopped_early else {}),
            **({"kernel_runs": runs} if runs else {}),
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
        kept = export if terms.keep_proof else None
        return Checked(verdict, conditions, execution, workspace.project.toolchain, kept)

    def prepare(self, toolchain: str = PINNED_TOOLCHAIN) -> dict[str, Any]:
        """Sets everything up, proves that a sandbox can check a file, and describes that sandbox."""
        project = Project.of_texts({TOOLCHAIN: toolchain})
        checked = self.check(
            CheckFile("import Init"), lambda: self.machine.open(project), Terms(self.limits())
        )
        if checked.verdict.name != "passed":
            raise Fault("\n".join(diagnostic.message for diagnostic in checked.verdict.diagnostics))
        return dict(checked.execution["sandbox"])


def _decide(task: LeanTask, lean: Engine) -> Verdict:
    try:
        return task.decide(lean)
    except Stop as stop:
        return stop.verdict
