"""A `Tree` maps relative paths to file contents that are stored by hash.

A job sees its input files only as a tree, so it runs in the same way locally and on a worker.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, ConfigDict, StringConstraints

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import SHA256_PATTERN, pretty, sha256
from leanref.files.reading import decode, read_file, read_json
from leanref.limits import MIB
from leanref.settings import input_limits

Sha256 = Annotated[str, StringConstraints(pattern=SHA256_PATTERN)]


class Objects(Protocol):
    """A store of byte strings, each found by its SHA-256 hash."""

    def get(self, digest: str) -> bytes:
        """The bytes with this hash, or an `InputError` if there are none."""

    def put(self, data: bytes) -> str:
        """Keeps the bytes and returns their hash."""


class MemoryObjects:
    """An in-memory store of the files that a command has read, to run locally or to upload."""

    def __init__(self) -> None:
        self.held: dict[str, bytes] = {}

    def get(self, digest: str) -> bytes:
        if digest not in self.held:
            raise InputError(f"no object has the hash {digest}")
        return self.held[digest]

    def put(self, data: bytes) -> str:
        digest = sha256(data)
        self.held[digest] = data
        return digest


def is_safe_path(path: str) -> bool:
    """Whether a relative path stays inside its folder, and has only one spelling."""
    parts = path.split("/")
    return path.isprintable() and "\\" not in path and all(part not in ("", ".", "..") for part in parts)


class Manifest(BaseModel):
    """The stored form of a tree."""

    model_config = ConfigDict(extra="forbid")

    schema_version: Literal[1] = 1
    folder: str = ""
    files: dict[str, Sha256]


@dataclass(frozen=True, eq=False)
class Tree(Mapping[str, bytes]):
    """Files by their relative paths. `folder` is the catalog's folder in the tree, or "" for the root."""

    hashes: Mapping[str, str]
    objects: Objects
    folder: str = ""

    def __post_init__(self) -> None:
        limit = input_limits().max_catalog_files
        if len(self.hashes) > limit:
            raise TooLarge(f"{len(self.hashes):,} files are more than the limit of {limit:,}")
        paths = [*self.hashes, self.folder] if self.folder else self.hashes
        if unsafe := [path for path in paths if not is_safe_path(path)]:
            raise InputError(Problem(f"{path!r} is not a plain relative path") for path in unsafe)

    def __getitem__(self, path: str) -> bytes:
        return self.objects.get(self.hashes[path])

    def __contains__(self, path: object) -> bool:
        return path in self.hashes

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self.hashes))

    def __len__(self) -> int:
        return len(self.hashes)

    def text(self, path: str) -> str:
        return decode(self[path], path)

    def in_folder(self, name: str) -> str:
        return f"{self.folder}/{name}" if self.folder else name

    def save(self) -> str:
        """Stores the manifest, whose hash names the whole tree."""
        return self.objects.put(pretty(Manifest(folder=self.folder, files=dict(self.hashes)).model_dump()))

    @classmethod
    def load(cls, digest: str, objects: Objects) -> "Tree":
        manifest = read_json(objects.get(digest), f"tree {digest[:12]}").parse(Manifest)
        return cls(manifest.files, objects, manifest.folder)

    @classmethod
    def of(cls, files: Mapping[str, bytes], objects: Objects, folder: str = "") -> "Tree":
        return cls({path: objects.put(data) for path, data in files.items()}, objects, folder)


def list_files(root: Path) -> list[str]:
    """The files below a folder, sorted, without hidden ones such as `.lake` and `.git`."""
    if not root.is_dir():
        raise InputError(Problem("is not a folder", str(root)))
    found = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        base = Path(folder).relative_to(root)
        found += [(base / name).as_posix() for name in names if not name.startswith(".")]
    return sorted(found)


def require_catalog_size(root: Path, paths: Collection[str]) -> None:
    """Measures files before any is read, so that too large a folder costs no memory."""
    settings, size = input_limits(), 0
    if len(paths) > settings.max_catalog_files:
        raise TooLarge(Problem(f"has more than the limit of {settings.max_catalog_files:,} files", str(root)))
    for path in paths:
        # A file that is missing, or too large by itself, is refused under its own name when it is read.
        with suppress(OSError, ValueError):
            size += min((root / path).stat().st_size, settings.max_request_mb * MIB)
    if size > settings.max_catalog_mb * MIB:
        raise TooLarge(Problem(f"is larger than the limit of {settings.max_catalog_mb} MiB", str(root)))


def read_files(root: Path, paths: list[str], *, follow_links: bool = False) -> dict[str, bytes]:
    """Reads files below `root`, within a catalog's limits. No link may lead outside `root`."""
    require_catalog_size(root, paths)
    files, real_root, limit = {}, root.resolve(), input_limits().max_request_mb * MIB
    for path in paths:
        file = root / path
        if file.is_symlink() and not follow_links:
            raise InputError(Problem("is a symbolic link; put the file itself here", str(file)))
        if not file.resolve().is_relative_to(real_root):
            raise InputError(Problem(f"is a link that leads outside {root}", str(file)))
        if file.exists() and not file.is_file():
            raise InputError(Problem("is not a regular file", str(file)))
        files[path] = read_file(file, limit)
    return files
