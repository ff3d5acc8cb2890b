"""Finds the theorems of a project on disk: by name, by file or by namespace."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from leanref.catalog.load import restricted_cause
from leanref.catalog.model import Config
from leanref.catalog.sources import Sources, did_you_mean
from leanref.errors import InputError, Problem
from leanref.files.tree import list_files
from leanref.lean.project.files import LAKEFILES, Project
from leanref.lean.project.snapshot import DiskFiles
from leanref.syntax.header import NAME, join_name, name_parts
from leanref.syntax.lexer import IDENTIFIER, words
from leanref.syntax.scanner import THEOREMS, Command
from leanref.syntax.theorem import proof_start

_THEOREM_NAME = re.compile(rf"\b(?:theorem|lemma)\s+({NAME})")
_GENERATES = re.compile(words(r"to_(?:additive|dual|fun|app)", "reassoc", "elementwise", "alias"))


@dataclass(frozen=True)
class Theorem:
    name: str
    path: str
    # Its command, and the offset of its proof. None if the file does not write it out, but may generate it.
    written: tuple[Command, int] | None = None


class Library:
    """The theorems of a project on disk. With `only`, names are looked for in that file alone."""

    def __init__(self, root: Path, config: Config, only: Path | None = None) -> None:
        self.root, self.config = root, config
        self.sources = Sources(Project(DiskFiles(root)))
        self._only = self.path_of(only) if only else None

    @cached_property
    def paths(self) -> list[str]:
        if self._only:
            return [self._only]
        paths = (path for path in list_files(self.root) if path.endswith(".lean") and path not in LAKEFILES)
        return [path for path in paths if self._is_readable(path)]

    def _is_readable(self, path: str) -> bool:
        with suppress(InputError, KeyError):  # One odd file must not hide the theorems of all the others.
            self.sources.project.text(path)
            return True
        return False

    def is_file(self, word: str) -> bool:
        """Whether an argument names a file. The suffix is not enough, since `A.lean` is a valid name too."""
        exists = Path(word).is_file() or word in self.sources.project.files
        return word.endswith(".lean") and (exists or not IDENTIFIER.fullmatch(word))

    def path_of(self, file: Path) -> str:
        found = next((place.resolve() for place in (file, self.root / file) if place.is_file()), None)
        if not found or not found.is_relative_to(self.root) or found.suffix != ".lean":
            raise InputError(Problem(f"is not a .lean file of the project {self.root}", str(file)))
        return found.relative_to(self.root).as_posix()

    def require_allowed(self, what: str, path: str) -> None:
        if cause := restricted_cause(self.config, self.sources, [path]):
            raise InputError(f"{what} cannot be used: {cause}")

    def named(self, name: str, home: str | None = None) -> Theorem:
        """Finds a theorem by its name. `home` is the file that used to declare it, and is searched first."""
        if not IDENTIFIER.fullmatch(name):
            raise InputError(f"{name[:200]!r} is not a Lean name")
        homes = [home] if home and not self._only and home in self.sources.project.files else []
        paths = self.sources.search(name, homes) or self.sources.search(name, self.paths)
        if len(paths) > 1:
            raise InputError(f"{name} is declared in {' and '.join(paths)}; choose one with --file")
        if not paths:
            if not (path := self._only or next(iter(homes), None)):
                raise self.lacking(name)
            self.require_allowed(name, path)
            return Theorem(join_name(name_parts(name)), path)
        self.require_allowed(name, paths[0])
        source = self.sources[paths[0]]
        target = source.declarations[join_name(name_parts(name))]
        if target.keyword == "alias":
            return Theorem(target.name or name, paths[0])
        proof = proof_start(source, target) if target.keyword in THEOREMS else None
        if proof is None:
            cause = "has no proof" if target.keyword in THEOREMS else f"is declared with `{target.keyword}`"
            line = source.line_of(target.keyword_start)
            raise InputError(Problem(f"{name} {cause}; a core needs a proved theorem", paths[0], line))
        return Theorem(target.name or name, paths[0], (target, proof))

    def in_file(self, path: str) -> Iterator[Theorem]:
        """Yields the theorems that a file writes out, in order, except private ones."""
        source = self.sources[path]
        for command in source.commands:
            if command.keyword in THEOREMS and command.name and "private" not in source.modifiers(command):
                proof = proof_start(source, command)
                yield from [Theorem(command.name, path, (command, proof))] if proof else []

    def files_of(self, namespace: str) -> list[str]:
        """The files that may declare something in a namespace, except restricted ones."""
        if not IDENTIFIER.fullmatch(namespace):
            raise InputError(f"{namespace[:200]!r} is not a Lean name")
        parts, text = name_parts(namespace), self.sources.project.text
        return [
            path
            for path in self.paths
            if all(part in text(path) for part in parts)
            and any(is_within(name, namespace) for name in self.sources[path].declarations)
            and not restricted_cause(self.config, self.sources, [path])
        ]

    def may_generate(self, path: str) -> bool:
        return bool(_GENERATES.search(self.sources.project.text(path)))

    def lacking(self, name: str) -> InputError:
        message = f"no file of the project declares {name}{self._suggestion(name)}"
        if not self._only and any(map(self.may_generate, self.paths)):
            message += " (if an attribute such as to_additive generates it, name its file with --file)"
        return InputError(message)

    def _suggestion(self, name: str) -> str:
        """Suggests close names. There may be thousands of files, so only those with one are fully scanned."""
        files: dict[str, list[str]] = {}
        for path in self.paths:
            for written in _THEOREM_NAME.findall(self.sources.project.text(path)):
                files.setdefault(written.rpartition(".")[2], []).append(path)
        close = get_close_matches(name.rpartition(".")[2][:200], files, n=5, cutoff=0.7)
        paths = dict.fromkeys(path for part in close for path in files[part][:50])
        allowed = (path for path in paths if not restricted_cause(self.config, self.sources, [path]))
        return did_you_mean(name, [known for path in allowed for known in self.sources[path].declarations])


def is_within(name: str, namespace: str) -> bool:
    return name.startswith(join_name(name_parts(namespace)) + ".")
