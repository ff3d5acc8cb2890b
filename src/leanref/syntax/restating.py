"""An answer to one version of a task, as a response to the next.

Like `responses.py`, it goes by the text alone and decides no verdict: the judge sees the new task.
"""

from leanref.syntax.code_blocks import code_blocks
from leanref.syntax.edits import one_line, replaced
from leanref.syntax.scanner import DECLARATIONS, PROOFS, Command, Source
from leanref.syntax.theorem import proof_start


def _statement(source: Source, command: Command) -> slice:
    return slice(command.name_end or command.keyword_end, proof_start(source, command) or command.end)


def _words(source: Source, command: Command) -> list[str]:
    return source.masked[_statement(source, command)].split()


def restated(response: str, graded: str, task: str, *, means_the_same: bool) -> str | None:
    """`graded` is the file that the response was read as. None if the response can stay as it is.

    A response may repeat its task's imports, definitions and statement, and then holds the old ones. They
    make way for the new task's. But where the meaning is the same, the statement that the proof was written
    for stays, since the new one may name its variables otherwise.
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
        is_needed = _words(answer, own) != _words(asked, target)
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
