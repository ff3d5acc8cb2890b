"""From an agent's scratch text to the Lean file that is compiled."""

from leanref.syntax.scanner import DECLARATIONS, PROOFS, Source


def _names(source: Source) -> set[str]:
    return {one.written_name for one in source.commands if one.keyword in DECLARATIONS} - {""}


def in_context(task: str, text: str) -> str:
    """A text with imports stands alone. Any other follows all that the task has before its last theorem,
    or only the task's imports if it declares some of that again."""
    scratch, asked = Source(text), Source(task)
    if scratch.header_end:
        return text
    theorems = [one for one in asked.commands if one.keyword in PROOFS]
    context = Source(task[: theorems[-1].outer_start] if theorems else task)
    start = task[: asked.header_end] if _names(context) & _names(scratch) else context.text
    return f"{start.rstrip()}\n\n{text}" if start.strip() else text
