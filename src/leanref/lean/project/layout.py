"""Lake's answer about a project's files: which module each is, and how it is compiled."""

import json
import posixpath
from collections.abc import Iterable, Sequence

from leanref.lean.project.files import Project
from leanref.lean.project.lake import CompiledFile, inside
from leanref.syntax.header import join_name, name_parts

# The name that `lean` gives a file that is no module of a project.
LOOSE_MODULE = "_stdin"


class ProjectLayout:
    """Until Lake has answered, every file is a loose text: one that belongs to no library."""

    def __init__(self, project: Project, paths: Sequence[str] = (), answer: bytes = b"{}") -> None:
        told = json.loads(answer)
        self._project = project
        self.native: bool = told.get("native", False)
        self.source_folder = inside(told.get("source_folder", "."))
        package, arguments = told.get("package"), tuple(told.get("arguments", project.pinned_arguments))
        # A text that is no file of the project gets the package's options, as under `lake lean`.
        self._loose = CompiledFile(LOOSE_MODULE, f"{LOOSE_MODULE}.lean", arguments, package)
        self._by_path: dict[str, CompiledFile] = {}
        self.by_module: dict[str, CompiledFile] = {}
        claimed = set()
        for row in told.get("modules", ()):
            claimed.add(module := join_name(name_parts(row["name"])))
            if (path := inside(row["source"])) in project.files:
                stems = tuple(inside(row[end]).removesuffix(f".{end}") for end in ("olean", "c"))
                unit = CompiledFile(module, path, tuple(row["arguments"]), package, stems, in_library=True)
                self._by_path[path] = self.by_module[module] = unit
        # Files in no library can import each other too, unless Lake has another file under that name.
        for path in (path for path in paths if path not in self._by_path):
            module, folders = project.module_of(path), (told["library_folder"], told["c_folder"])
            stems = tuple(posixpath.join(inside(folder), *name_parts(module)) for folder in folders)
            self._by_path[path] = CompiledFile(module, path, arguments, package, stems)
            if module not in claimed and project.path_of(module) == path:
                self.by_module[module] = self._by_path[path]
        # The fork engine can neither load a project's native code, nor take arguments other than options.
        units = (self._loose, *self._by_path.values())
        self.needs_lean_command = self.native or any(unit.flags for unit in units)

    def unit(self, path: str | None) -> CompiledFile:
        """How a file is compiled, given its path or its module's name."""
        return self._by_path.get(path or "") or self.by_module.get(path or "", self._loose)

    @property
    def usual_options(self) -> dict[str, str]:
        """The package's options, and those that all modules of its libraries have besides."""
        first, *others = [unit.options for unit in self.by_module.values() if unit.in_library] or [{}]
        shared = {
            name: value for name, value in first.items() if all(one.get(name) == value for one in others)
        }
        return self._loose.options | shared

    def imports(self, unit: CompiledFile) -> list[CompiledFile]:
        own = self.by_module
        return [own[module] for module in self._project.header(unit.path).modules if module in own]

    def closure(self, modules: Iterable[str]) -> list[CompiledFile]:
        """The project's own modules that these reach, each after its imports."""
        own = self.by_module
        reached = self._project.closure(modules, lambda module: own[module].path if module in own else None)
        return [own[module] for module in reached]
