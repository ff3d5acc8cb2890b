"""The `lean` command does not say what a `sorry` stands for, so macros make each one print its goal."""

from leanref.lean.examples import after_header, in_original_lines
from leanref.lean.replies import Reply
from leanref.lean.verdict import Sorry, Span

_TACTIC = "focus (trace_state; exact sorryAx _ false)"
_MACROS = (
    f"macro_rules | `(tactic| sorry) => `(tactic| {_TACTIC}) "
    f"macro_rules | `(term| sorry) => `(term| by {_TACTIC}) "
    "section end"
)


def with_traced_sorries(text: str) -> str:
    return after_header(text, _MACROS)


def traced_sorries(traced: Reply, text: str) -> list[Sorry]:
    lines, found = text.split("\n"), dict[tuple[int, int], Sorry]()
    for message in in_original_lines(traced, text).diagnostics:
        line, column = message.line or 0, message.column or 0
        is_there = 0 < line <= len(lines) and lines[line - 1].startswith(("sorry", "admit"), column)
        if is_there and message.severity == "info" and "⊢" in message.message:
            place = message.model_dump(include=set(Span.model_fields))
            found.setdefault((line, column), Sorry(**place, goal=message.message.strip()))
    return [found[place] for place in sorted(found)]
