"""The builds of a project's own modules: Lake makes those that the cache lacks."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from leanref.errors import Fault, InputError
from leanref.files.hashing import json_line, sha256
from leanref.lean.project.builds import Builds, BuiltFile
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.lake import CompiledFile, Lake
from leanref.lean.project.layout import ProjectLayout
from leanref.lean.project.native import NativeCode, collect_native_code
from leanref.lean.project.refusals import Refusals
from leanref.lean.verdict import Diagnostic, Stop, not_passed
from leanref.limits import Limits

# A module's files that are kept, for each of a unit's two stems. With them Lake can find it current.
_ENDINGS = (("olean", "olean.server", "olean.private", "ir", "ir.sig", "ilean", "trace"), ("c",))
# Long enough for a job's other chunks, and short enough that a busy machine's timeout does not last.
_FAILURE_SECONDS = 1800
_NATIVE = ".native"


def _kept_paths(unit: CompiledFile) -> dict[str, str]:
    """Where in the project Lake writes each file that is kept, by its ending."""
    return {end: f"{stem}.{end}" for stem, ends in zip(unit.stems, _ENDINGS, strict=True) for end in ends}


def _read(folder: Path, paths: Mapping[str, str]) -> dict[str, bytes]:
    return {end: (folder / path).read_bytes() for end, path in paths.items() if (folder / path).is_file()}


class OwnModules:
    def __init__(self, lake: Lake, layout: ProjectLayout, builds: Builds, users_project: Path | None) -> None:
        self._lake, self._layout, self._builds, self._project = lake, layout, builds, lake.project
        # The user's own build is not reused with native code, since it lists libraries by the user's paths.
        self._users_project = None if layout.native else users_project
        self._keys: dict[CompiledFile, str] = {}
        self._entries: dict[str, Mapping[str, BuiltFile]] = {}
        self._failures = Refusals(_FAILURE_SECONDS)

    def _key(self, unit: CompiledFile) -> str:
        if unit not in self._keys:
            for one in (*self._layout.closure(self._project.header(unit.path).modules), unit):
                files = self._project.hashes([one.path, *self._project.data_of(one.path)])
                imports = [self._keys.get(other) for other in self._layout.imports(one)]
                self._keys.setdefault(one, sha256(json_line([self._lake.basis, one.module, files, imports])))
        return self._keys[unit]

    def _entry(self, unit: CompiledFile, part: str = "") -> Mapping[str, BuiltFile]:
        """The module's files in the cache; empty if it is not built."""
        if (key := self._key(unit) + part) not in self._entries and (entry := self._builds.get(key)):
            self._entries[key] = entry
        return self._entries.get(key, {})

    def forget(self) -> None:
        """After a fault: the builds will be checked against their hashes again."""
        self._entries = {}

    def _with_native_code(self, unit: CompiledFile | None) -> list[CompiledFile]:
        own = self._layout.by_module
        return [own[unit.module]] if unit and self._layout.native and unit.module in own else []

    def native_code(self, unit: CompiledFile) -> NativeCode:
        entries = (self._entry(own, _NATIVE) for own in self._with_native_code(unit))
        return next((NativeCode.load(entry) for entry in entries if entry), NativeCode())

    def _pending(self, units: Sequence[CompiledFile], limits: Limits) -> list[CompiledFile]:
        """The modules that are still to be built. Raises if one is already known to fail."""
        pending, seen = [], set[CompiledFile]()
        for unit in units:
            if not self._entry(unit):
                self._failures.raise_again((unit, limits))
                if not seen.issuperset(self._layout.imports(unit)):
                    cycle = Diagnostic(message="imports form a cycle", file=unit.path, line=1)
                    raise Stop(not_passed("failed", "compile-error", cycle))
                self._lake.require_libraries(self._project.header(unit.path).modules)
                pending.append(unit)
            seen.add(unit)
        return pending

    def build(
        self,
        modules: Iterable[str],
        unit: CompiledFile | None,
        others: Callable[[], Iterable[str]],
        limits: Limits,
        cancel: threading.Event,
    ) -> tuple[dict[str, Mapping[str, BuiltFile]], list[str]]:
        """Builds the own modules that these reach, and whatever native code `unit` loads. Starting Lake is
        slow, so if it has to run it builds the `others` too. Gives each one's files by their endings, and the
        modules that were compiled."""
        needed, compiled = self._layout.closure(modules), list[str]()
        # Lake names a module's native code only when it compiles that module.
        probed = self._with_native_code(unit)

        def is_done() -> bool:
            return not self._pending(needed, limits) and all(self._entry(one, _NATIVE) for one in probed)

        if not is_done():
            with self._lake.turn(cancel):
                if not is_done():
                    batch = dict.fromkeys([*needed, *self._layout.closure(one.module for one in probed)])
                    for module in others():
                        with suppress(Stop, MissingEnvironment, InputError):  # Its own item reports it.
                            reached = self._layout.closure([module])
                            batch |= dict.fromkeys(reached if self._pending(reached, limits) else [])
                    compiled = self._run_lake(list(batch), probed, limits, cancel)
        if self._pending(needed, limits):
            raise Fault("a built module has gone from the cache")
        return {one.module: self._entry(one) for one in needed}, compiled

    def _earlier_build(self, unit: CompiledFile) -> dict[str, bytes]:
        """A build from our cache, or else from the user's project. Lake decides whether it is current."""
        paths, files = _kept_paths(unit), {end: file.read() for end, file in self._entry(unit).items()}
        if self._users_project and not files:
            files = _read(self._users_project, paths)
        return {paths[end]: data for end, data in files.items()}

    def _run_lake(
        self,
        units: Sequence[CompiledFile],
        probed: Sequence[CompiledFile],
        limits: Limits,
        cancel: threading.Event,
    ) -> list[str]:
        lake, layout, project, files, compiled = self._lake, self._layout, self._project, {}, []
        for unit in units:
            files[unit.path] = project.text(unit.path).encode()
            files |= {path: project.files[path] for path in project.data_of(unit.path)}
            files |= {} if unit in probed else self._earlier_build(unit)
        with lake.build(units, files, layout.source_folder, layout.native, limits, cancel) as (folder, said):
            for unit in (unit for unit in units if all(map(self._entry, layout.imports(unit)))):
                if layout.native and (unit in probed or not self._entry(unit)):
                    self._builds.put(self._key(unit) + _NATIVE, collect_native_code(folder, unit))
                if self._entry(unit):
                    continue
                if lake.is_current(unit, folder):
                    self._builds.put(self._key(unit), _read(folder, _kept_paths(unit)))
                    compiled += [unit.module] if f" Built {unit.module}" in said else []
                else:
                    self._failures.add((unit, limits), Stop(lake.failure_of(unit, said, limits)))
        return compiled
