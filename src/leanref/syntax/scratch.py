"""Turns an agent's scratch text into the Lean file that is compiled."""

from leanref.syntax.scanner import DECLARATIONS, PROOFS, Source


def _names(source: Source) -> set[str]:
    return {one.written_name for one in source.commands if one.keyword in DECLARATIONS} - {""}


def in_context(task: str, text: str) -> str:
    """Puts the scratch text after everything that the task has before its last theorem.

    A text with its own imports is left as it is. A text that declares one of the task's names again gets only
    the task's imports.
    """
    scratch, asked = Source(text), Source(task)
    if scratch.header_end:
        return text
    theorems = [one for one in asked.commands if one.keyword in PROOFS]
    context = Source(task[: theorems[-1].outer_start] if theorems else task)
    start = task[: asked.header_end] if _names(context) & _names(scratch) else context.text
    return f"{start.rstrip()}\n\n{text}" if start.strip() else text
