"""Turns a model's response into the Lean file that is graded. Start at `readings`, near the end.

Nothing here decides a verdict: whatever file results is judged against the fixed target. The text is chosen
from the response alone, never by trying it in Lean, so that one sample stays one attempt.

Throughout, `asked` is the task's text, and `answer` is the block of the response that is taken as its answer.
"""

import re
import textwrap
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import takewhile

from leanref.syntax.code_blocks import Block, code_blocks
from leanref.syntax.edits import noted_as_replaced, one_line, replaced
from leanref.syntax.lexer import IDENTIFIER, UNFINISHED
from leanref.syntax.scanner import DECLARATIONS, KEYWORDS, MODULE_DOC, PROOFS, Command, Source
from leanref.syntax.theorem import proof_start

# Matches the end of a line that the next, indented line continues, such as a final `by` or `=>`.
_OPENS_BLOCK = re.compile(r"(?:\b(?:by|with|do|from|first|conv)|=>|:=|<;>|[,(\[⟨{=↦])\Z")
_STARTS_BLOCK = re.compile(r"[·.]|(?:calc|case|next)\b")
_OTHER_COMMAND = re.compile(
    r"#|(?:deriving|initialize|d?simproc|(?:un)?seal|recall|suppress_compilation)\Z"
    r"|(?:declare|register|compile)_|run_(?:cmd|elab|meta)"
)
# Matches `name :=`, the first field of a structure instance, but not the tactics of the same shape.
_FIELD = re.compile(r"(?!(?:have|let|replace|obtain)[I']? )[\w']+ +:=")


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _proofs(block: Source, target: Command) -> list[Command]:
    """A block's theorems and examples, and its copy of the target if that is an instance or a definition."""
    return [
        one
        for one in block.commands
        if one.keyword in PROOFS or (one.keyword, one.written_name) == (target.keyword, target.written_name)
    ]


def _answer_index(blocks: Sequence[Block], sources: Sequence[Source], asked: Source, statement: str) -> int:
    """The index of the block that looks most like the answer. On a tie, the last such block wins."""
    target = asked.commands[-1]
    proofs = [_proofs(source, target) for source in sources]
    # A theorem that a block of tactics uses is its helper, and not the answer.
    tactics = (source.masked for source, found in zip(sources, proofs, strict=True) if not found)
    helpers = {word for text in tactics for word in IDENTIFIER.findall(text)} - {target.written_name}

    def likeness(index: int) -> tuple[bool, ...]:
        block, source = blocks[index], sources[index]
        lines = [line for line in source.masked[source.header_end :].split("\n") if line.strip()]
        return (
            not all(line.lstrip().startswith("#") for line in lines),
            not UNFINISHED.search(source.masked),
            statement in _without_spaces(source.masked),
            block.continues_prompt and _starts_with_proof(source, asked),
            any(one.written_name not in helpers for one in proofs[index]),
            not block.is_aside,
        )

    return max(reversed(range(len(blocks))), key=likeness)


def _declared(source: Source) -> dict[str, Command]:
    """The declarations of a source, by their names as written.

    Full names would not match, since a response may leave out the task's namespace.
    """
    return {
        one.written_name: one for one in source.commands if one.keyword in DECLARATIONS and one.written_name
    }


def _without_filled_holes(asked: Source, blocks: Sequence[Source]) -> Source:
    """Removes from the task each earlier hole that the response fills, such as an answer's definition."""
    given = {name: (block, command) for block in blocks for name, command in _declared(block).items()}
    *context, target = asked.commands
    edits = []
    for hole in (one for one in context if one.written_name in given and asked.has_hole(one)):
        block, filled = given[hole.written_name]
        # The filled definition normally stays in the response, after any helpers that it uses. If the task
        # refers to it before the target, it has to take the place of the hole instead.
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


def _with_prefixes(answer: Source, asked: Source) -> Source:
    """Puts the target's prefixes, such as `open … in`, directly before the answer's copy of the theorem.

    Otherwise they would apply to whichever helper the answer starts with.
    """
    target = asked.commands[-1]
    if not target.prefixes:
        return answer
    proofs = _proofs(answer, target)
    own = next((one for one in proofs if one.written_name == target.written_name != ""), proofs[-1])
    written = {one_line(answer, one) for one in own.prefixes}
    lacking = [
        asked.text[one.start : one.end] for one in target.prefixes if one_line(asked, one) not in written
    ]
    return Source("\n".join([answer.text[: own.outer_start], *lacking, answer.text[own.outer_start :]]))


