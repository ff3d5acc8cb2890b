"""Rewrites an answer to an old version of a task, so that it can be graded against the new version.

Like `responses.py`, this goes by the text alone and decides no verdict: the judge sees the new task.
"""

from leanref.syntax.code_blocks import code_blocks
from leanref.syntax.edits import one_line, replaced
from leanref.syntax.scanner import DECLARATIONS, PROOFS, Command, Source
from leanref.syntax.theorem import proof_start


def _statement(source: Source, command: Command) -> slice:
    return slice(command.name_end or command.keyword_end, proof_start(source, command) or command.end)


def _statement_words(source: Source, command: Command) -> list[str]:
    return source.masked[_statement(source, command)].split()


def restated(response: str, graded: str, task: str, *, means_the_same: bool) -> str | None:
    """The response rewritten for the new `task`, or None if it can stay as it is.

    `graded` is the Lean file that the response was read as under the old task.

    A response may repeat the old task's imports, definitions and statement, and the new task's then take
    their place. But if the task `means_the_same`, the old statement stays: the proof was written for it, and
    the new statement may name its variables differently.
    """
    answer, asked = Source(graded), Source(task)
    targets, proofs = ([one for one in side.commands if one.keyword in PROOFS] for side in (asked, answer))
    if not (targets and proofs):
        return None
    target = targets[-1]
    own = next((one for one in proofs if one.written_name == target.written_name != ""), proofs[-1])
    blocks = (Source(block.code) for block in code_blocks(response))
    repeats_the_task = any(one.keyword in PROOFS for block in blocks for one in block.commands)
    if not means_the_same:
        is_needed = repeats_the_task
    elif repeats_the_task:
        is_needed = not set(asked.header.modules) <= set(answer.header.modules)
    else:
        is_needed = _statement_words(answer, own) != _statement_words(asked, target)
    if not is_needed:
        return None
    given = [one for one in asked.commands if one.end <= target.start and not asked.has_hole(one)]
    names = {one.written_name for one in given if one.keyword in DECLARATIONS} - {""}
    lines = {one_line(asked, one) for one in given}

    def is_a_copy(one: Command) -> bool:
        return (one.keyword in DECLARATIONS and one.written_name in names) or one_line(answer, one) in lines

    before = replaced(
        graded[: own.outer_start],
        ((one, "") for one in answer.commands if one.end <= own.start and is_a_copy(one)),
    )
    old, new = _statement(answer, own), _statement(asked, target)
    # A target that is an `example` takes a proof of any name.
    name = (
        task[target.keyword_start : new.start]
        if target.written_name
        else graded[own.keyword_start : old.start]
    )
    statement = graded[old] if means_the_same else task[new]
    parts = before[answer.header_end :], graded[own.outer_start : own.keyword_start], name, statement
    return "".join([*parts, graded[old.stop :]]).lstrip("\n")
