"""Parses the header of a Lean file (`module`, `prelude` and the imports), and Lean's dotted names.

The driver parses each header again with Lean's own parser, and refuses an item if the two disagree.
"""

import re
from dataclasses import dataclass, replace

# The characters of `Lean.isIdFirst` and `Lean.isIdRest`.
_LETTER = (
    "A-Za-z_\u03b1-\u03ba\u03bc-\u03c9\u0391-\u039f\u03a1\u03a4-\u03a9\u03ca-\u03fb\u1f00-\u1ffe\u2100-\u214f"
    "\U0001d49c-\U0001d59f\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u017f"
)
_REST = _LETTER + "0-9'!?\u2080-\u2089\u2090-\u209c\u1d62-\u1d6a\u2c7c"
NAME_PART = rf"(?:«[^»]*+»|[{_LETTER}][{_REST}]*+)"
NAME = rf"{NAME_PART}(?:\.{NAME_PART})*+"

MATHLIB = "Mathlib"

_NAME = re.compile(NAME)
_NAME_PART = re.compile(NAME_PART)
# White space or the start of a comment. `/--` and `/-!` are excluded: documentation belongs to a command, so
# it ends the header.
_BLANK = re.compile(r"[ \r\n]++|--[^\n]*+|(/-)(?![-!])")
_COMMENT_EDGE = re.compile(r"/-|-/")


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def name_parts(name: str) -> list[str]:
    return [part.removeprefix("«").removesuffix("»") for part in _NAME_PART.findall(name)]


def join_name(parts: list[str]) -> str:
    """Joins parts into the canonical spelling of a name, with «quotes» only where they are needed."""
    return ".".join(part if _NAME_PART.fullmatch(part) else f"«{part}»" for part in parts)


@dataclass(frozen=True)
class Import:
    module: str
    public: bool = False
    meta: bool = False
    all: bool = False

    def __str__(self) -> str:
        return f"{'public ' * self.public}{'meta ' * self.meta}import {'all ' * self.all}{self.module}"


@dataclass(frozen=True)
class Header:
    imports: tuple[Import, ...] = ()
    is_module: bool = False
    prelude: bool = False

    @property
    def modules(self) -> list[str]:
        return [entry.module for entry in self.imports]

    def __str__(self) -> str:
        lines = ["module"] * self.is_module + ["prelude"] * self.prelude + list(map(str, self.imports))
        return "".join(f"{line}\n" for line in lines)


def comment_end(text: str, position: int) -> int:
    """The end of the block comment whose `/-` ends at `position`, or the text's end if it has none."""
    depth = 1
    for edge in _COMMENT_EDGE.finditer(text, position):
        depth += 1 if edge[0] == "/-" else -1
        if depth == 0:
            return edge.end()
    return len(text)


def _next_word(text: str, position: int) -> tuple[str, int]:
    while blank := _BLANK.match(text, position):
        # Lean checks that the character after `/-` opens no documentation and then skips it, so we do too.
        position = comment_end(text, blank.end() + 1) if blank[1] else blank.end()
    name = _NAME.match(text, position)
    return (name[0], name.end()) if name else ("", position)


def split_header(text: str) -> tuple[Header, int]:
    """The header, and the offset just past its last word."""
    position = 0

    def take(keyword: str) -> bool:
        nonlocal position
        word, after = _next_word(text, position)
        if word == keyword:
            position = after
        return word == keyword

    is_module, prelude = take("module"), take("prelude")
    imports: list[Import] = []
    while True:
        end = position
        public, meta, found, everything = take("public"), take("meta"), take("import"), take("all")
        name, position = _next_word(text, position)
        if not (found and name):
            return Header(tuple(imports), is_module, prelude), end
        imports.append(Import(join_name(name_parts(name)), public, meta, everything))


def parse_header(text: str) -> Header:
    return split_header(text)[0]


def has_commands(text: str) -> bool:
    """Whether anything but comments follows the header."""
    word, position = _next_word(text, split_header(text)[1])
    return bool(word) or position < len(text)


def header_line(text: str) -> int:
    """The line on which the header starts, which is where Lean reports a failed import."""
    return text.count("\n", 0, _next_word(text, 0)[1]) + 1


def with_whole_mathlib(text: str) -> str:
    """Replaces all imports of Mathlib's modules (except `import all`) by one `import Mathlib`, put first.

    The lines after the header keep their numbers.
    """
    header, end = split_header(text)
    whole, others = list[Import](), list[Import]()
    for entry in header.imports:
        if name_parts(entry.module)[0] == MATHLIB and not entry.all:
            whole.append(replace(entry, module=MATHLIB))
        else:
            others.append(entry)
    if not whole:
        return text
    imports = dict.fromkeys([*whole, *others])
    one_line = str(replace(header, imports=tuple(imports))).replace("\n", " ").rstrip()
    return one_line + "\n" * text.count("\n", 0, end) + text[end:]