def _with_context(answer: Source, asked: Source, helpers: str) -> str:
    """Builds the file for an answer that has declarations but no imports.

    The answer is placed after the task's context. If it repeats all of that context, only the task's imports
    are added.
    """
    *context, target = asked.commands
    answer = _with_prefixes(answer, asked)
    names = {command.written_name for command in context if command.keyword in DECLARATIONS} - {""}
    repeated = names & _declared(answer).keys()
    if context and asked.text[context[0].outer_start : target.outer_start].strip() in answer.text:
        own_file = _before_proofs(answer, target, helpers)
        return f"{asked.text[: asked.header_end]}\n{own_file}".removeprefix("\n")
    if names and repeated == names:
        # The answer declares all the task's definitions itself, but may have left out the `open`s before
        # them.
        opening = list(takewhile(lambda one: one.keyword not in DECLARATIONS, context))
        own = Source(_without_copies(answer, asked, opening))
        return asked.text[: context[len(opening)].outer_start] + _before_proofs(own, target, helpers)
    # Opening a namespace a second time would give the theorem another name.
    copied = context if repeated else [one for one in target.scopes() if one.keyword == "namespace"]
    return asked.text[: target.outer_start] + helpers + _without_copies(answer, asked, copied, repeated)


def _without_copies(
    answer: Source, asked: Source, commands: Sequence[Command], names: Collection[str] = ()
) -> str:
    """The answer's text without its copies of the task's `commands`, and without declarations of `names`."""
    lines = {_without_spaces(asked.code(command)) for command in commands}
    copies = (
        one
        for one in answer.commands
        if (one.keyword in DECLARATIONS and one.written_name in names)
        or _without_spaces(answer.code(one)) in lines
    )
    return replaced(answer.text, ((one, "") for one in copies))


def _starts_with_proof(answer: Source, asked: Source) -> bool:
    """Whether the answer begins with tactics or a term, and not with a command."""
    if answer.header_end or not answer.commands:
        return False
    keyword = answer.commands[0].keyword
    commands = {*KEYWORDS, MODULE_DOC, *(one.keyword for one in asked.commands if one.keyword)}
    return keyword not in commands and not _OTHER_COMMAND.match(keyword)


def _without_trailing_theorems(answer: Source, asked: Source) -> Source:
    """Cuts off the declarations that follow an answer which starts as a bare proof.

    A model that continues a proof may go on to write more theorems, even the task's own again.
    """
    if not _starts_with_proof(answer, asked):
        return answer
    later = [one for one in answer.commands[1:] if not answer.column_of(one.outer_start)]
    if not any(one.keyword in DECLARATIONS | PROOFS for one in later):
        return answer
    return Source(
        answer.text[: next(one.outer_start for one in later if one.keyword in (*KEYWORDS, "import"))]
    )


def _without_old_header(answer: Source, asked: Source) -> tuple[Source, Source]:
    """Returns the answer and the task, adjusted for a task whose header was replaced.

    The answer's copy of the old header is removed, and any other imports that it has are added to the task.
    """
    if not (old := noted_as_replaced(asked.text)):
        return answer, asked
    copies = [one for one in answer.commands if one_line(answer, one) in old]
    if not copies and old.isdisjoint(map(str, answer.header.imports)):
        return answer, asked
    more = [
        f"\n{one}\n"
        for one in answer.header.imports
        if str(one) not in old and one not in asked.header.imports
    ]
    return (
        Source(replaced(answer.text, ((one, "") for one in copies))[answer.header_end :]),
        Source("".join([asked.text[: asked.header_end], *more, asked.text[asked.header_end :]])),
    )


def _before_proofs(answer: Source, target: Command, helpers: str) -> str:
    at = next((one.outer_start for one in _proofs(answer, target)), len(answer.text))
    return answer.text[:at] + helpers + answer.text[at:]


