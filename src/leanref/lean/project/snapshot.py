"""Reads from disk the part of a Lake project that some files need."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import read_file
from leanref.files.tree import is_safe_path, list_files, require_catalog_size
from leanref.lean.project.dependencies import PATH_PACKAGES, read_manifest
from leanref.lean.project.files import LAKEFILES, MANIFEST, TOOLCHAIN, Project
from leanref.limits import MIB
from leanref.settings import input_limits


class DiskFiles(Mapping[str, bytes]):
    """A project's folder, which remembers the files that were read from it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.read: dict[str, bytes] = {}
        self._settings = input_limits()
        self._size = 0

    def __contains__(self, path: object) -> bool:
        if path in self.read:
            return True
        try:
            return isinstance(path, str) and is_safe_path(path) and (self.root / path).is_file()
        except OSError:  # A name too long to exist.
            return False

    def __getitem__(self, path: str) -> bytes:
        if path not in self.read:
            if path not in self:
                raise KeyError(path)
            file, settings = self.root / path, self._settings
            if not file.resolve().is_relative_to(self.root):
                raise InputError(Problem("is a link that leads outside the project", str(file)))
            limit = settings.max_lean_file_mb if path.lower().endswith(".lean") else settings.max_request_mb
            self.read[path] = read_file(file, limit * MIB)
            self._size += len(self.read[path])
            if self._size > settings.max_catalog_mb * MIB:
                raise TooLarge(Problem(f"is over the limit of {settings.max_catalog_mb} MiB", str(self.root)))
        return self.read[path]

    def __iter__(self) -> Iterator[str]:
        return iter(list_files(self.root))

    def __len__(self) -> int:
        return len(list_files(self.root))


def project_files(root: Path, paths: Collection[str] = (), modules: Iterable[str] = ()) -> dict[str, bytes]:
    """The Lake files, those of `paths` that exist, the own modules that they or `modules` import, and the
    data files that any of these name."""
    require_catalog_size(root, list(filter(is_safe_path, paths)))
    disk = DiskFiles(root)
    project = Project(disk)
    wanted, data = list(modules), list(project.configuration_files)
    for path in (*LAKEFILES, MANIFEST, *paths):
        if disk.get(path) is not None and path.lower().endswith(".lean") and path not in LAKEFILES:
            wanted += project.header(path).modules
            data += project.data_of(path)
    files = {**{path: disk[path] for path in (*data, *project.files_behind(wanted))}, **disk.read}
    for folder in (disk.root, *disk.root.parents):
        if (folder / TOOLCHAIN).is_file():
            files[TOOLCHAIN] = read_file(folder / TOOLCHAIN)
            break
    # A revision pins a git dependency. Nothing pins one that is a folder, so its content has to.
    folders = {entry.name: disk.root / entry.dir for entry in read_manifest(files).packages if entry.dir}
    if folders:
        files[PATH_PACKAGES] = pretty({name: hash_sources(folder) for name, folder in folders.items()})
    return files


def hash_sources(package: Path) -> str:
    """The hash of the Lean sources and Lake configuration in a package's folder."""
    paths = (path for path in list_files(package) if path.endswith(".lean") or path in LAKEFILES)
    return sha256(pretty({path: sha256(read_file(package / path).replace(b"\r\n", b"\n")) for path in paths}))
