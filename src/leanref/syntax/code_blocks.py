"""The Lean in a model's response, found in one pass over it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from leanref.files.hashing import lf
from leanref.syntax.header import comment_end

_END_OF_THINKING = re.compile(r"</(?:think|thinking|reasoning)>")
_END_OF_TURN = re.compile(
    r"<\|(?:im_end|eot_id|endoftext|end_of_text|end|return)\|>|<｜end▁of▁sentence｜>|<end_of_turn>|<eos>|</s>"
)
# A fence with what follows it on its line, or a comment's start. `+/-` in prose starts none.
_MARK = re.compile(r"(`{3,}+|^[ \t]*+~{3,}+)[ \t]*+(\w*+)([^\n`]*+)(\n|\Z)?|(?<!\S)/-", re.MULTILINE)
_LEAN = ("lean", "lean4")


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


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each block's language and text. The first may lack its opening fence, and the last its closing one."""
    fences, opening = list(_fences(text)), None
    continues = len(fences) % 2 == 1 and text.lstrip("\n").startswith(" ")
    if fences and not fences[0].language and (continues or len(fences) == 1 or fences[1].language):
        before = text[: fences[0].start]
        if before.strip() and not before.rstrip().endswith(":"):  # The prompt opened it.
            yield "lean", before
            del fences[0]
    for fence in fences:
        if opening is None:
            opens = fence.ends_line and (fence.indent is not None or fence.language in _LEAN)
            opening = fence if opens else None
        elif fence.marks.startswith(opening.marks):
            yield opening.language, _unindented(text[opening.end : fence.start], opening)
            # A block that is left open ends where the next one begins.
            opening = fence if fence.language in _LEAN else None
    if opening:
        yield opening.language, _unindented(text[opening.end :], opening)


def _unindented(code: str, fence: _Fence) -> str:
    return "\n".join(line.removeprefix(fence.indent or "") for line in code.split("\n"))


def code_blocks(response: str) -> list[str]:
    """The Lean blocks of the answer proper; or all of it, if it is Lean itself."""
    text = lf(response).lstrip("\ufeff")
    *thinking, answer = (_END_OF_TURN.split(part, 1)[0] for part in _END_OF_THINKING.split(text))
    if thinking and not answer.strip():
        answer = thinking[-1]
    blocks = [(language, code) for language, code in _blocks(answer) if code.strip()]
    lean = [code for language, code in blocks if language in _LEAN]
    unnamed = [code for language, code in blocks if not language]
    return lean or unnamed or [code for _, code in blocks] or [answer]
