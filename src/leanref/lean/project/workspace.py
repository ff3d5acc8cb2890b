"""A project on this machine: its toolchain, its dependencies and the builds of its own modules."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from leanref.errors import Cancelled, Fault, InputError
from leanref.files.hashing import line, sha256
from leanref.lean.header import MATHLIB, name_parts
from leanref.lean.programs import driver_sha256
from leanref.lean.project.builds import Builds, Stored
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.files import LAKEFILES, TOOLCHAIN
from leanref.lean.project.lake import Lake, Unit
from leanref.lean.project.layout import LOOSE_MODULE, Layout
from leanref.lean.project.native import NativeCode, collect_native_code
from leanref.lean.project.toolchain import LIBRARY
from leanref.lean.verdict import Diagnostic, Stop, Verdict, not_passed
from leanref.limits import Limits

# If one of these is absent, the machine is set up wrongly. Any other unknown import is the text's mistake.
_USUAL_LIBRARIES = (MATHLIB, "Aesop", "Batteries")
# A module's files that are kept, for each of a unit's two stems. With them Lake can find it current.
_ENDINGS = (("olean", "olean.server", "olean.private", "ir", "ir.sig", "ilean", "trace"), ("c",))
# Long enough for a job's other chunks, and short enough that a busy machine's timeout does not last.
_FAILURE_SECONDS = 1800
_REFUSAL_SECONDS = 60


def _kept_paths(unit: Unit) -> dict[str, str]:
    """Where in the project Lake writes each file that is kept, by its ending."""
    return {end: f"{stem}.{end}" for stem, ends in zip(unit.stems, _ENDINGS, strict=True) for end in ends}


class Workspace:
    def __init__(
        self, lake: Lake, environment_name: str | None, builds: Builds, users_project: Path | None = None
    ) -> None:
        self.lake, self.environment_name = lake, environment_name
        self.project, self.toolchain, self.environment = lake.project, lake.toolchain, lake.environment
        self.search_path = [LIBRARY, *(self.environment.search_path if self.environment else [])]
        # Stated targets, for one job only: its attempts at a task come together.
        self.targets: WeakKeyDictionary[threading.Event, dict[Hashable, object]] = WeakKeyDictionary()
        # The modules that a header loads.
        self.loaded: dict[tuple[str, ...], frozenset[str]] = {}
        self._builds, self._users_project = builds, users_project
        self._layout: Layout | None = None
        self._refusal: tuple[float, Exception | None] = (0, None)
        self._keys: dict[Unit, str] = {}
        self._entries: dict[str, Mapping[str, Stored]] = {}
        self._failures: dict[tuple[Unit, Limits], tuple[float, Verdict]] = {}
        self._lake_lock = threading.Lock()

    def _hashes(self, paths: Iterable[str]) -> dict[str, str]:
        return {f"file {path}": self.project.sha256_of(path) for path in paths}

    @cached_property
    def _foundation(self) -> dict[str, str]:
        return {
            "driver": driver_sha256(),
            "toolchain": f"{self.toolchain.version} {self.toolchain.build}",
            "dependencies": self.environment.record.content_sha256 if self.environment else "",
            **self._hashes(self.project.configuration_files),
        }

    def fingerprint(self, modules: Iterable[str], trusted_text: str, path: str | None) -> dict[str, str]:
        """All that a text which imports these modules can depend on. It needs no sandbox."""
        paths = [*self.project.files_behind(modules), *self.project.data_named_in(trusted_text, path)]
        return {**self._foundation, TOOLCHAIN: self.project.toolchain, **self._hashes(paths)}

    @contextmanager
    def _turn_with_lake(self, cancel: threading.Event) -> Iterator[None]:
        while not self._lake_lock.acquire(timeout=0.1):
            if cancel.is_set():
                raise Cancelled
        try:
            yield
        finally:
            self._lake_lock.release()

    @cached_property
    def _sources(self) -> list[str]:
        files = self.project.files
        return [path for path in files if path.endswith(".lean") and path not in LAKEFILES and path[0] != "."]

    def ask_lake(self, limits: Limits, cancel: threading.Event) -> None:
        """Has Lake say what the project's files are. Until then they are all loose texts."""
        if self._layout or not (self.project.lakefile or self._sources):
            return
        with self._turn_with_lake(cancel):
            until, refusal = self._refusal
            if refusal and time.monotonic() < until:
                raise refusal
            if self._layout is None:
                # Without a lakefile no file is in a library, so the answer does not depend on them.
                asked = self._sources if self.project.lakefile else []
                key = sha256(line(["layout", self._foundation, asked]))
                try:
                    entry = self._builds.get(key) or self._builds.put(
                        key, {"answer": self.lake.describe(asked, limits, cancel)}
                    )
                except (Stop, MissingEnvironment) as error:
                    self._refusal = (time.monotonic() + _REFUSAL_SECONDS, error)
                    raise
                self._layout = Layout(self.project, self._sources, entry["answer"].read())

    @cached_property
    def needs_lean_command(self) -> bool:
        """Whether Lake gives `lean` native code, or arguments other than options. A fork can take neither."""
        layout = self._layout
        return bool(
            layout and (layout.native or any(unit.flags for unit in (layout.loose, *layout.by_path.values())))
        )

    def unit(self, path: str | None) -> Unit:
        """A module's name serves for its path."""
        if self._layout is None:
            return Unit(LOOSE_MODULE, f"{LOOSE_MODULE}.lean")
        return self._layout.by_path.get(path or "") or self._layout.by_module.get(
            path or "", self._layout.loose
        )

    def closure(self, modules: Iterable[str]) -> list[Unit]:
        """The project's own modules that these reach, each after its imports."""
        own = self._layout.by_module if self._layout else {}
        reached = self.project.closure(modules, lambda module: own[module].path if module in own else None)
        return [own[module] for module in reached]

    def require_libraries(self, modules: Iterable[str]) -> None:
        """Raises unless a failure to import these would be the fault of the text that names them."""
        environment = self.environment
        for module in (module for module in modules if not self.project.path_of(module)):
            if environment and environment.lacks_build_of(module):
                raise MissingEnvironment(f"{module} has not been built; run `leanref env --import {module}`")
            top = name_parts(module)[0]
            if top not in _USUAL_LIBRARIES or (environment and environment.has_library(top)):
                continue
            if not self.project.has_library(top):
                cure = (
                    "require it in the lakefile, then run `lake update` and `leanref env`"
                    if self.project.lakefile
                    else "run `leanref env PROJECT --name NAME` on a project that has it, then choose that "
                    "with --environment NAME, or make it the default with LEANREF_ENVIRONMENT"
                )
                raise MissingEnvironment(f"{module} is imported, but this environment has no {top}; {cure}")

    def _imports(self, unit: Unit) -> list[Unit]:
        own = self._layout.by_module if self._layout else {}
        return [own[module] for module in self.project.header(unit.path).modules if module in own]

    def _key(self, unit: Unit) -> str:
        for one in (
            [] if unit in self._keys else [*self.closure(self.project.header(unit.path).modules), unit]
        ):
            if one not in self._keys:
                files = self._hashes([one.path, *self.project.data_of(one.path)])
                imports = [self._keys.get(other) for other in self._imports(one)]
                self._keys[one] = sha256(line([self._foundation, one.module, files, imports]))
        return self._keys[unit]

    def _entry(self, unit: Unit, part: str = "") -> Mapping[str, Stored] | None:
        if (key := self._key(unit) + part) not in self._entries and (entry := self._builds.get(key)):
            self._entries[key] = entry
        return self._entries.get(key)

    def forget_builds(self) -> None:
        """After a fault: they will be checked against their hashes again."""
        self._entries = {}

    def built_files(self, modules: Iterable[str]) -> dict[str, Mapping[str, Stored]]:
        """Call after `build`."""
        entries = {unit.module: self._entry(unit) for unit in self.closure(modules)}
        if not all(entries.values()):
            raise Fault("a built module has gone from the cache")
        return {module: entry for module, entry in entries.items() if entry}

    def _has_native_code(self, unit: Unit | None) -> bool:
        return bool(unit and self._layout and self._layout.native and self._layout.by_module.get(unit.module))

    def native_code(self, unit: Unit) -> NativeCode:
        entry = self._entry(self.unit(unit.path), ".native") if self._has_native_code(unit) else None
        return NativeCode.load(entry) if entry else NativeCode()

    def _pending(self, units: Sequence[Unit], limits: Limits) -> list[Unit]:
        """Those still to be built. Raises where it is known that one cannot be."""
        pending, seen = [], set[Unit]()
        for unit in units:
            if not self._entry(unit):
                until, verdict = self._failures.get((unit, limits), (0, None))
                if verdict and time.monotonic() < until:
                    raise Stop(verdict)
                if not seen.issuperset(self._imports(unit)):
                    cycle = Diagnostic(message="imports form a cycle", file=unit.path, line=1)
                    raise Stop(not_passed("failed", "compile-error", cycle))
                self.require_libraries(self.project.header(unit.path).modules)
                pending.append(unit)
            seen.add(unit)
        return pending

    def build(
        self,
        modules: Iterable[str],
        unit: Unit | None,
        others: Callable[[], Iterable[str]],
        limits: Limits,
        cancel: threading.Event,
    ) -> list[str]:
        """Builds the own modules that these reach, and whatever native code `unit` loads. Starting Lake is
        slow, so if it has to run it builds the `others` too. Gives the modules that were compiled."""
        needed = self.closure(modules)
        # Lake names a module's native code only when it compiles that module.
        probed = [self.unit(unit.path)] if unit and self._has_native_code(unit) else []

        def work() -> list[Unit]:
            return [
                *self._pending(needed, limits),
                *(one for one in probed if not self._entry(one, ".native")),
            ]

        if not work():
            return []
        with self._turn_with_lake(cancel):
            if not (first := work()):
                return []
            batch = dict.fromkeys([*needed, *self.closure(one.module for one in probed), *first])
            for module in others():
                with suppress(Stop, MissingEnvironment, InputError):  # The item that needs it will say so.
                    reached = self.closure([module])
                    batch |= dict.fromkeys(reached if self._pending(reached, limits) else [])
            compiled = self._run_lake(list(batch), probed, limits, cancel)
            self._pending(needed, limits)
            return compiled

    def _earlier_build(self, unit: Unit) -> dict[str, bytes]:
        """Ours, or else the user's own. Lake decides whether it is current."""
        assert self._layout
        paths = _kept_paths(unit)
        if entry := self._entry(unit):
            return {paths[end]: file.read() for end, file in entry.items()}
        folder = self._users_project
        if folder is None or self._layout.native:  # Its list of native code has the user's paths.
            return {}
        return {path: (folder / path).read_bytes() for path in paths.values() if (folder / path).is_file()}

    def _run_lake(
        self, units: Sequence[Unit], probed: Sequence[Unit], limits: Limits, cancel: threading.Event
    ) -> list[str]:
        layout, project, files, compiled = self._layout, self.project, {}, []
        assert layout
        for unit in units:
            files[unit.path] = project.text(unit.path).encode()
            files |= {path: project.files[path] for path in project.data_of(unit.path)}
            files |= {} if unit in probed else self._earlier_build(unit)
        with self.lake.build(units, files, layout.source_folder, layout.native, limits, cancel) as (
            folder,
            output,
        ):
            for unit in units:
                if not all(map(self._entry, self._imports(unit))):
                    continue
                if layout.native and (unit in probed or not self._entry(unit)):
                    self._builds.put(self._key(unit) + ".native", collect_native_code(folder, unit))
                if self._entry(unit):
                    continue
                if self.lake.is_current(unit, folder):
                    built = {end: folder / path for end, path in _kept_paths(unit).items()}
                    self._builds.put(
                        self._key(unit),
                        {end: file.read_bytes() for end, file in built.items() if file.is_file()},
                    )
                    compiled += [unit.module] if f" Built {unit.module}" in output else []
                else:
                    failure = self.lake.failure_of(unit, output, limits)
                    self._failures[unit, limits] = (time.monotonic() + _FAILURE_SECONDS, failure)
        return compiled
