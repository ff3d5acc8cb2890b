"""Recognises words that give an editor's verdict away: in frontmatter, file names and running text."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from leanref.tracks.judgment.links import targets
from leanref.tracks.judgment.note import strings

_DONE = "promoted|declined|rejected|accepted|approved|verified|unverified|unsupported|overturned"
_VERDICT = f"(?:{_DONE}|promote|decline|reject|accept|approve|hold|held|supported)"
_ANSWER = r"promote[ _-]now|hold[ _-]for[ _-]verification"
_HEADING = r"(?:verdict|ruling|decision|status|judge?ment|judge|editor|outcome|recommendation|verification)"
_JUDGE = r"(?:judge|editor|reviewer|verifier|curator)s?"
_SUBJECT = r"(?:claim|candidate|capture)s?"

# Phrases so explicit that they count even in an archived source, which has no other reason to use them.
_EXPLICIT = rf"\b(?:{_ANSWER})\b|\b(?:verdict|ruling) ?[:=]+ ?(?:promot|declin)ed?\b"
# Patterns for a remark about a claim. They must not match claims themselves, such as "Prices declined" or
# "sleep promotes recovery".
_REMARKS = (
    _EXPLICIT,
    rf"\b{_HEADING}(?: ?[:=—–-]+ ?| is | was )(?:to |not )?{_VERDICT}\b",
    rf"[(\[] ?(?:not )?{_VERDICT} ?[)\]:;,—–]",
    rf"(?:^|[.;!?|—–>#\]-] ?)(?:not )?{_VERDICT} ?(?:[:.!|(—–]|- |$)",
    rf", (?:so |hence |therefore )?(?:not )?(?:{_DONE}|promote|decline)\.?$",
    rf"(?<!\w)#(?:\w+/)?{_VERDICT}\b",
    r"\b(?:should|must|cannot|can't|not to)(?: not|n't)? be (?:promoted|declined|rejected)\b",
    r"\b(?:do not|don't|never|please|recommend|worth) (?:promot|declin|reject)(?:e|ing)?\b",
    rf"\b(?:promote|decline|reject|promoting|declining) (?:this|it)(?: one| {_SUBJECT})?(?: ?[.,;:!)]|$)",
    rf"\b(?:this(?: one)?|{_SUBJECT}) (?:was|were|is|are|has been|got) (?:later |not )?(?:{_DONE})\b",
    rf"\b(?:{_JUDGE}|we|i) (?:has |have |had |later |did not )?(?:promoted?|declined?)\b",
    rf"\b{_JUDGE} (?:has |have |had |later )?(?:{_DONE})\b",
    rf"\b(?:{_DONE}) by (?:the |an? )?{_JUDGE}\b",
    r"\b(?:declined|rejected) as (?:an? )?(?:duplicate|trivial|unsupported|irrelevant|off.topic|too)\b",
    r"(?:^|[.;!?(\[—–-] ?)(?:promoted|declined|rejected) (?:as|because|for|since|from|to|on)\b",
    r"\bpromoted (?:(?:in)?to|from) (?:\[\[|(?:the|a) (?:vault|note))",
    r"\b(?:failed|passed) (?:later )?verification\b",
)
_SHOUTED = re.compile(r"\b(?:PROMOTED?|DECLINED?|REJECT(?:ED)?|ACCEPTED|APPROVED|UNSUPPORTED)\b")
_STEMS = re.compile("promot|declin|reject|accept|approv|verif|support|overturn|hold|held")
_FIELD = re.compile(
    r"\b(?:verdict|ruling|ruled|decision|decided|status|state|judg|promot|declin|reject|accept|approv|verif"
    r"|unverif|support|unsupport|outcome|result|gold|label|reason|rationale|review|score|grade|rating"
    r"|confidence|disposition|triage|held|hold|keep|kept|candidates)"
)
_NAME = re.compile(
    rf"\b(?:{_DONE}|{_ANSWER}|verdicts?|rulings?)\b"
    rf"|(?:^|/ | \d+ )(?:{_VERDICT}|declines|rejects|promotions)(?: /| \d|$)"
    r"|\b(?:promote|reject)$"
)
_FLAGS = ("true", "false", "yes", "no")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))
_MARKUP = str.maketrans({"’": "'", **dict.fromkeys('*`"“”~')})


def _visible(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE)


def _words(name: str) -> str:
    """A key or a path as lower-case words, with its slashes."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", _visible(name))
    return " ".join(re.findall(r"[^\W_]+|/", spaced.casefold()))


def _prose(text: str) -> str:
    lines = _visible(text).replace("_", " ").translate(_MARKUP).split("\n")
    return "\n".join(" ".join(line.split()) for line in lines)


class Verdicts:
    """Finds verdicts by the built-in English patterns, and by the fields and phrases that a record lists."""

    def __init__(self, fields: Sequence[str] = (), phrases: Sequence[str] = ()) -> None:
        self._fields = {_words(field) for field in fields}
        self._phrases = [" ".join(_prose(phrase).casefold().split()) for phrase in phrases]
        # The same notes and names come up in task after task.
        self.in_name = cache(self._in_name)
        self.in_text = lru_cache(maxsize=256)(self._in_text)
        # A remark may be wrapped over two lines.
        self._remark = re.compile(
            "|".join(_REMARKS).replace(" (", r"\s(").replace(") ", r")\s"), re.MULTILINE
        )

    def _phrase(self, text: str) -> str | None:
        text = " ".join(text.split())
        return next((phrase for phrase in self._phrases if phrase and phrase in text), None)

    def _in_name(self, path: str) -> bool:
        """Whether a file's path, or a link's target, gives a verdict away."""
        words = _words(re.sub(r"\.\w{1,4}$", "", path))
        return bool(_NAME.search(words) or self._phrase(words))

    def _in_text(self, text: str) -> str | None:
        """The words that give a verdict away, in a text or in one of its links."""
        prose = _prose(text)
        folded = prose.casefold()
        if _STEMS.search(folded) and (match := _SHOUTED.search(prose) or self._remark.search(folded)):
            return " ".join(match[0].split())
        return self._phrase(folded) or next(filter(self.in_name, targets(text)), None)

    def in_source(self, text: str) -> str | None:
        """The words in an archived source that give a verdict away.

        Only explicit phrases count: a source is someone else's text, where "Accepted: 3 May" is not a
        verdict.
        """
        folded = _prose(text).casefold()
        match = re.search(_EXPLICIT, folded)
        return match[0] if match else self._phrase(folded)

    def in_field(self, key: str, value: Any) -> bool:
        """Whether a frontmatter field may give a verdict away.

        A bare yes or no counts too, since nothing says which question it answers.
        """
        if _words(key) in self._fields or _FIELD.search(_words(key)) or self.in_text(key):
            return True
        if isinstance(value, dict):
            return any(self.in_field(*entry) for entry in value.items())
        if isinstance(value, list):
            return any(self.in_field(key, item) for item in value)
        return any(
            text.casefold() in _FLAGS or self.in_text(text) or (" " not in text and self.in_name(text))
            for text in strings(value)
        )
