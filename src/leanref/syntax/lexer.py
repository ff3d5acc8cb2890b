"""Blanks out the comments and strings of Lean source, so that searches see only code. No offset moves."""

import re
from dataclasses import dataclass

from leanref.syntax.header import NAME, comment_end

# A character of an identifier. This only approximates Lean's own set, but is much quicker to test, and it is
# only used to decide where a keyword may begin or end.
WORD = r"[\w'!?℀-⅏]"
IDENTIFIER = re.compile(NAME)

_OPENING = re.compile(r"""--|/-|["'«]""")
_IN_INTERPOLATION = re.compile(r"""--|/-|["'«{}]""")
_STRING_REST = re.compile(r'(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_INTERPOLATED_PART = re.compile(r'(?:[^"\\{]++|\\.)*+', re.DOTALL)
_INTERPOLATES = re.compile(r"(?:\w!|throwError) ?\Z")
_RAW_PREFIX = re.compile(rf"(?<!{WORD})r(#*)\Z")
_CHARACTER = re.compile(rf"(?<!{WORD})'(?:\\(?:x\w\w|u\w{{4}}|.)|[^\\'\n])'")
_QUOTED_NAME = re.compile(r"«[^»\n]{0,1000}»")
_MAX_NESTING = 20


@dataclass(frozen=True)
class Masked:
    """Comments become spaces, literals keep only their quotes, and «quoted» names become `«___»`."""

    text: str
    # Where each `/--` and `/-!` comment starts and ends.
    documentation: dict[int, int]


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


def mask(text: str) -> Masked:
    parts: list[str] = []
    documentation = {}
    copied = position = 0
    while opening := _OPENING.search(text, position):
        start = opening.start()
        position = _end_of_hidden(text, opening, 0)
        if position == start + 1:
            continue
        hidden = text[start:position]
        if opening[0] in ("--", "/-"):
            if hidden.startswith(("/--", "/-!")):
                documentation[start] = position
            hidden = blank(hidden)
        elif opening[0] == "«":
            hidden = f"«{'_' * (len(hidden) - 2)}»"
        else:
            hidden = '"' + blank(hidden[1:-1]) + ("\n" if hidden.endswith("\n") else '"')
        parts += (text[copied:start], hidden)
        copied = position
    return Masked("".join(parts) + text[copied:], documentation)


def _end_of_hidden(text: str, opening: re.Match[str], nesting: int) -> int:
    """The offset just past the comment, literal or quoted name that starts at `opening`."""
    start, after = opening.span()
    if opening[0] == "--":
        end = text.find("\n", after)
        return len(text) if end < 0 else end
    if opening[0] == "/-":
        return comment_end(text, after + 1)
    if opening[0] != '"':
        whole = (_CHARACTER if opening[0] == "'" else _QUOTED_NAME).match(text, start)
        return whole.end() if whole else after
    before = text[max(0, start - 32) : start]
    if raw := _RAW_PREFIX.search(before):
        end = text.find(f'"{raw[1]}', after)
        return len(text) if end < 0 else end + 1 + len(raw[1])
    if nesting < _MAX_NESTING and _INTERPOLATES.search(before):
        return _interpolated_end(text, after, nesting + 1)
    return match_end(_STRING_REST, text, after)


def _interpolated_end(text: str, position: int, nesting: int) -> int:
    while True:
        position = match_end(_INTERPOLATED_PART, text, position)
        if not text.startswith("{", position):
            return min(position + 1, len(text))
        position, depth = position + 1, 1
        while depth:
            token = _IN_INTERPOLATION.search(text, position)
            if not token:
                return len(text)
            depth += (token[0] == "{") - (token[0] == "}")
            position = token.end() if token[0] in "{}" else _end_of_hidden(text, token, nesting)


def match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    """The position after what `pattern` matches there, if anything."""
    match = pattern.match(text, position)
    return match.end() if match else position


def replace_in_code(pattern: re.Pattern[str], replacement: str, text: str) -> str:
    """As `pattern.sub`, but comments and strings stay as they are."""
    if not pattern.search(text):
        return text
    code = mask(text).text
    return pattern.sub(
        lambda found: found[0] if code[found.start()] != text[found.start()] else found.expand(replacement),
        text,
    )


def words(*alternatives: str) -> str:
    """A regex that matches any of `alternatives` as a whole word, but not within a dotted or quoted name."""
    return rf"(?<!{WORD})(?<![.`])(?:{'|'.join(alternatives)})(?!{WORD}|\.\w)"


UNFINISHED = re.compile(words("sorry", "admit"))
