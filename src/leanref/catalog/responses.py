"""From a model's response to the Lean file that is graded.

Nothing here decides a verdict: whatever file results is judged against the fixed target.
"""

import re
import textwrap

from leanref.catalog.scanner import Source
from leanref.files.hashing import lf

_FENCE = re.compile(
    r"^([ \t]*)(`{3,}|~{3,})[ \t]*(\S*)[^\n`]*\n(.*?)(?:^[ \t]*\2[`~]*[ \t]*$|\2\s*\Z|\Z)", re.M | re.S
)
_PROOFS = ("example", "theorem", "lemma")
# A line that the next, indented one goes on from.
_OPEN_LINE = re.compile(
    r"^(?:[·.]|calc\b|case\b|next\b)|(?:\b(?:by|with|do|from|first|conv)|=>|:=|<;>|[,(\[⟨{=↦])\s*$"
)


def unfenced(response: str) -> str:
    """The last Lean code block of a Markdown response; or the response, if it is Lean itself."""
    text = lf(response).lstrip("\ufeff")
    blocks = list(_FENCE.finditer(text))
    # A fence inside a comment belongs to a Lean file's documentation.
    if not blocks or text.count("/-", 0, blocks[0].start()) > text.count("-/", 0, blocks[0].start()):
        return text
    lean = [block for block in blocks if block[3].lower() in ("lean", "lean4")]
    block = (lean or [block for block in blocks if not block[3]] or blocks)[-1]
    return re.sub(f"(?m)^{block[1]}", "", block[4])


def _tactics(proof: str) -> str:
    first, _, rest = proof.partition("\n")
    body = textwrap.dedent(rest)
    # Stripping a response takes the indentation off its first line only.
    was_stripped = not first[:1].isspace() and body != rest and not _OPEN_LINE.search(first)
    return textwrap.indent(f"{first}\n{body}" if was_stripped else textwrap.dedent(proof), "  ")


def readings(task: str, slot: str, response: str) -> list[str]:
    """The files that a response can mean, the likeliest first. `slot` is how the task ends."""
    code = unfenced(response)
    answer, asked = Source(code), Source(task)
    if answer.header_end:
        return [code]
    if any(command.keyword in _PROOFS for command in answer.commands):
        *before, target = asked.commands
        context = {command.name for command in before if command.name}
        has_context = context & answer.declarations.keys() or (
            before and task[before[0].start : target.start].strip() in code
        )
        return [
            f"{task[: asked.header_end]}\n{code}".removeprefix("\n")
            if has_context
            else task[: target.start] + code
        ]
    signature = task.removesuffix(slot) if task.endswith(slot) else task[: task.rindex(":=")].rstrip()
    proof, start = code.strip("\n").rstrip(), answer.masked.lstrip()
    if re.match(r":=|\||where\b", start):
        return [f"{signature}\n{proof}\n"]
    as_term = f"{signature} :=\n{proof}\n"
    return [as_term] if re.match(r"by\b", start) else [f"{signature} := by\n{_tactics(proof)}\n", as_term]
