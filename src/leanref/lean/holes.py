"""Rewording a target, so that its holes admit all that may stand in the place of a `sorry`.

Only the target's own words go into a rewording. A solution can choose among rewordings, and no more.
"""

import re
from collections.abc import Iterator, Sequence

from leanref.lean.header import blanked, code_of, is_name
from leanref.lean.replies import Hole
from leanref.lean.verdict import Diagnostic

_WORD = r"[\w'!?]++"
_TOKEN = re.compile(rf"{_WORD}|\S")
# Each costs a pass over the text.
_MOST_HOLES = 64
_DECLARATION = re.compile(r"^(?=\S)", re.MULTILINE)
# `sorry` as a whole statement, if it is in a `do` block.
_STATEMENT = re.compile(r"(?:^ +|\b(?:do|then|else) +|=> +)(sorry) *$", re.MULTILINE)
_MUTABLE = re.compile(r"\blet +mut\b([^:←\n]*)")
_ASSIGNMENT = re.compile(
    r"(?:^ *|\b(?:do|then|else) +|=> +|; *)(\([^()\n]*\)|[^\s:←;]+) *(?::[^=←\n]{0,200})?(?::=|←|<-)", re.M
)
_TEST = re.compile(r"^(?:#guard_msgs\b[^\n]*?\bin\s+)?#(?:guard|eval)\b.*(?:\n +.*)*", re.MULTILINE)
_SCOPE = re.compile(
    r"^(?:(?:noncomputable +|public +)*(section|namespace|mutual)|(end)|variable)\b(.*(?:\n +.*)*)", re.M
)
_INSTANCE = re.compile(rf"\[(?:{_WORD} *+: *+)?([\w.']++)((?: ++{_WORD})++)\]")


def with_open_answers(target: str) -> str:
    """formal-conjectures takes exactly `answer(sorry)` to mean `True`, where a proposition is asked for."""
    return re.sub(r"\banswer\( *sorry *\)", "answer((sorry))", target)


def with_equations(text: str, definitions: Sequence[str]) -> str:
    """Has Lean prove each definition's `eq_def`, which it does only when a text mentions that."""
    lines = (
        f"#guard_msgs (drop all) in attribute [local simp] _root_.{name}.eq_def\n"
        for name in definitions
        if is_name(name)
    )
    return f"{text}\n{''.join(lines)}"


def _fills(pieces: Sequence[str], solution: str) -> list[str] | None:
    """What the solution has between these pieces of code, whatever its spacing."""
    tokens = list(_TOKEN.finditer(solution))
    spelt, spans, position = "".join(f"\0{token[0]}" for token in tokens) + "\0", [], 0
    for piece in pieces:
        wanted = "".join(f"\0{word}" for word in _TOKEN.findall(piece))
        if (at := spelt.find(f"{wanted}\0", position)) < 0:
            return None
        position = at + len(wanted)
        spans.append((spelt.count("\0", 0, at), spelt.count("\0", 0, position)))
    starts = [token.start() for token in tokens] + [len(solution)]
    ends = [starts[first] for first, _ in spans[1:]]
    if not pieces[-1].strip():  # The last one runs to the end of its declaration.
        following = _DECLARATION.search(solution, starts[spans[-2][1]])
        ends[-1] = following.start() if following else len(solution)
    return [solution[starts[last] : end] for (_, last), end in zip(spans, ends, strict=False)]


def _open_block(before: str, fill: str, column: int) -> str:
    """Statements that change the same variables as `fill`, and may `return` if it does. Lean then
    gives the loops around them the same state. `Compare.lean` lets anything stand for the first of them
    and for what follows it."""
    assigned = {name for left in _ASSIGNMENT.findall(fill) for name in re.findall(_WORD, left)}
    mutable = (name for pattern in _MUTABLE.findall(before) for name in re.findall(_WORD, pattern))
    lines = [
        "let leanrefRestOfBlock : Unit := sorry",
        *(f"{name} := sorry" for name in dict.fromkeys(mutable) if name in assigned),
    ]
    lines += ["if (sorry : Bool) then return sorry"] * bool(re.search(r"\breturn\b", fill))
    return f"\n{' ' * column}".join([*lines, "sorry"])


def with_open_blocks(target: str, solution: str) -> str:
    """The target, fitted to what the solution does for each `sorry` that is a statement of a `do` block."""
    code, written, parts, position = code_of(target), code_of(solution), [], 0
    if code.count("sorry") > _MOST_HOLES:
        return target
    starts = [found.start() for found in _DECLARATION.finditer(code)]
    for start, end in zip(starts, [*starts[1:], len(code)], strict=False):
        declaration, block = code[start:end], re.search(r"\bdo\b", code[start:end])
        holes = (
            {found.start(1) for found in _STATEMENT.finditer(declaration, block.start())} if block else set()
        )
        sorries = [found.start() for found in re.finditer(r"\bsorry\b", declaration)]
        fills = _fills(re.split(r"\bsorry\b", declaration), written) if holes else None
        for at, fill in zip(sorries, fills or (), strict=False):
            if at in holes:
                column = at - declaration.rfind("\n", 0, at) - 1
                parts += [target[position : start + at], _open_block(declaration[:at], fill, column)]
                position = start + at + len("sorry")
    return "".join([*parts, target[position:]])


def without_waiting_tests(target: str, errors: Sequence[Diagnostic]) -> tuple[str, list[str]]:
    """Takes out each `#guard` or `#eval` that failed because it cannot run until a hole is filled."""
    lines = {found.line for found in errors if "sorry" in found.message}
    code, parts, tests, position, line = code_of(target), [], [], 0, 1
    for found in _TEST.finditer(code):
        start, end = found.start(), found.end()
        line += code.count("\n", position, start)
        is_waiting = any(line + more in lines for more in range(found[0].count("\n") + 1))
        line += found[0].count("\n")
        if found[0].startswith("#guard_msgs") and target[position:start].rstrip().endswith("-/"):
            start = max(target.rfind("/--", position, start), position)  # What it expects.
        tests += [target[start:end].strip()] * is_waiting
        parts += [target[position:start], blanked(target[start:end]) if is_waiting else target[start:end]]
        position = end
    return "".join([*parts, target[position:]]), tests


def _instances_at(code: str, line: int) -> list[tuple[str, list[str]]]:
    """Each class that a `variable` in force there gives an instance of, with its arguments."""
    scopes: list[list[tuple[str, list[str]]]] = [[]]
    for opens, closes, rest in _SCOPE.findall("\n".join(code.split("\n", line)[: line - 1])):
        if opens:
            scopes.append([])
        elif closes:
            scopes = scopes[:-1] or [[]]
        else:
            scopes[-1] += [(name, arguments.split()) for name, arguments in _INSTANCE.findall(rest)]
    return [instance for scope in scopes for instance in scope]


def traps(target: str, holes: Sequence[Hole]) -> Iterator[Diagnostic]:
    """A definition takes a section's instance only if its body uses that, which `sorry` does not."""
    for hole in [hole for hole in holes if hole.takes][:_MOST_HOLES]:
        for name, arguments in _instances_at(code_of(target), hole.line):
            if name.rpartition(".")[2] not in (takes := set(hole.takes or ())) and takes.issuperset(
                arguments
            ):
                message = (
                    f"this hole does not take the section's `[{name} {' '.join(arguments)}]`, so a "
                    "solution that uses it has another type and fails; put it into the hole's own signature"
                )
                yield Diagnostic(severity="warning", message=message, line=hole.line, column=0)
