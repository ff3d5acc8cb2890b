"""A Lake project as files: its toolchain, its own modules and how they import each other."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from leanref.errors import InputError, Problem
from leanref.hashing import lf, sha256
from leanref.lean.header import Header, join_name, name_parts, parse_header
from leanref.reading import decode, read_toml
from leanref.resources import PINNED_TOOLCHAIN

# In the order in which Lake prefers them.
LAKEFILES = ("lakefile.lean", "lakefile.toml")
MANIFEST = "lake-manifest.json"
TOOLCHAIN = "lean-toolchain"
# No file of a project can stand in for a module of these.
TOOLCHAIN_LIBRARIES = ("Init", "Std", "Lean", "Lake")

_SOURCE_FOLDER = re.compile(r'\bsrcDir\s*:=\s*"([^"\\]*)"')


def find_project(start: Path) -> Path | None:
    """The nearest folder at or above `start` that has a lakefile."""
    start = start.resolve()
    folders = (start, *start.parents)
    return next((folder for folder in folders if any((folder / n).is_file() for n in LAKEFILES)), None)


class Project:
    """Answers from the files alone, and reads each only when it is asked about."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self.lakefile = next((name for name in LAKEFILES if name in files), None)
        self._texts: dict[str, str] = {}
        self._hashes: dict[str, str] = {}
        self._headers: dict[str, Header] = {}

    def text(self, path: str) -> str:
        """A file's text with LF line ends."""
        if path not in self._texts:
            self._texts[path] = lf(decode(self.files[path], path))
        return self._texts[path]

    def sha256_lf(self, path: str) -> str:
        if path not in self._hashes:
            self._hashes[path] = sha256(self.text(path))
        return self._hashes[path]

    def header(self, path: str) -> Header:
        if path not in self._headers:
            self._headers[path] = parse_header(self.text(path))
        return self._headers[path]

    @cached_property
    def toolchain(self) -> str:
        if TOOLCHAIN not in self.files:
            return PINNED_TOOLCHAIN
        name = self.text(TOOLCHAIN).strip()
        if not re.fullmatch(r"[\w./:+-]{1,200}", name, re.ASCII):
            raise InputError(Problem(f"should name one toolchain, as in {PINNED_TOOLCHAIN}", TOOLCHAIN, 1))
        return name

    @cached_property
    def source_folders(self) -> list[str]:
        """The folders that module names are relative to, deepest first; "" is the root."""
        named: list[object] = []
        if self.lakefile == "lakefile.toml":
            config = read_toml(self.files[self.lakefile], self.lakefile)
            libraries = config.get("lean_lib")
            tables = [config, *libraries] if isinstance(libraries, list) else [config]
            named = [table.get("srcDir") for table in tables if isinstance(table, dict)]
        elif self.lakefile:
            named = _SOURCE_FOLDER.findall(self.text(self.lakefile))
        parts = ["", *(name for name in named if isinstance(name, str))]
        # A library's folder is relative to its package's.
        folders = {posixpath.normpath(posixpath.join(outer, inner)) for outer in parts for inner in parts}
        return sorted(("" if name == "." else name for name in folders), key=lambda n: (-len(n), n))

    def path_of(self, module: str) -> str | None:
        """The source of one of the project's own modules; None for any other module."""
        parts = name_parts(module)
        if not parts or parts[0] in TOOLCHAIN_LIBRARIES:
            return None
        relative = "/".join(parts) + ".lean"
        paths = (posixpath.join(folder, relative) for folder in self.source_folders)
        return next((path for path in paths if path in self.files), None)

    def has_library(self, top: str) -> bool:
        """Whether the project has the module of that name, or modules below it."""
        starts = tuple(
            posixpath.join(folder, top) + end for folder in self.source_folders for end in (".lean", "/")
        )
        return any(path.startswith(starts) for path in self.files)

    def module_of(self, path: str) -> str:
        folder = next(name for name in self.source_folders if not name or path.startswith(name + "/"))
        return join_name(path[len(folder) :].lstrip("/").removesuffix(".lean").split("/"))

    def closure(self, modules: Iterable[str]) -> dict[str, str]:
        """The project's own modules that `modules` reach, with their paths, each after its imports."""
        ordered: dict[str, str] = {}
        seen: set[str] = set()
        # Iterative, since a chain of imports can be longer than Python's stack is deep.
        stack: list[tuple[str, str | None]] = [(module, None) for module in reversed(list(modules))]
        while stack:
            module, finished = stack.pop()
            if finished:
                ordered[module] = finished
            elif module not in seen:
                seen.add(module)
                if path := self.path_of(module):
                    stack.append((module, path))
                    stack += [(name, None) for name in reversed(self.header(path).modules)]
        return ordered
