"""Splits Lean source into its commands, without running Lean.

Lean's grammar can be extended, so this cannot be exact. A reserved word starts a command wherever it stands.
Any other word starts one if it begins a line, is indented no further than the previous command, and that
command could have ended there. Text that is extracted with this scanner is always compiled and compared with
the compiled source, which catches a wrong split.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from leanref.syntax.header import NAME, join_name, name_parts, split_header
from leanref.syntax.lexer import IDENTIFIER, UNFINISHED, WORD, blank, mask, match_end, words

THEOREMS = frozenset({"theorem", "lemma"})
PROOFS = THEOREMS | {"example"}
DECLARATIONS = THEOREMS | {
    *("def", "abbrev", "instance", "opaque", "axiom", "structure", "class", "inductive", "coinductive"),
    *("alias", "irreducible_def"),
}
NOTATIONS = frozenset(
    {"notation", "infix", "infixl", "infixr", "prefix", "postfix", "notation3", "declare_syntax_cat"}
    | {"syntax", "macro", "macro_rules", "elab", "elab_rules"}
)
OPENERS = frozenset({"namespace", "section", "mutual"})
# Commands that last until the end of their section, and declare nothing.
SETTINGS = frozenset({"open", "variable", "universe", "include", "omit", "set_option"})
MODULE_DOC = "/-!"
TESTS = frozenset({"#guard", "#eval", "#eval!"})

# These are ordinary identifiers until a library makes them keywords.
_UNRESERVED = frozenset({"lemma", "alias", "irreducible_def", "notation3", "coinductive"})
_OTHERS = {"end", "example", "attribute", "export", "grind_pattern", "unif_hint", "add_decl_doc"}
KEYWORDS = DECLARATIONS | NOTATIONS | OPENERS | SETTINGS | _OTHERS
_MODIFIERS = (
    *("private", "protected", "public", "noncomputable", "unsafe", "partial", "nonrec", "meta"),
    *("local", "scoped"),
)

# The characters that mark a docstring, an attribute list and a module docstring in `Source._outline`.
_DOC, _ATTRIBUTES, _MODULE_DOC = "\x01", "\x02", "\x03"
_KEYWORD = re.compile(
    words(r"deriving\s+instance", r"class\s+(?:inductive|abbrev)", *sorted(KEYWORDS)) + f"|{_MODULE_DOC}"
)
_GROUP = re.compile(r"`\(|@\[|attribute\s*\[|scoped\[")
_BRACKETS = {"(": re.compile(r"[()]"), "[": re.compile(r"[\[\]]")}
_MODIFIER_BEFORE = re.compile(rf"{words(*_MODIFIERS)}\Z")
_LEAD_IN = re.compile(rf"(?:[\s{_DOC}{_ATTRIBUTES}]++|{words(*_MODIFIERS)})*+")
_ANY_KEYWORD = re.compile(rf"#?{WORD}*")
_UP_TO_IN = re.compile(rf"(?:[^\n]|\n(?=[ \n]))*?{words('in')}\s*")
_ENDS_WITH_IN = re.compile(rf"{words('in')}\Z")
_UNFINISHED_LINE = re.compile(
    rf"(?:[=:,→↔∧∨↦←>;$+]|<\||{words('by', 'do', 'where', 'with', 'from', 'then', 'else', 'calc')})\Z"
)
_CONTINUING_WORD = re.compile(
    words(
        *("termination_by", r"termination_by\?", "decreasing_by", r"\w+_fixpoint", "where", "deriving"),
        *("with", "by", "fun", "then", "else", "extends", "finally", "in"),
    )
)
_DECLARED_NAME = re.compile(rf"\s*(?:\(\s*priority\s*:=[^)]*\)\s*)?({NAME})")
_SCOPE_NAME = re.compile(rf"\s+({NAME})")


@dataclass
class Command:
    keyword: str
    # Offsets in the text. `start` is that of the command's docstring, attributes or modifiers, if it has any.
    # `keyword_end` and `end` point just past the keyword and the command.
    start: int
    keyword_start: int
    keyword_end: int
    end: int = 0
    # The commands that `in` joins to this one, such as `open Nat in`.
    prefixes: list["Command"] = field(default_factory=list)
    # The name as written after the keyword of a declaration, or of `namespace`, `section` or `end`.
    written_name: str = ""
    name_end: int = 0
    # The full name that it declares.
    name: str | None = None
    namespace: tuple[str, ...] = ()
    # The innermost `namespace`, `section` or `mutual` that is open before it.
    parent: "Command | None" = field(default=None, repr=False, compare=False)

    @property
    def outer_start(self) -> int:
        return self.prefixes[0].start if self.prefixes else self.start

    def scopes(self) -> Iterator["Command"]:
        """The scopes around it, innermost first."""
        scope = self.parent
        while scope:
            yield scope
            scope = scope.parent


class Source:
    """A Lean text with LF line ends, and its commands."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.header, self.header_end = split_header(text)
        masked = mask(text)
        self.masked, self.documentation = masked.text, masked.documentation
        self._outline = self._make_outline()
        # The innermost scope that is still open at the end, and the namespace there.
        self.last_scope: Command | None = None
        self.last_namespace: tuple[str, ...] = ()
        self.commands = self._join_prefixes(self._split())
        self._resolve_names()
        self.declarations = {command.name: command for command in reversed(self.commands) if command.name}

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def column_of(self, offset: int) -> int:
        return offset - self._line_starts[self.line_of(offset) - 1]

    def offset_of(self, line: int, column: int) -> int:
        return self._line_starts[min(line, len(self._line_starts)) - 1] + column

    def code(self, command: Command) -> str:
        """The masked text of a command, without its prefixes."""
        return self.masked[command.start : command.end]

    def has_hole(self, command: Command) -> bool:
        """Whether a command has a `sorry` or `admit` for a solution to fill.

        One in a test, such as `#guard`, does not count: it only spares the test a proof.
        """
        return command.keyword not in TESTS and bool(
            UNFINISHED.search(self.masked, command.start, command.end)
        )

    def modifiers(self, command: Command) -> list[str]:
        lead_in = self._outline[command.start : command.keyword_start]
        return re.findall(r"[a-z]+", lead_in)

    def has_attributes(self, command: Command) -> bool:
        return _ATTRIBUTES in self._outline[command.start : command.keyword_start]

    def identifiers(self, start: int, end: int) -> Iterator[tuple[int, list[str]]]:
        """The offset and the parts of each name in a stretch of code."""
        for match in IDENTIFIER.finditer(self.masked, start, end):
            quoted = "«" in match[0]
            yield (
                match.start(),
                name_parts(self.text[slice(*match.span())]) if quoted else match[0].split("."),
            )

    def _make_outline(self) -> str:
        """The masked text with syntax quotations and attribute lists blanked out too.

        A keyword inside one of those does not start a command.
        """
        text = re.sub(f"[{_DOC}-{_MODULE_DOC}]", "?", self.masked)
        edits = [(at, _DOC if self.text[at + 2] == "-" else _MODULE_DOC) for at in self.documentation]
        position, unclosed_allowed = 0, 20
        while unclosed_allowed and (group := _GROUP.search(text, position)):
            position = group.end()
            if (end := _group_end(text, position)) is None:
                unclosed_allowed -= 1  # Each unclosed bracket costs a search to the end of the text.
                continue
            if group[0] == "@[":
                edits.append((group.start(), _ATTRIBUTES + blank(text[group.start() + 1 : end])))
            elif group[0] == "scoped[":
                edits.append((position - 1, blank(text[position - 1 : end])))
            else:
                edits.append((position, blank(text[position : end - 1])))
            position = end
        parts: list[str] = []
        copied = 0
        for at, replacement in sorted(edits):
            if at >= copied:
                parts += (text[copied:at], replacement)
                copied = at + len(replacement)
        return "".join(parts) + text[copied:]

    def _lead_in(self, start: int, floor: int) -> int:
        """Where the docstring, attributes and modifiers before a keyword begin."""
        outline = self._outline
        while True:
            position = start
            while position > floor and outline[position - 1].isspace():
                position -= 1
            if position == floor:
                return start
            if outline[position - 1] == _DOC:
                return position - 1
            if outline[position - 1] == _ATTRIBUTES:
                start = position - 1
            elif modifier := _MODIFIER_BEFORE.search(outline, max(floor, position - 14), position):
                start = modifier.start()
            else:
                return start

    def _known_commands(self) -> list[Command]:
        outline, found, floor = self._outline, [], self.header_end
        for match in _KEYWORD.finditer(outline, floor):
            keyword = MODULE_DOC if match[0] == _MODULE_DOC else match[0].split()[0]
            start = match.start() if keyword == MODULE_DOC else self._lead_in(match.start(), floor)
            if keyword in _UNRESERVED and (
                outline[start - self.column_of(start) : start].strip()
                or (
                    not outline[match.end() : match.end() + 200].lstrip().startswith(("⟨", "«", '"', "("))
                    and not _DECLARED_NAME.match(outline, match.end())
                )
            ):
                continue
            found.append(Command(keyword, start, match.start(), match.end()))
            floor = match.end()
        # `open … in` and `set_option … in` are also terms and tactics. What follows them decides.
        kept: list[Command] = []
        limit = len(outline)
        for command in reversed(found):
            scoped = command.keyword in ("open", "set_option")
            up_to_in = _UP_TO_IN.match(outline, command.keyword_end, limit) if scoped else None
            if not up_to_in or (kept and up_to_in.end() == kept[-1].start):
                kept.append(command)
            limit = command.start
        return kept[::-1]

    def _split(self) -> Iterator[Command]:
        known = self._known_commands()
        limits = [*(command.start for command in known), len(self.text)]
        first = match_end(re.compile(r"\s*"), self._outline, self.header_end)
        if first < limits[0]:
            yield from self._with_followers(self._unknown_command(first, limits[0]), limits[0])
        for command, limit in zip(known, limits[1:], strict=True):
            yield from self._with_followers(command, limit)

    def _unknown_command(self, start: int, limit: int) -> Command:
        keyword_start = min(match_end(_LEAD_IN, self._outline, start), limit)
        keyword_end = min(match_end(_ANY_KEYWORD, self._outline, keyword_start), limit)
        return Command(self._outline[keyword_start:keyword_end], start, keyword_start, keyword_end)

    def _with_followers(self, command: Command, limit: int) -> Iterator[Command]:
        """A command, and those of unknown kinds that follow it before `limit`."""
        while True:
            follower = self._next_start(command, limit)
            if command.keyword == MODULE_DOC:
                command.end = self.documentation[command.start]
            else:
                code = self.masked[command.start : follower].rstrip()
                command.end = max(command.start + len(code), command.keyword_end)
            yield command
            if follower == limit:
                return
            command = self._unknown_command(follower, limit)

    def _next_start(self, command: Command, limit: int) -> int:
        outline, position = self._outline, command.keyword_end
        indent = min(self.column_of(command.start), self.column_of(command.keyword_start), 16)
        depth, flush_block, flush_term = 0, False, False
        for line in _outdented(indent).finditer(outline, position, limit):
            start = line.end()
            before = outline[position:start].rstrip()
            flush_term &= "\n\n" not in self.text[position + len(before) : start]
            position = start
            depth += sum(map(before.count, "([{⟨")) - sum(map(before.count, ")]}⟩"))
            marked = outline[start] in (_DOC, _ATTRIBUTES, "#")
            is_word = outline[start].isalpha() and outline[start] != "λ"
            if _UNFINISHED_LINE.search(before[-8:]) and command.keyword not in ("end", "section"):
                # When a body starts without indentation, its later lines are not indented either. Such a term
                # runs up to the next blank line.
                flush_block |= before.endswith(("by", "do", "where"))
                flush_term = True
            elif depth > 0 or _CONTINUING_WORD.match(outline, start):
                continue
            elif marked or (is_word and not flush_block and not flush_term):
                return start
        return limit

    def _join_prefixes(self, commands: Iterator[Command]) -> list[Command]:
        joined: list[Command] = []
        prefixes: list[Command] = []
        for command in commands:
            ends_with_in = _ENDS_WITH_IN.search(self.masked, max(command.start, command.end - 2), command.end)
            if ends_with_in and command.keyword not in DECLARATIONS:
                prefixes.append(command)
            else:
                command.prefixes, prefixes = prefixes, []
                joined.append(command)
        return joined + prefixes

    def _resolve_names(self) -> None:
        # One entry for each part of a name, since `end A.B` may close `namespace A` and `namespace B`.
        stack: list[tuple[Command | None, tuple[str, ...]]] = [(None, ())]
        for command in self.commands:
            command.parent, command.namespace = stack[-1]
            keyword = command.keyword
            if keyword not in DECLARATIONS and keyword not in ("namespace", "section", "end", "mutual"):
                continue
            pattern = _DECLARED_NAME if keyword in DECLARATIONS else _SCOPE_NAME
            command.name_end = command.keyword_end
            if match := pattern.match(self.masked, command.keyword_end, command.end):
                command.written_name, command.name_end = self.text[slice(*match.span(1))], match.end()
            parts = name_parts(command.written_name)
            if keyword == "end":
                del stack[max(1, len(stack) - max(1, len(parts))) :]
            elif keyword in OPENERS:
                for part in parts or [""]:
                    inside = (part,) if keyword == "namespace" and part else ()
                    stack.append((command, (stack[-1][1] + inside)[:_MAX_NAMESPACE_DEPTH]))
            elif parts:
                command.name = join_name(parts[1:] if parts[0] == "_root_" else [*command.namespace, *parts])
        self.last_scope, self.last_namespace = stack[-1]


_MAX_NAMESPACE_DEPTH = 100


@cache
def _outdented(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n {{0,{indent}}}(?=\S)")


def _group_end(text: str, position: int) -> int | None:
    """The position after the bracket that closes the one before `position`."""
    opening, depth = text[position - 1], 1
    for bracket in _BRACKETS[opening].finditer(text, position):
        depth += 1 if bracket[0] == opening else -1
        if depth == 0:
            return bracket.end()
    return None
