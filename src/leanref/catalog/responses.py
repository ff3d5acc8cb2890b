"""From a model's response to the Lean file that is graded.

Nothing here decides a verdict: whatever file results is judged against the fixed target. The choice of text
is made from the response alone, never by trying it, so one sample stays one attempt.
"""

import re
import textwrap
from collections.abc import Sequence

from leanref.catalog.code_blocks import code_blocks
from leanref.catalog.lexer import IDENTIFIER, words
from leanref.catalog.scanner import DECLARATIONS, Command, Source

_PROOFS = ("example", "theorem", "lemma")
_SORRY = re.compile(words("sorry", "admit"))
# A line that the next, indented one goes on from.
_OPENS_BLOCK = re.compile(r"(?:\b(?:by|with|do|from|first|conv)|=>|:=|<;>|[,(\[⟨{=↦])\Z")
_STARTS_BLOCK = re.compile(r"[·.]|(?:calc|case|next)\b")


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _has_proof(block: Source) -> bool:
    return any(command.keyword in _PROOFS for command in block.commands)


def _answer_index(blocks: Sequence[Source], statement: str) -> int:
    """Of the blocks that look most like an answer, the last."""

    def likeness(index: int) -> tuple[bool, ...]:
        block = blocks[index]
        lines = [line for line in block.masked[block.header_end :].split("\n") if line.strip()]
        is_usage = all(line.lstrip().startswith("#") for line in lines)
        states_task = statement in _squeezed(block.masked)
        return not is_usage, not _SORRY.search(block.masked), states_task, _has_proof(block)

    return max(reversed(range(len(blocks))), key=likeness)


def _declared(source: Source) -> dict[str, Command]:
    """By their names as written, which a response may write outside the task's namespace."""
    return {
        one.written_name: one for one in source.commands if one.keyword in DECLARATIONS and one.written_name
    }


def _helpers(answer: Source, earlier: Sequence[Source], asked: Source) -> str:
    """The declarations of earlier blocks that the answer uses, each in its latest version."""
    offered = {name: (block, command) for block in earlier for name, command in _declared(block).items()}
    taken, used, waiting = _declared(answer).keys() | _declared(asked).keys(), set(), [answer.masked]
    while waiting:
        for word in IDENTIFIER.findall(waiting.pop()):
            for name in (word, word.partition(".")[0]):
                if name in offered and name not in used and name not in taken:
                    used.add(name)
                    waiting.append(offered[name][0].code(offered[name][1]))
    chosen = (pair for name, pair in offered.items() if name in used)
    return "".join(f"{block.text[one.outer_start : one.end].rstrip()}\n\n" for block, one in chosen)


def _with_context(answer: Source, asked: Source, helpers: str) -> str:
    """Declarations without imports: they follow the task's context, unless they repeat all of it."""
    *context, target = asked.commands
    start = asked.text[: target.start]
    names = {command.written_name for command in context if command.keyword in DECLARATIONS} - {""}
    repeated = names & _declared(answer).keys()
    whole = bool(context) and asked.text[context[0].start : target.start].strip() in answer.text
    if whole or (names and repeated == names):
        return f"{asked.text[: asked.header_end]}\n{_before_proofs(answer, helpers)}".removeprefix("\n")
    lines = {_squeezed(asked.code(command)) for command in context}
    parts, position = [], 0
    for command in answer.commands if repeated else ():
        is_copy = command.keyword in DECLARATIONS and command.written_name in repeated
        if is_copy or _squeezed(answer.code(command)) in lines:
            parts.append(answer.text[position : command.outer_start])
            position = command.end
    return "".join([start, helpers, *parts, answer.text[position:]])


def _before_proofs(answer: Source, helpers: str) -> str:
    at = next((one.outer_start for one in answer.commands if one.keyword in _PROOFS), len(answer.text))
    return answer.text[:at] + helpers + answer.text[at:]


def _indentations(proof: str) -> list[str]:
    """Stripping a response takes the indentation off its first line only, so that may have to be put back."""
    first, _, rest = proof.partition("\n")
    body, as_written = textwrap.dedent(rest), textwrap.dedent(proof)
    if first[:1].isspace() or body == rest:
        return [as_written]
    restored = f"{first}\n{body}"
    if _STARTS_BLOCK.match(first) or _OPENS_BLOCK.search(first.rstrip()[-20:]):
        # If it was stripped, its block is indented further than some later line.
        return [restored if body.lstrip("\n")[:1].isspace() else as_written]
    return [restored, as_written]


def readings(task: str, response: str, slot: str | None = None) -> list[str]:
    """The files that a response can mean, at most three, the likeliest first. `slot` is how a catalog's
    task ends; any other ends with its last `:=`.

    They differ only in how one text is parsed.
    """
    asked, blocks = Source(task), [Source(code) for code in code_blocks(response)]
    if not response.strip():
        return []
    if not asked.commands or ":=" not in asked.masked:  # The judge will say what is wrong with such a target.
        return [blocks[-1].text]
    target = asked.commands[-1]
    signature = (
        task.removesuffix(slot)
        if slot and task.endswith(slot)
        else task[: asked.masked.rindex(":=")].rstrip()
    )
    statement = _squeezed(asked.masked[target.name_end or target.keyword_end : len(signature)])
    index = _answer_index(blocks, statement)
    answer = blocks[index]
    helpers = _helpers(answer, blocks[:index], asked)
    if answer.header_end:
        return [_before_proofs(answer, helpers)]
    if _has_proof(answer):
        return [_with_context(answer, asked, helpers)]
    signature = signature[: target.outer_start] + helpers + signature[target.outer_start :]
    proof, start = answer.text.strip("\n").rstrip(), answer.masked.lstrip()
    if re.match(r":=|\||where\b", start):
        return [f"{signature}\n{proof}\n"]
    as_term = f"{signature} :=\n{proof}\n"
    if re.match(r"by\b", start):
        return [as_term]
    return [*(f"{signature} := by\n{textwrap.indent(one, '  ')}\n" for one in _indentations(proof)), as_term]
