"""The judge reads a recursive definition through its equation, which Lean proves only on request."""

from collections.abc import Sequence

from leanref.syntax.header import is_name


def with_equations(text: str, definitions: Sequence[str]) -> str:
    """The text, followed by lines that make Lean prove each definition's `eq_def`."""
    lines = (
        f"#guard_msgs (drop all) in attribute [local simp] _root_.{name}.eq_def\n"
        for name in definitions
        if is_name(name)
    )
    return f"{text}\n{''.join(lines)}"
