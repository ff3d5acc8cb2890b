"""From a model's response to the Lean file that is graded.

Nothing here decides a verdict: whatever file results is judged against the fixed target. The choice of text
is made from the response alone, never by trying it, so one sample stays one attempt.
"""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

from leanref.syntax.code_blocks import code_blocks
from leanref.syntax.lexer import IDENTIFIER, words
from leanref.syntax.scanner import DECLARATIONS, TESTS, Command, Source
from leanref.syntax.theorem import proof_start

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


def has_hole(source: Source, command: Command) -> bool:
    """A test's `sorry` is none: it only spares the test a proof."""
    return command.keyword not in TESTS and bool(_SORRY.search(source.masked, command.start, command.end))


def replaced(text: str, edits: Iterable[tuple[Command, str]]) -> str:
    """The text with others in place of some of its commands, which are given in order."""
    parts, position = list[str](), 0
    for command, other in edits:
        parts += (text[position : command.outer_start], other)
        position = command.end
    return "".join(parts) + text[position:]


def _without_filled_holes(asked: Source, blocks: Sequence[Source]) -> Source:
    """A task may leave more open than its last proof, such as the definition of an answer. Where the response
    declares that too, the task's copy makes way."""
    given = {name: (block, command) for block in blocks for name, command in _declared(block).items()}
    *context, target = asked.commands
    edits = []
    for hole in (one for one in context if one.written_name in given and has_hole(asked, one)):
        block, filled = given[hole.written_name]
        # It stays in the response, after the helpers that it may use, unless the context needs it sooner.
        is_needed = hole.written_name in IDENTIFIER.findall(asked.masked, hole.end, target.start)
        edits.append((hole, block.text[filled.outer_start : filled.end] if is_needed else ""))
    return Source(replaced(asked.text, edits)) if edits else asked


def _helpers(answer: Source, earlier: Sequence[Source], asked: Source) -> str:
    """The declarations of earlier blocks that the answer or the statement uses, in their latest form."""
    offered = {name: (block, command) for block in earlier for name, command in _declared(block).items()}
    taken, used = _declared(answer).keys() | _declared(asked).keys(), set()
    waiting = [answer.masked, asked.code(asked.commands[-1])]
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
    names = {command.written_name for command in context if command.keyword in DECLARATIONS} - {""}
    repeated = names & _declared(answer).keys()
    if context and asked.text[context[0].start : target.start].strip() in answer.text:
        return f"{asked.text[: asked.header_end]}\n{_before_proofs(answer, helpers)}".removeprefix("\n")
    if names and repeated == names:
        # Its own definitions are used, but it may have left out the `open`s before them.
        opening = list(takewhile(lambda one: one.keyword not in DECLARATIONS, context))
        own = Source(_without_copies(answer, asked, opening))
        return asked.text[: context[len(opening)].outer_start] + _before_proofs(own, helpers)
    # Opening a namespace a second time would give the theorem another name.
    copied = context if repeated else [one for one in target.scopes() if one.keyword == "namespace"]
    return asked.text[: target.start] + helpers + _without_copies(answer, asked, copied, repeated)


def _without_copies(
    answer: Source, asked: Source, commands: Sequence[Command], names: Collection[str] = ()
) -> str:
    """The answer without what repeats these commands of the task, or declares these names."""
    lines = {_squeezed(asked.code(command)) for command in commands}
    copies = (
        one
        for one in answer.commands
        if (one.keyword in DECLARATIONS and one.written_name in names) or _squeezed(answer.code(one)) in lines
    )
    return replaced(answer.text, ((one, "") for one in copies))


def _continuation(answer: Source, target: Command, statement: str) -> Source:
    """A model that continues a proof may run on into theorems of its own, which are no part of the answer."""
    if not (answer.text.lstrip("\n")[:1].isspace() and answer.commands):
        return answer
    first, start = answer.commands[0], len(answer.masked) - len(answer.masked.lstrip())
    restates = target.written_name in _declared(answer) or statement in _squeezed(answer.masked)
    if restates or first.keyword in (*DECLARATIONS, *_PROOFS) or not answer.column_of(start):
        return answer
    starts = (one.outer_start for one in answer.commands if one.keyword in (*DECLARATIONS, *_PROOFS))
    end = next((start for start in starts if not answer.column_of(start)), None)
    return Source(answer.text[:end]) if end else answer


