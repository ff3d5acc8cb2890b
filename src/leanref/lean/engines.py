"""Which engine a toolchain gets. One that has not passed its self-test there judges nothing."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leanref.errors import Fault
from leanref.files.hashing import sha256
from leanref.lean.engine import Engine
from leanref.lean.fork.engine import ForkEngine
from leanref.lean.plain.engine import PlainEngine
from leanref.lean.programs import JUDGE, build_program, program_folder
from leanref.lean.project.refusals import Refusals
from leanref.lean.project.toolchain import Toolchain, WrongToolchain
from leanref.lean.self_test import CASES, Case
from leanref.lean.tasks import LeanTask
from leanref.lean.verdict import Verdict
from leanref.sandbox.base import DRIVER_FOLDER, Lost, Volume
from leanref.sandbox.programs import locked, notice
from leanref.settings import EngineChoice, Settings

_REFUSED_SECONDS = 60
_NO_FORK_SECONDS = 86_400


@dataclass(frozen=True)
class Installed:
    engine: type[Engine]
    mounts: tuple[tuple[str, Volume], ...]


class Engines:
    def __init__(
        self, settings: Settings, decide: Callable[[LeanTask, Toolchain, Installed], Verdict]
    ) -> None:
        self._settings, self._decide = settings, decide
        self._ready: dict[tuple[Toolchain, EngineChoice], Installed] = {}
        self._refusals = Refusals(_REFUSED_SECONDS)
        # One lock for each toolchain and engine, so that a slow build holds up only the items that need it.
        self._locks: dict[tuple[Toolchain, EngineChoice], threading.Lock] = {}

    def forget(self) -> None:
        """After a fault: the programs will be checked against their hashes again."""
        self._ready = {}

    def get(self, toolchain: Toolchain, choice: EngineChoice) -> Installed:
        key = (toolchain, choice)
        with self._locks.setdefault(key, threading.Lock()):
            if installed := self._ready.get(key):
                return installed
            self._refusals.raise_again(key)
            try:
                installed = self._best(toolchain) if choice == "auto" else self._install(toolchain, choice)
            except WrongToolchain as error:
                self._refusals.add(key, error)
                raise
            self._ready[key] = installed
            return installed

    def _try_fork(self, toolchain: Toolchain) -> Installed:
        """A driver that does not suit its Lean can build, and then die as if its sandbox had been lost."""
        with suppress(Lost):
            return self.get(toolchain, "fork")
        # If the plain engine loses its sandbox too, the machine is at fault, and this raises.
        self._self_test(toolchain, self.get(toolchain, "plain"), CASES[:1])
        try:
            return self.get(toolchain, "fork")
        except Lost as lost:
            raise WrongToolchain(f"the fork driver dies in its self-test: {lost}") from None

    def _best(self, toolchain: Toolchain) -> Installed:
        """The fork engine if it builds and passes its self-test, whatever the version; else the plain one."""
        failure = program_folder("fork", toolchain, self._settings).with_suffix(".failed")
        failed_lately = failure.exists() and time.time() - failure.stat().st_mtime < _NO_FORK_SECONDS
        if failed_lately and not self._passed_file("fork", toolchain).exists():
            return self.get(toolchain, "plain")
        try:
            return self._try_fork(toolchain)
        except WrongToolchain as error:
            notice(f"using the slower plain engine, since {str(error).splitlines()[0]}")
            installed = self.get(toolchain, "plain")
            # Recorded only once the plain engine works: if neither does, the toolchain may not be the cause.
            failure.write_text(str(error))
            return installed

    def _passed_file(self, name: str, toolchain: Toolchain) -> Path:
        folder = program_folder("fork" if name == "fork" else "judge", toolchain, self._settings)
        return folder.with_suffix(f".passed-{sha256(repr([case[:2] for case in CASES]))[:8]}")

    def _install(self, toolchain: Toolchain, name: EngineChoice) -> Installed:
        try:
            if name == "fork":
                installed = Installed(
                    ForkEngine, ((DRIVER_FOLDER, build_program("fork", toolchain, self._settings)),)
                )
            else:
                runner = build_program("runner", toolchain, self._settings)
                judge = build_program("judge", toolchain, self._settings)
                installed = Installed(PlainEngine, ((DRIVER_FOLDER, runner), (JUDGE, judge)))
            if not (mark := self._passed_file(name, toolchain)).exists():
                with locked(mark):
                    if not mark.exists():
                        self._self_test(toolchain, installed, CASES)
                        mark.touch()
        except WrongToolchain as error:
            raise WrongToolchain(f"the {name} engine cannot judge with this toolchain: {error}") from None
        return installed

    def _self_test(self, toolchain: Toolchain, installed: Installed, cases: Sequence[Case]) -> None:
        notice(f"testing the {installed.engine.name} engine on Lean {toolchain.version}, once")
        for case, task, reasons in cases:
            try:
                verdict = self._decide(task, toolchain, installed)
            except Lost:
                raise  # That says nothing about the toolchain, and is tried again.
            except Fault as fault:
                raise WrongToolchain(f"its self-test gave no verdict on {case}:\n{fault}") from None
            if verdict.reason not in reasons:
                said = "".join(f"\n{found.message}" for found in verdict.errors[:1])
                given = verdict.reason or "passed"
                raise WrongToolchain(
                    f"on Lean {toolchain.version} its self-test gave {given} for {case}{said}"
                )
