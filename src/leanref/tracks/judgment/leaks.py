"""Searches a task's files, exactly as a model would get them, for anything that gives a verdict away."""

import posixpath
from collections.abc import Iterator
from itertools import zip_longest

from leanref.errors import Problem
from leanref.files.hashing import sha256
from leanref.tracks.judgment.links import fold, links_to
from leanref.tracks.judgment.note import Note, read_note, strings
from leanref.tracks.judgment.prompt import Prompt
from leanref.tracks.judgment.reference import Gold
from leanref.tracks.judgment.verdicts import Verdicts


class Inspector:
    def __init__(self, verdicts: Verdicts, gold: Gold) -> None:
        self._verdicts = verdicts
        self._gold = gold
        self._promoted = frozenset(gold.promoted_notes)

    def _text(self, text: str) -> Iterator[str]:
        if words := self._verdicts.in_text(text):
            yield f"gives a verdict away: {words!r}"
        if links_to(text, self._promoted):
            yield "links to a note that was promoted from this capture"

    def _note(self, note: Note) -> Iterator[tuple[str | None, str]]:
        for key, value in note.fields.items():
            if self._verdicts.in_field(key, value) or links_to(" ".join(strings(value)), self._promoted):
                yield key, f"has a verdict in the frontmatter field {key!r}"
        yield from ((None, message) for message in self._text(note.body))

    def prompt(self, prompt: Prompt) -> Iterator[str]:
        capture = Note(prompt.capture.frontmatter, prompt.capture.body)
        yield from (f"the capture {message}" for _, message in self._note(capture))
        for number, candidate in enumerate(prompt.candidates, 1):
            if candidate.id != f"c{number}":
                yield f"candidate {number} has the id {candidate.id!r}, not its position"
            for text in (candidate.claim, *(quote.text for quote in candidate.quotes)):
                yield from (f"candidate {candidate.id} {message}" for message in self._text(text))
            for name in filter(self._verdicts.in_name, (quote.source for quote in candidate.quotes)):
                yield f"the source {name!r} has a verdict in its name"
        for name, text in prompt.sources.items():
            if words := self._verdicts.in_source(text):
                yield f"the source {name!r} gives a verdict away: {words!r}"
        if prompt.digest() != self._gold.prompt_sha256:
            yield "is not the prompt that was exported, so it may hold anything"

    def vault_note(self, prompt: Prompt, path: str, data: bytes, name: str) -> Iterator[Problem]:
        if self._verdicts.in_name(path):
            yield Problem("has a verdict in its name", name)
        if posixpath.basename(fold(path)) in self._promoted:
            yield Problem("was promoted from this task's capture", name)
        note, frontmatter = read_note(data, name)
        for key, message in self._note(note):
            yield Problem(message, name, frontmatter.line_of([key]) if key else None)
        if prompt.vault.get(path) != sha256(data):
            yield Problem("is not a note that was exported, so it may hold anything", name)


def difference(data: bytes, expected: bytes | None, name: str) -> Iterator[Problem]:
    """Reports a file that differs from `expected`, which was built from an already inspected prompt."""
    if expected is None:
        yield Problem("is not a file that was exported, so it may hold anything", name)
    elif data != expected:
        pairs = enumerate(zip_longest(data.split(b"\n"), expected.split(b"\n")), 1)
        line = next(number for number, (found, wanted) in pairs if found != wanted)
        yield Problem("differs from what its prompt gives, so it may hold anything", name, line)
