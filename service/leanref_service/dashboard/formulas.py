"""Finds the formulas in a text. That comes before Markdown, which would eat their `\\`, `_` and `*`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MAX_FORMULA = 10_000

_ENVIRONMENT = r"\\begin\{(?:equation|align(?:at|ed)?|gather(?:ed)?|multline|eqnarray|cases|array)\*?\}"
_OPENING = re.compile(
    rf"(?P<fence>^[ \t>]*+(?:```++(?!.*`)|~~~+))|`+|\\[\\$`]|\$\$?|\\[(\[]|{_ENVIRONMENT}", re.MULTILINE
)
# `\text{…}` may hold formulas of its own, whose delimiters do not end the one around it.
_TEXT = r"\\(?:text[a-z]{0,6}|mbox|tag\*?)\s*\{(?:[^{}]|\{[^{}]*+\})*+\}"
_LINE_BREAK = r"\n(?![ \t]*\n)"
_IN_DOLLARS = rf"(?:{_TEXT}|[^$\\\n]|\\.|{_LINE_BREAK})++"
_ON_ONE_LINE = rf"(?:{_TEXT}|[^$\\\n]|\\.)++"
# What follows each opening, up to its closing.
_RESTS = {
    # A closing $ has no digit after it, so that "$5 or $6" is money. The formula has no space at its ends,
    # unless it is clearly TeX.
    "$": re.compile(
        rf"(?P<tex>(?!\s){_IN_DOLLARS}(?<!\s)|(?= ){_ON_ONE_LINE}(?<= )|(?=[^$\n]*?\\[a-z]){_ON_ONE_LINE})"
        r"\$(?!\d)"
    ),
    "$$": re.compile(rf"(?P<tex>(?:{_TEXT}|[^$\\]|\\[\s\S]|\$(?!\$))++)\$\$"),
    r"\(": re.compile(rf"(?P<tex>(?:{_TEXT}|[^\\\n]|\\[^()]|{_LINE_BREAK})++)\\\)"),
    r"\[": re.compile(r"(?P<tex>(?:[^\\]|\\[^\[\]])++)\\\]"),
}
_QUOTED = re.compile(r"(?: {0,3}>)+")


@dataclass(frozen=True)
class Formula:
    start: int
    end: int
    tex: str
    # Whether it stands on a line of its own.
    display: bool


def _unquoted(tex: str, text: str, start: int) -> str:
    """In a quotation, the `>` that begins each line is not part of the formula."""
    first, *others = tex.split("\n")
    quoted = _QUOTED.match(text, text.rfind("\n", 0, start) + 1) if others else None
    if quoted and all(line.startswith(quoted[0]) for line in others):
        return "\n".join([first, *(line.removeprefix(quoted[0]) for line in others)])
    return tex


def _end_of_code(text: str, opening: re.Match[str]) -> int:
    """A fence runs to the next one, or to the end. Backticks close on their own line, or are not code."""
    marks, start = opening[0].lstrip(" \t>"), opening.end()
    end = text.find(marks, start)
    if opening["fence"]:
        return len(text) if end < 0 else end + len(marks)
    return start if end < 0 or "\n" in text[start:end] else end + len(marks)


def search(text: str) -> Iterator[Formula | None]:
    """Yields each formula outside code. It also yields None for each false start, so the caller can
    time out.
    """
    position = 0
    while match := _OPENING.search(text, position):
        opening, start, position = match[0], match.start(), match.end()
        limit, tex = position + MAX_FORMULA, None
        if opening.endswith(("`", "~")) and opening != "\\`":
            position = _end_of_code(text, match)
        elif opening.startswith(r"\begin"):
            closing = opening.replace("begin", "end")
            if (end := text.find(closing, position, limit)) >= 0:
                position = end + len(closing)
                tex = text[start:position]
        elif opening in _RESTS and (rest := _RESTS[opening].match(text, position, limit)):
            position, tex = rest.end(), rest["tex"]
        display = opening not in ("$", r"\(")
        yield None if tex is None else Formula(start, position, _unquoted(tex, text, start), display)
