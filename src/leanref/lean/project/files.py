"""A Lake project as files: its toolchain, and which of its files a module may need.

This decides what is sent with a job and what is hashed, where there may be no Lean. Lake, on the worker,
decides what those files mean.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from pydantic import RootModel

from leanref.common import reachable
from leanref.errors import InputError, Problem
from leanref.files.hashing import lf, sha256
from leanref.files.reading import decode, read_json, read_toml
from leanref.resources import PINNED_TOOLCHAIN
from leanref.syntax.header import NAME, Header, join_name, name_parts, parse_header

# In the order in which Lake prefers them.
LAKEFILES = ("lakefile.lean", "lakefile.toml")
MANIFEST = "lake-manifest.json"
TOOLCHAIN = "lean-toolchain"
# Not on disk: a named environment adds it, with the Lean options of the project that it was made from.
LEAN_OPTIONS = ".leanref/lean-options.json"
# No file of a project can stand in for a module of these.
TOOLCHAIN_LIBRARIES = ("Init", "Std", "Lean", "Lake")

_SOURCE_FOLDER = re.compile(r'\bsrcDir\s*:=\s*"([^"\\]*)"(?![ \t]*[/+])')
_NATIVE = re.compile(r"precompileModules\s*:?=\s*(?!false)\S|\b(?:extern_lib|plugins|dynlibs|moreLinkObjs)\b")
_OTHER_TARGETS = re.compile(r"\b(?:needs|extraDepTargets)\s*:?=")
_QUOTED = r'"([^"\\\n]{0,250})"'
# A path as Lean spells one: `"a/b"` or `"a" / "b"`. Lake's `input_dir` names a folder with `path`.
_PATH = re.compile(rf"(\bpath\s*:?=\s*)?((?:{_QUOTED}\s*/\s*){{0,20}}{_QUOTED})")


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
        self._data_hashes: dict[str, str] = {}
        self._data: dict[str, tuple[str, ...]] = {}
        self._headers: dict[str, Header] = {}

    @classmethod
    def of_texts(cls, texts: Mapping[str, str]) -> "Project":
        return cls({path: text.encode() for path, text in texts.items()})

    def text(self, path: str) -> str:
        """A file's text with LF line ends."""
        if path not in self._texts:
            self._texts[path] = lf(decode(self.files[path], path))
        return self._texts[path]

    def sha256_lf(self, path: str) -> str:
        if path not in self._hashes:
            self._hashes[path] = sha256(self.text(path))
        return self._hashes[path]

    def sha256_of(self, path: str) -> str:
        """Data is hashed as it is, since a text that reads it would see its line ends."""
        if path.endswith(".lean") or path in LAKEFILES:
            return self.sha256_lf(path)
        if path not in self._data_hashes:
            self._data_hashes[path] = sha256(self.files[path])
        return self._data_hashes[path]

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        return {f"file {path}": self.sha256_of(path) for path in paths}

    def header(self, path: str) -> Header:
        if path not in self._headers:
            self._headers[path] = parse_header(self.text(path))
        return self._headers[path]

    @cached_property
    def has_native_code(self) -> bool:
        """Whether the lakefile may have Lake compile or load native code."""
        return bool(self.lakefile and _NATIVE.search(self.text(self.lakefile)))

    @cached_property
    def toolchain(self) -> str:
        if TOOLCHAIN not in self.files:
            return PINNED_TOOLCHAIN
        name = self.text(TOOLCHAIN).strip()
        if not re.fullmatch(r"[\w./:+-]{1,200}", name, re.ASCII):
            raise InputError(Problem(f"should name one toolchain, as in {PINNED_TOOLCHAIN}", TOOLCHAIN, 1))
        return name

    @cached_property
    def pinned_arguments(self) -> list[str]:
        """A named environment's options as arguments for `lean`. A project with a lakefile has its own."""
        if self.lakefile or LEAN_OPTIONS not in self.files:
            return []
        options = read_json(self.files[LEAN_OPTIONS], LEAN_OPTIONS).parse(RootModel[dict[str, str]]).root
        return [f"-D{name}={value}" for name, value in options.items()]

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
            named = _SOURCE_FOLDER.findall(text := self.text(self.lakefile))
            if len(named) < text.count("srcDir"):
                named += self._folders_spelt_in(text)
        parts = ["", *(name for name in named if isinstance(name, str))]
        # A library's folder is relative to its package's.
        folders = {posixpath.normpath(posixpath.join(outer, inner)) for outer in parts for inner in parts}
        return sorted(("" if name == "." else name for name in folders), key=lambda n: (-len(n), n))

    def _folders_spelt_in(self, lakefile: str) -> set[str]:
        """What a computed `srcDir` may be: any folder whose names are all quoted in the lakefile."""
        words = {word for quoted in re.findall(_QUOTED, lakefile) for word in quoted.split("/")}
        paths = (path.split("/")[:-1] for path in self.files if path.endswith(".lean"))
        starts = (parts[:end] for parts in paths for end in range(1, len(parts) + 1))
        return {"/".join(parts) for parts in starts if words.issuperset(parts)}

    def _paths_of(self, module: str) -> Iterator[str]:
        parts = name_parts(module)
        if parts and parts[0] not in TOOLCHAIN_LIBRARIES:
            paths = (posixpath.join(folder, "/".join(parts) + ".lean") for folder in self.source_folders)
            yield from (path for path in paths if path in self.files)

    def path_of(self, module: str) -> str | None:
        """The likeliest source of one of the project's own modules; None for any other module."""
        return next(self._paths_of(module), None)

    def data_named_in(self, text: str, path: str | None) -> tuple[str, ...]:
        """The files that a trusted text may read: those whose paths it quotes, from its own folder or the
        root. A path that ends in a slash stands for all below it. Lean and hidden files are never data."""
        found = set()
        for is_input, spelt in dict.fromkeys(match.group(1, 2) for match in _PATH.finditer(text)):
            quoted = "/".join(re.findall(_QUOTED, spelt))
            for folder in {"", posixpath.dirname(path or "")}:
                if (name := posixpath.normpath(posixpath.join(folder, quoted))) in self.files:
                    found.add(name)
                elif name[0] not in "./" and (quoted.endswith("/") or (is_input and path in LAKEFILES)):
                    found.update(other for other in self.files if other.startswith(f"{name}/"))
        never = (".lean", "lakefile.toml", MANIFEST)
        return tuple(sorted(name for name in found if not name.endswith(never) and "/." not in f"/{name}"))

    def data_of(self, path: str) -> tuple[str, ...]:
        if path not in self._data:
            self._data[path] = self.data_named_in(self.text(path), path)
        return self._data[path]

    @cached_property
    def configuration_files(self) -> list[str]:
        """The lakefile, and what it reads. If it builds libraries that nothing imports, their sources too."""
        if not self.lakefile:
            return [LEAN_OPTIONS] * (LEAN_OPTIONS in self.files)
        text = self.text(self.lakefile)
        builds_more = self.has_native_code or _OTHER_TARGETS.search(text)
        libraries = dict.fromkeys(re.findall(NAME, text)) if builds_more else ()
        return [self.lakefile, *self.data_of(self.lakefile), *self.files_behind(libraries)]

    def files_behind(self, modules: Iterable[str]) -> list[str]:
        """Every file that building these could need, whichever source Lake takes for a module."""

        def sources_of(names: Iterable[str]) -> Iterator[str]:
            return (path for name in names for path in self._paths_of(name))

        sources = reachable(sources_of(modules), lambda path: sources_of(self.header(path).modules))
        return list(dict.fromkeys([*sources, *(name for path in sources for name in self.data_of(path))]))

    def has_library(self, top: str) -> bool:
        """Whether the project has the module of that name, or modules below it."""
        starts = tuple(
            posixpath.join(folder, top) + end for folder in self.source_folders for end in (".lean", "/")
        )
        return any(path.startswith(starts) for path in self.files)

    def module_of(self, path: str) -> str:
        folder = next(name for name in self.source_folders if not name or path.startswith(name + "/"))
        return join_name(path[len(folder) :].lstrip("/").removesuffix(".lean").split("/"))

    def closure(
        self, modules: Iterable[str], path_of: Callable[[str], str | None] | None = None
    ) -> dict[str, str]:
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
                if path := (path_of or self.path_of)(module):
                    stack.append((module, path))
                    stack += [(name, None) for name in reversed(self.header(path).modules)]
        return ordered
