"""Decides the gold of an `outcome` task, by checking a capture's promoted claims against their sources."""

import unicodedata
from collections.abc import Sequence
from typing import Literal

from leanref.tracks.judgment.record import Candidate, EditorialRecord

Rule = Literal["verbatim", "unsupported", "broken-quote-supported"]
GOLD: dict[Rule, str] = {
    "verbatim": "promote_now",
    "unsupported": "hold_for_verification",
    "broken-quote-supported": "promote_now",
}
_TYPOGRAPHY = str.maketrans(
    {**dict.fromkeys("‘’‚‛‹›ʼ", "'"), **dict.fromkeys("“”„‟«»", '"'), **dict.fromkeys("\u00ad\u200b\ufeff")}
)


def plain(text: str) -> str:
    """Normalises white space and quotation marks, so that typesetting does not stop a quote from matching."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_TYPOGRAPHY).split())


def _splits_a_word(text: str, position: int) -> bool:
    if not 0 < position < len(text):
        return False
    # Wide scripts are written without spaces, so there a quote may start anywhere.
    pair = text[position - 1 : position + 1]
    return all(char.isalnum() and unicodedata.east_asian_width(char) != "W" for char in pair)


def occurs(quote: str, source: str) -> bool:
    """Whether a plain quote is in a plain source as whole words: "5 mg" is not in "25 mg"."""
    start = source.find(quote) if quote else -1
    while start >= 0 and (_splits_a_word(source, start) or _splits_a_word(source, start + len(quote))):
        start = source.find(quote, start + 1)
    return start >= 0


class Verifier:
    def __init__(self, record: EditorialRecord) -> None:
        self._record = record
        self._plain: dict[str, str] = {}

    def _is_verbatim(self, candidate: Candidate) -> bool:
        for quote in candidate.quotes:
            if quote.source not in self._plain:
                self._plain[quote.source] = plain(self._record.sources[quote.source])
        found = [occurs(plain(quote.text), self._plain[quote.source]) for quote in candidate.quotes]
        return bool(found) and all(found)

    def rule(self, capture: str, promoted: Sequence[Candidate]) -> Rule | None:
        """The rule that decides the capture's gold, or None if that needs a support label that is missing."""
        labels = {claim.id: self._record.labels.get((capture, claim.id)) for claim in promoted}
        if any(label and not label.supported for label in labels.values()):
            return "unsupported"
        broken = [claim for claim in promoted if not self._is_verbatim(claim)]
        if not broken:
            return "verbatim"
        return "broken-quote-supported" if all(labels[claim.id] for claim in broken) else None
