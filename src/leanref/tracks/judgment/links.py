"""Parses links in notes, and finds the notes that they lead to.

A link is only ever looked up among the vault's notes, never on disk.
"""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote

from leanref.tracks.judgment.note import Note, strings

_LINK = re.compile(r"\[\[((?:[^\[\]\n]|\[[^\[\]\n]*+\])++)\]\]|\]\(<?([^()\n:]+?\.md)(?:#[^()\n]*+)?>?\)")


def fold(name: str) -> str:
    """A note's path or a link's target, in the one spelling by which they are compared."""
    return unicodedata.normalize("NFC", name).casefold().strip().replace("\\", "/").removesuffix(".md")


@lru_cache(maxsize=65_536)
def _target(link: tuple[str, str]) -> str:
    wiki, markdown = link
    return fold(re.split(r"\\?\||#", wiki)[0] or unquote(markdown))


def targets(text: str) -> list[str]:
    """Where the links in a text point, without their aliases and headings."""
    return list(filter(None, map(_target, _LINK.findall(text))))


def named_targets(value: object) -> list[str]:
    """The targets of a field that names notes, with or without brackets."""
    return [target for text in strings(value) for target in targets(text) or targets(f"[[{text}]]")]


def names(path: str, note: Note) -> set[str]:
    """The names by which a link can refer to this note: its file name and its aliases."""
    return {posixpath.basename(fold(name)) for name in (path, *strings(note.fields.get("aliases", [])))}


# Cached because an index note is a neighbour of every capture, so its text is searched again and again.
@lru_cache(maxsize=256)
def _linked_names(text: str) -> frozenset[str]:
    return frozenset(target.rpartition("/")[2] for target in targets(text))


def links_to(text: str, note_names: frozenset[str]) -> bool:
    return not _linked_names(text).isdisjoint(note_names)


class Links:
    def __init__(self, notes: Mapping[str, Note]) -> None:
        self._by_path = {fold(path): path for path in notes}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        nearest_first = sorted(notes, key=lambda path: (path.count("/"), path))
        for path in nearest_first:
            parts = fold(path).split("/")
            for start in range(len(parts)):
                self._by_name["/".join(parts[start:])].append(path)
        for path in nearest_first:
            for alias in strings(notes[path].fields.get("aliases", [])):
                self._by_name[fold(alias)].append(path)

    def _beside(self, target: str, origin: str) -> str | None:
        return self._by_path.get(posixpath.normpath(posixpath.join(posixpath.dirname(fold(origin)), target)))

    def resolve(self, target: str, origin: str) -> str | None:
        """The note that a link in `origin` leads to.

        That is the note beside `origin`, or else the one nearest the vault's root, or else one with that
        alias.
        """
        return self._beside(target, origin) or next(iter(self._by_name.get(target.lstrip("/"), ())), None)

    def matches(self, target: str, origin: str) -> list[str]:
        """Every note that the link's author could have meant."""
        beside = self._beside(target, origin)
        return [*([beside] if beside else []), *self._by_name.get(target.lstrip("/"), ())]
