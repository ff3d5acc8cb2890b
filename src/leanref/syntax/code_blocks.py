"""The Lean in a model's response, found in one pass over it."""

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
# A fence with what follows it on its line, or a comment's start. `+/-` in prose starts none.
_MARK = re.compile(r"(`{3,}+|^[ \t]*+~{3,}+)[ \t]*+(\w*+)([^\n`]*+)(\n|\Z)?|(?<!\S)/-", re.MULTILINE)
_LEAN = ("lean", "lean4")
_ASIDE = re.compile(r"\b(?:could|might|would) also\b")
# A capitalised word, but not the start of a name such as `Nat.le_refl`.
_SENTENCE = re.compile(r"[\s*#_]*+[A-Z][a-z']*+(?:[\s,:!]|\.(?!\w)|\Z)")


@dataclass(frozen=True)
class Block:
    code: str
    language: str = ""
    # Whether the prompt opened it, so that the response goes on from the task's own text.
    continues_prompt: bool = False
    # Whether the line before it offers it as something that one could also write.
    is_aside: bool = False


@dataclass(frozen=True)
class _Fence:
    start: int
    # Past its line, where a block that it opens would start.
    end: int
    marks: str
    language: str
    indent: str | None
    ends_line: bool


def _fences(text: str) -> Iterator[_Fence]:
    """Those in Lean comments belong to a file's documentation, and are left out."""
    position, has_comments = 0, True
    while mark := _MARK.search(text, position):
        position = mark.end()
        if mark[1]:
            marks = mark[1].lstrip()
            start = mark.end(1) - len(marks)
            before = text[max(0, start - 40) : start].rpartition("\n")[2]
            indent = None if before.strip() else before
            yield _Fence(start, position, marks, mark[2].lower(), indent, mark[4] is not None)
        elif has_comments:
            end = comment_end(text, position)
            # One that never closes was prose. Looking for the end of each later one would take too long.
            has_comments = text.endswith("-/", 0, end)
            position = end if has_comments else position


def _blocks(text: str) -> Iterator[Block]:
    """The first may lack its opening fence, and the last its closing one."""
    fences, opening = list(_fences(text)), None
    continues = len(fences) % 2 == 1 and text.lstrip("\n").startswith(" ")
    if fences and not fences[0].language and (continues or len(fences) == 1 or fences[1].language):
        before = text[: fences[0].start]
        if before.strip() and not before.rstrip().endswith(":"):  # The prompt opened it.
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


def _answer_proper(response: str) -> str | None:
    """What follows the reasoning. None if the response stops in the middle of that."""
    text = lf(response).lstrip("\ufeff")
    *thinking, last = (_END_OF_TURN.split(part, 1)[0] for part in _END_OF_THINKING.split(text))
    answer, *unfinished = _START_OF_THINKING.split(last, 1)
    if answer.strip():
        return answer
    return None if unfinished else thinking[-1] if thinking else answer


def stops_while_thinking(response: str) -> bool:
    return _answer_proper(response) is None


def is_remark(message: str) -> bool:
    """Whether a message of a conversation is only words, or is empty, and so is no attempt at the task."""
    if (answer := _answer_proper(message)) is None or ":=" in answer or any(_fences(answer)):
        return False
    return not answer.strip() or bool(_SENTENCE.match(answer))


def code_blocks(response: str) -> list[Block]:
    """The Lean blocks of the answer proper; or all of it, if it is Lean itself. A draft is no answer."""
    if (answer := _answer_proper(response)) is None:
        return []
    blocks = [block for block in _blocks(answer) if block.code.strip()]
    lean = [block for block in blocks if block.language in _LEAN]
    unnamed = [block for block in blocks if not block.language]
    return lean or unnamed or blocks or [Block(answer)]