def _indentations(proof: str) -> list[str]:
    """The likely layouts of a tactic proof, the likeliest first.

    A response that was stripped of white space has lost the indentation of its first line only, so that line
    may have to be aligned with the others again.
    """
    # A single leading space that no other line has comes from the tokenizer, and is not indentation.
    if len(re.findall(r"^ \S", proof, re.MULTILINE)) == 1:
        proof = re.sub(r"\A (?=\S)", "", proof)
    first, _, rest = proof.partition("\n")
    body, as_written = textwrap.dedent(rest), textwrap.dedent(proof)
    if first[:1].isspace() or body == rest:
        return [as_written]
    if first.startswith("calc") and body.startswith("_"):
        # A step that is further right than the first term would be read as its argument.
        return [f"{first}\n{textwrap.indent(body, '  ')}"]
    restored = f"{first}\n{body}"
    if _STARTS_BLOCK.match(first) or _OPENS_BLOCK.search(first.rstrip()[-20:]):
        # The first line opens a block. If that line was stripped, the block is indented further than some
        # later line.
        return [restored if body.lstrip("\n")[:1].isspace() else as_written]
    return [restored, as_written]


def _signature(asked: Source, slot: str | None) -> str:
    """The task up to the end of its last statement."""
    if slot and asked.text.endswith(slot):
        return asked.text.removesuffix(slot)
    return asked.text[: proof_start(asked, asked.commands[-1]) or asked.masked.rindex(":=")].rstrip()


def _completions(asked: Source, blocks: Sequence[Block], slot: str | None) -> list[str]:
    target = asked.commands[-1]
    statement = _without_spaces(
        asked.masked[target.name_end or target.keyword_end : len(_signature(asked, slot))]
    )
    sources = [Source(block.code) for block in blocks]
    answers = [_without_trailing_theorems(source, asked) for source in sources]
    index = _answer_index(blocks, answers, asked, statement)
    answer, asked = _without_old_header(answers[index], asked)
    asked = _without_filled_holes(asked, [*sources[:index], answer])
    helpers = _helpers(answer, sources[:index], asked)
    if answer.header_end:
        return [_before_proofs(answer, target, helpers)]
    if _proofs(answer, target):
        return [_with_context(answer, asked, helpers)]
    signature, start = _signature(asked, slot), asked.commands[-1].outer_start
    signature = signature[:start] + helpers + signature[start:]
    proof, code = answer.text.strip("\n").rstrip(), answer.masked.lstrip()
    if re.match(r":=|\||where\b", code):
        return [f"{signature}\n{proof}\n"]
    if _FIELD.match(code):
        return [f"{signature} where\n{textwrap.indent(one, '  ')}\n" for one in _indentations(proof)]
    as_term = f"{signature} :=\n{proof}\n"
    if unindented := re.match(r"\s*by *\n(?=\S)", proof):  # Lean wants the tactics indented.
        return [f"{signature} := by\n{textwrap.indent(proof[unindented.end() :], '  ')}\n"]
    if re.match(r"by\b", code):
        return [as_term]
    return [*(f"{signature} := by\n{textwrap.indent(one, '  ')}\n" for one in _indentations(proof)), as_term]


def readings(task: str, response: str, slot: str | None = None) -> list[str]:
    """The Lean files that a response can mean: at most three, the likeliest first.

    `slot` is the text that ends a catalog's task and marks where the proof goes. A task with no slot asks for
    the proof of its last declaration that has a `sorry`.

    The files differ only in how one text is parsed. There are none if the response is empty, or stops in the
    middle of its reasoning.
    """
    if not (blocks := code_blocks(response) if response.strip() else []):
        return []
    asked = _parsed_task(task, slot)
    if not asked.commands or ":=" not in asked.masked:  # The judge will say what is wrong with such a target.
        return [blocks[-1].code]
    return _completions(asked, blocks, slot)


@lru_cache(maxsize=8)  # The samples of one task arrive one after another, so a small cache is enough.
def _parsed_task(task: str, slot: str | None) -> Source:
    """Parses a task up to its last hole. Lean does not need the rest, such as the `end` of a namespace."""
    asked = Source(task)
    holes = [] if slot else [command for command in asked.commands if asked.has_hole(command)]
    if (
        not holes
        or holes[-1] is asked.commands[-1]
        or any(one.keyword == "mutual" for one in holes[-1].scopes())
    ):
        return asked
    return Source(task[: holes[-1].end])