def _before_proofs(answer: Source, helpers: str) -> str:
    at = next((one.outer_start for one in answer.commands if one.keyword in _PROOFS), len(answer.text))
    return answer.text[:at] + helpers + answer.text[at:]


def _indentations(proof: str) -> list[str]:
    """Stripping a response takes the indentation off its first line only, so that may have to be put back."""
    # One space that no other line shares is a tokenizer's, and is not indentation.
    if len(re.findall(r"^ \S", proof, re.MULTILINE)) == 1:
        proof = re.sub(r"\A (?=\S)", "", proof)
    first, _, rest = proof.partition("\n")
    body, as_written = textwrap.dedent(rest), textwrap.dedent(proof)
    if first[:1].isspace() or body == rest:
        return [as_written]
    restored = f"{first}\n{body}"
    if _STARTS_BLOCK.match(first) or _OPENS_BLOCK.search(first.rstrip()[-20:]):
        # If it was stripped, its block is indented further than some later line.
        return [restored if body.lstrip("\n")[:1].isspace() else as_written]
    return [restored, as_written]


def _signature(asked: Source, slot: str | None) -> str:
    """The task up to the end of its last statement."""
    if slot and asked.text.endswith(slot):
        return asked.text.removesuffix(slot)
    return asked.text[: proof_start(asked, asked.commands[-1]) or asked.masked.rindex(":=")].rstrip()


def _completions(asked: Source, blocks: Sequence[Source], slot: str | None) -> list[str]:
    target = asked.commands[-1]
    statement = _squeezed(asked.masked[target.name_end or target.keyword_end : len(_signature(asked, slot))])
    index = _answer_index(blocks, statement)
    answer = _continuation(blocks[index], target, statement)
    asked = _without_filled_holes(asked, [*blocks[:index], answer])
    helpers = _helpers(answer, blocks[:index], asked)
    if answer.header_end:
        return [_before_proofs(answer, helpers)]
    if _has_proof(answer):
        return [_with_context(answer, asked, helpers)]
    signature, start = _signature(asked, slot), asked.commands[-1].outer_start
    signature = signature[:start] + helpers + signature[start:]
    proof, code = answer.text.strip("\n").rstrip(), answer.masked.lstrip()
    if re.match(r":=|\||where\b", code):
        return [f"{signature}\n{proof}\n"]
    as_term = f"{signature} :=\n{proof}\n"
    if unindented := re.match(r"\s*by *\n(?=\S)", proof):  # Lean wants the tactics indented.
        return [f"{signature} := by\n{textwrap.indent(proof[unindented.end() :], '  ')}\n"]
    if re.match(r"by\b", code):
        return [as_term]
    return [*(f"{signature} := by\n{textwrap.indent(one, '  ')}\n" for one in _indentations(proof)), as_term]


def readings(task: str, response: str, slot: str | None = None) -> list[str]:
    """The files that a response can mean, at most three, the likeliest first. `slot` is how a catalog's
    task ends; any other asks for the proof of its last declaration with a `sorry`.

    They differ only in how one text is parsed.
    """
    if not response.strip():
        return []
    asked, blocks = _parsed_task(task, slot), [Source(code) for code in code_blocks(response)]
    if not asked.commands or ":=" not in asked.masked:  # The judge will say what is wrong with such a target.
        return [blocks[-1].text]
    return _completions(asked, blocks, slot)


@lru_cache(maxsize=8)  # The samples of one task come together.
def _parsed_task(task: str, slot: str | None) -> Source:
    """Without what follows its last hole, such as the `end` of a namespace, which Lean does not need."""
    asked = Source(task)
    holes = [] if slot else [command for command in asked.commands if has_hole(asked, command)]
    if (
        not holes
        or holes[-1] is asked.commands[-1]
        or any(one.keyword == "mutual" for one in holes[-1].scopes())
    ):
        return asked
    return Source(task[: holes[-1].end])
