"""Decides which captures qualify for each family of tasks, and records what is dropped and why."""

from collections.abc import Iterator
from dataclasses import dataclass

from leanref.files.hashing import json_line, sha256
from leanref.tracks.judgment.links import links_to
from leanref.tracks.judgment.note import Note
from leanref.tracks.judgment.outcome import GOLD, Rule, Verifier
from leanref.tracks.judgment.prompt import Family
from leanref.tracks.judgment.record import Candidate, EditorialRecord, content_hash
from leanref.tracks.judgment.vault import Vault
from leanref.tracks.judgment.verdicts import Verdicts


@dataclass(frozen=True)
class Case:
    """A capture, prepared for the tasks of one family."""

    family: Family
    capture: str
    note: Note
    # The candidates in shuffled order, by the id that the task shows for each.
    candidates: dict[str, Candidate]
    rule: Rule | None = None

    @property
    def answer(self) -> dict[str, str] | str:
        return GOLD[self.rule] if self.rule else {id: claim.ruling for id, claim in self.candidates.items()}


@dataclass(frozen=True)
class Dropped:
    # What was dropped: "candidate", "capture", "note", or a family's name if it was that family's task.
    what: str
    reason: str
    capture: str
    detail: str = ""


class Cases:
    def __init__(self, record: EditorialRecord, seed: int) -> None:
        self.record = record
        self.seed = seed
        self.verdicts = Verdicts(record.about.verdict_fields, record.about.verdict_phrases)
        self.vault = Vault(record, self.verdicts)
        self.dropped: list[Dropped] = []
        self._verifier = Verifier(record)
        self._sources_with_verdicts = {
            name for name, text in record.sources.items() if self.verdicts.in_source(text)
        }
        self.all = [case for capture in sorted(record.captures) for case in self._cases_of(capture)]

    def rank(self, *keys: str) -> str:
        """A sort key for a seeded shuffle.

        It depends neither on the rest of the record nor on Python's version.
        """
        return sha256(json_line([self.seed, *keys]))

    def sample(self, family: Family, size: int) -> list[Case]:
        # Both families draw in one order, so that they share as many captures as they can.
        cases = (case for case in self.all if case.family == family)
        return sorted(cases, key=lambda case: self.rank(case.capture))[:size]

    def _giveaway(self, candidate: Candidate, promoted: frozenset[str]) -> tuple[str, str] | None:
        for text in (candidate.claim, *(quote.text for quote in candidate.quotes)):
            if words := self.verdicts.in_text(text):
                return "verdict-in-wording", words
            if links_to(text, promoted):
                return "verdict-in-wording", "a link to a promoted note"
        sources = (quote.source for quote in candidate.quotes if self.verdicts.in_name(quote.source))
        return next((("verdict-in-file-name", name) for name in sources), None)

    def _cases_of(self, capture: str) -> Iterator[Case]:
        promoted_notes = self.vault.promoted_names(capture)
        note = self.vault.visible(capture, promoted_notes)
        if words := self.verdicts.in_text(note.body):
            self.dropped.append(Dropped("capture", "verdict-in-body", capture, words))
            return
        kept = []
        for candidate in sorted(
            self.record.captures[capture], key=lambda c: self.rank(capture, content_hash(c))
        ):
            if found := self._giveaway(candidate, promoted_notes):
                self.dropped.append(Dropped("candidate", found[0], capture, f"{candidate.id}: {found[1]}"))
            else:
                kept.append(candidate)
        promoted = [candidate for candidate in kept if candidate.ruling == "promote"]
        if 0 < len(promoted) < len(kept):
            yield Case("agree", capture, note, _numbered(kept))
        else:
            self.dropped.append(Dropped("agree", "lacks-both-rulings", capture))
        if not promoted:
            self.dropped.append(Dropped("outcome", "nothing-promoted", capture))
        elif (
            revealing := {quote.source for claim in promoted for quote in claim.quotes}
            & self._sources_with_verdicts
        ):
            self.dropped.append(Dropped("outcome", "verdict-in-source", capture, min(revealing)))
        elif rule := self._verifier.rule(capture, promoted):
            yield Case("outcome", capture, note, _numbered(promoted), rule)
        else:
            self.dropped.append(Dropped("outcome", "broken-quote-without-label", capture))


def _numbered(candidates: list[Candidate]) -> dict[str, Candidate]:
    return {f"c{number}": candidate for number, candidate in enumerate(candidates, 1)}
