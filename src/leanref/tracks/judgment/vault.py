"""Decides what a model may see of the vault: a capture's neighbours, with their verdicts removed."""

from collections import defaultdict
from dataclasses import dataclass

from leanref.tracks.judgment.links import links_to, named_targets, names, targets
from leanref.tracks.judgment.note import Note, strings
from leanref.tracks.judgment.record import EditorialRecord
from leanref.tracks.judgment.verdicts import Verdicts


@dataclass(frozen=True)
class Neighbourhood:
    notes: dict[str, Note]
    # Neighbours that are left out, each with the reason.
    withheld: dict[str, str]


class Vault:
    def __init__(self, record: EditorialRecord, verdicts: Verdicts) -> None:
        self._record = record
        self._verdicts = verdicts
        self._clean: dict[str, Note] = {}
        self._adjacent: dict[str, set[str]] = defaultdict(set)
        self._promoted: dict[str, set[str]] = defaultdict(set)
        self.removed_fields = 0
        for path, note in record.notes.items():
            self._clean[path] = self._without_verdict_fields(note)
            self._link(path)
            for target in named_targets(note.fields.get("promoted_from", [])):
                for capture in record.links.matches(target, path):
                    self._promoted[capture].add(path)
        for path, candidates in record.captures.items():
            written = [record.notes[path].fields.get("promoted_to", []), *(c.promoted_to for c in candidates)]
            for target in named_targets(written):
                self._promoted[path].update(record.links.matches(target, path))

    def _without_verdict_fields(self, note: Note) -> Note:
        kept = {key: value for key, value in note.fields.items() if not self._verdicts.in_field(key, value)}
        self.removed_fields += len(note.fields) - len(kept)
        return Note(kept, note.body)

    def _link(self, path: str) -> None:
        # Only links that a model can see count. Otherwise the presence of a neighbour would reveal a hidden
        # link.
        note = self._clean[path]
        for target in targets("\n".join([*strings(note.fields), note.body])):
            if (other := self._record.links.resolve(target, path)) and other != path:
                self._adjacent[path].add(other)
                self._adjacent[other].add(path)

    def promoted_names(self, capture: str) -> frozenset[str]:
        """The names of the notes promoted from a capture, including any since deleted or renamed."""
        written = named_targets([candidate.promoted_to for candidate in self._record.captures[capture]])
        existing = (names(path, self._record.notes[path]) for path in self._promoted[capture] - {capture})
        return frozenset(target.rpartition("/")[2] for target in written).union(*existing)

    def visible(self, path: str, promoted: frozenset[str]) -> Note:
        """A note without its links to promoted notes, whose titles would show which claims won.

        The whole line or frontmatter field that has such a link is removed.
        """
        note = self._clean[path]
        fields = {
            key: value
            for key, value in note.fields.items()
            if not links_to(" ".join(strings(value)), promoted)
        }
        if not links_to(note.body, promoted):
            return Note(fields, note.body)
        lines = [line for line in note.body.split("\n") if not links_to(line, promoted)]
        return Note(fields, "\n".join(lines).strip("\n"))

    def neighbourhood(self, capture: str) -> Neighbourhood:
        """The notes that the capture links to, and those that link to it."""
        promoted = self.promoted_names(capture)
        found = Neighbourhood({}, {})
        for path in sorted(self._adjacent[capture] | self._promoted[capture] - {capture}):
            note = self.visible(path, promoted)
            if names(path, self._record.notes[path]) & promoted:
                found.withheld[path] = "promoted-note"
            elif self._verdicts.in_name(path) or self._verdicts.in_text(note.body):
                found.withheld[path] = "verdict-in-note"
            else:
                found.notes[path] = note
        return found
