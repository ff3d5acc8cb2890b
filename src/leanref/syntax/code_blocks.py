"""Finds the blocks of Lean code in a model's response, leaving out the model's reasoning."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from leanref.files.hashing import lf
from leanref.syntax.header import comment_end

_START_OF_THINKING = re.compile(r"^[ \t]*+<(?:think|thinking|reasoning)>", re.MULTILINE)
_END_OF_THINKING = re.compile(r"</(?:think|thinking|reasoning)>")
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot_id|endoftext|end_of_text|end|return)\|>|<｜end▁of▁sentence｜>|<end_of_turn>|<eos>|</s>"
)
# Matches a code fence with the rest of its line, or the start of a Lean block comment. The `/-` of `+/-` in
# prose is not matched.
_FENCE_OR_COMMENT = re.compile(
    r"(`{3,}+|^[ \t]*+~{3,}+)[ \t]*+(\w*+)([^\n`]*+)(\n|\Z)?|(?<!\S)/-", re.MULTILINE
)
_LEAN = ("lean", "lean4")
_ASIDE = re.compile(r"\b(?:could|might|would) also\b")
# A capitalised word, but not the start of a name such as `Nat.le_refl`.
_SENTENCE = re.compile(r"[\s*#_]*+[A-Z][a-z']*+(?:[\s,:!]|\.(?!\w)|\Z)")


@dataclass(frozen=True)
class Block:
    code: str
    language: str = ""
    # True if the opening fence was in the prompt, so that the response continues the task's own text.
    continues_prompt: bool = False
    # True if the line before the block offers it as an alternative, as in "one could also write".
    is_aside: bool = False


@dataclass(frozen=True)
class _Fence:
    start: int
    # The offset after the fence's line, where the code would start if this fence opens a block.
    end: int
    marks: str
    language: str
    indent: str | None
    ends_line: bool


def _fences(text: str) -> Iterator[_Fence]:
    """Yields the code fences of a text, except those inside Lean comments, which are documentation."""
    position, has_comments = 0, True
    while mark := _FENCE_OR_COMMENT.search(text, position):
        position = mark.end()
        if mark[1]:
            marks = mark[1].lstrip()
            start = mark.end(1) - len(marks)
            before = text[max(0, start - 40) : start].rpartition("\n")[2]
            indent = None if before.strip() else before
            yield _Fence(start, position, marks, mark[2].lower(), indent, mark[4] is not None)
        elif has_comments:
            end = comment_end(text, position)
            # A `/-` that never closes was prose. Comments are ignored from then on, since searching to the
            # end of the text for each later `/-` would take too long.
            has_comments = text.endswith("-/", 0, end)
            position = end if has_comments else position


def _blocks(text: str) -> Iterator[Block]:
    """Yields the fenced blocks. The first may lack its opening fence, and the last its closing fence."""
    fences, opening = list(_fences(text)), None
    continues = len(fences) % 2 == 1 and text.lstrip("\n").startswith(" ")
    if fences and not fences[0].language and (continues or len(fences) == 1 or fences[1].language):
        before = text[: fences[0].start]
        if before.strip() and not before.rstrip().endswith(":"):  # The opening fence was in the prompt.
            yield Block(before, "lean", continues_prompt=True)
            del fences[0]
    for fence in fences:
        if opening is None:
            opens = fence.ends_line and (fence.indent is not None or fence.language in _LEAN)
            opening = fence if opens else None
        elif fence.marks.startswith(opening.marks):
            yield _block(text, opening, fence.start)
            # A block that is left open ends where the next one begins.
            opening = fence if fence.language in _LEAN else None
    if opening:
        yield _block(text, opening, len(text))


def _block(text: str, fence: _Fence, end: int) -> Block:
    code = "\n".join(line.removeprefix(fence.indent or "") for line in text[fence.end : end].split("\n"))
    lead_in = text[max(0, fence.start - 200) : fence.start].rstrip().rpartition("\n")[2]
    return Block(code, fence.language, is_aside=bool(_ASIDE.search(lead_in)))


def _after_reasoning(response: str) -> str | None:
    """The part of a response that follows the model's reasoning.

    If nothing follows finished reasoning, the reasoning itself is used. Returns None if the response stops in
    the middle of its reasoning.
    """
    text = lf(response).lstrip("\ufeff")
    *thinking, last = (_END_OF_TURN.split(part, 1)[0] for part in _END_OF_THINKING.split(text))
    answer, *unfinished = _START_OF_THINKING.split(last, 1)
    if answer.strip():
        return answer
    return None if unfinished else thinking[-1] if thinking else answer


def stops_while_thinking(response: str) -> bool:
    return _after_reasoning(response) is None


def is_remark(message: str) -> bool:
    """Whether a chat message is empty or only prose, and so is not an attempt at the task."""
    if (answer := _after_reasoning(message)) is None or ":=" in answer or any(_fences(answer)):
        return False
    return not answer.strip() or bool(_SENTENCE.match(answer))


def code_blocks(response: str) -> list[Block]:
    """The blocks of Lean code that follow the model's reasoning. Drafts within the reasoning are ignored.

    Blocks marked as Lean are preferred, then unmarked ones, then any. An answer with no fences is one block.
    """
    if (answer := _after_reasoning(response)) is None:
        return []
    blocks = [block for block in _blocks(answer) if block.code.strip()]
    lean = [block for block in blocks if block.language in _LEAN]
    unnamed = [block for block in blocks if not block.language]
    return lean or unnamed or blocks or [Block(answer)]
