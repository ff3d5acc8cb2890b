"""The modules of some Lake packages that lie side by side in a folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from leanref.common import reachable
from leanref.files.reading import decode
from leanref.lean.project.files import Project
from leanref.lean.project.lake_versions import LakeVersion
from leanref.lean.project.snapshot import DiskFiles
from leanref.syntax.header import name_parts, parse_header


class PackageModules:
    def __init__(self, folder: Path, roots: Sequence[str], lake: LakeVersion) -> None:
        self.folder, self._library = folder, lake.library
        self.projects = {root: Project(DiskFiles(folder / root)) for root in roots}
        # The file of each module that `keep_built` found.
        self.built: dict[str, Path] = {}
        self._imports: dict[str, list[str] | None] = {}

    def _imports_of(self, module: str) -> list[str] | None:
        """None for a module that no package has. The texts are not kept, as Mathlib's are 100 MB."""
        if module not in self._imports:
            self._imports[module] = None
            for root, package in self.projects.items():
                if path := package.path_of(module):
                    text = decode((self.folder / root / path).read_bytes(), path)
                    self._imports[module] = parse_header(text).modules
                    break
        return self._imports[module]

    def has(self, module: str) -> bool:
        return self._imports_of(module) is not None

    def libraries(self) -> list[tuple[Project, Path]]:
        """Each package's folder of built modules. A lakefile may choose another `buildDir`."""
        found, ending = [], self._library.removeprefix(".lake/build/")
        for root, package in self.projects.items():
            usual = self.folder / root / self._library
            others = (path for path in (self.folder / root).rglob(ending) if any(path.rglob("*.olean")))
            found += [(package, path) for path in ([usual] if usual.is_dir() else sorted(others))]
        return found

    def keep_built(self) -> set[str]:
        """The modules that have been built. Builds whose source is gone are removed."""
        for package, library in self.libraries():
            for file in list(library.rglob("*.olean")):
                module = Project({}).module_of(file.relative_to(library).with_suffix(".lean").as_posix())
                if package.path_of(module):
                    self.built[module] = file
                else:
                    file.unlink()
        return set(self.built)

    def outermost(self, modules: set[str]) -> list[str]:
        """The modules that none of the others imports. Building them builds all, by a short command line."""
        imported = {name for module in modules for name in self._imports_of(module) or ()}
        return sorted(modules - imported, key=name_parts) or sorted(modules)

    def closure(self, modules: Iterable[str]) -> set[str]:
        return set(filter(self.has, reachable(modules, lambda module: self._imports_of(module) or ())))

    def with_dependents(self, modules: Iterable[str], among: set[str]) -> list[str]:
        """These modules first, and then all that import them, however indirectly."""
        importers: dict[str, list[str]] = {module: [] for module in among}
        for module in sorted(among):
            for name in among.intersection(self._imports_of(module) or ()):
                importers[name].append(module)
        return list(reachable((module for module in modules if module in among), importers.__getitem__))
