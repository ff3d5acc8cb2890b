"""Verifies a run of episodes from its transcript, where each episode must be an unbroken hash chain."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import ValidationError

from leanref.catalog.model import Catalog
from leanref.errors import InputError, Problem
from leanref.files.hashing import json_line, sha256
from leanref.results.episodes import FROZEN, REPORT, STEPS, TASKS, EpisodeReport, Frozen, Step, TaskText
from leanref.results.parts import without
from leanref.results.subject import ResultToVerify
from leanref.tracks.dataset.problems import DatasetProblem, problem_sha256
from leanref.tracks.dataset.targets import Target
from leanref.tracks.episodes.report import build_report
from leanref.tracks.episodes.rules import Spent
from leanref.tracks.lean.inputs import TaskHashes


def task_sha256(statement: str, answer: str | None) -> str:
    """The hash of a dataset's task, computed as `leanref eval` does it."""
    return problem_sha256(DatasetProblem("", Target(statement, answer)))


def core_sha256(hashes: TaskHashes, core: str) -> str:
    """The hash of a catalog's task, together with the files that it imports."""
    return sha256(json_line(hashes.of(core)))


def steps_in(transcript: bytes) -> Iterator[Step]:
    for line_number, line in enumerate(transcript.splitlines(), 1):
        try:
            yield Step.model_validate_json(line)
        except ValidationError as error:
            cause = f"is not a step: {error.errors()[0]['msg']}"
            raise InputError(Problem(cause, STEPS, line_number)) from None


@dataclass
class _Chain:
    last: str | None = None
    length: int = 0
    spent: Spent = field(default_factory=Spent)


def _allowed_steps(transcript: bytes, frozen: Frozen) -> Iterator[Step]:
    """Yields the transcript's steps, and raises at the first one that the run could not have taken."""
    chains, tasks = defaultdict[tuple[str, int], _Chain](_Chain), {task.id for task in frozen.tasks}
    start = sha256(frozen.as_bytes())
    for line_number, step in enumerate(steps_in(transcript), 1):
        chain = chains[step.task, step.episode]
        if step.task not in tasks or not 1 <= step.episode <= frozen.episodes:
            cause = f"belongs to no episode of {FROZEN}"
        elif (step.previous, step.number) != (chain.last or start, chain.length + 1):
            before = "the step before it" if chain.last else FROZEN
            cause = f"does not follow {before}; one of the two was changed"
        elif refusal := chain.spent.refusal(step.action, frozen.budget):
            cause = f"could not have been taken: {refusal}"
        else:
            chain.last, chain.length = step.sha256, chain.length + 1
            chain.spent.add(step)
            yield step
            continue
        raise InputError(Problem(f"this step {cause}", STEPS, line_number))


def task_texts(subject: ResultToVerify) -> list[TaskText]:
    return [TaskText.model_validate(row) for row in subject.document(TASKS).value]


def _check_tasks(subject: ResultToVerify, frozen: Frozen, closed: bool) -> None:
    texts = task_texts(subject)
    listed = [{"id": text.id, "statement_sha256": sha256(text.statement)} for text in texts]
    if closed and not frozen.catalog:
        for row, text in zip(listed, texts, strict=True):
            row["sha256"] = task_sha256(text.statement, text.answer)
    subject.follows(FROZEN, {"tasks": listed}, TASKS)
    if closed and not frozen.catalog:
        subject.covers_whole(TASKS)
    else:
        subject.covers(TASKS, [without(text.as_json(), "answer") for text in texts])
    if frozen.catalog and (catalog := subject.source(Catalog)):
        hashes = TaskHashes(catalog)
        bound = [
            {"sha256": core_sha256(hashes, task.id) if task.id in catalog.cores else None}
            for task in frozen.tasks
        ]
        subject.follows(FROZEN, {"tasks": bound}, "the catalog")
        subject.record("that the tasks are the catalog's")


def check_episodes(subject: ResultToVerify) -> None:
    if REPORT not in subject.files:
        return
    subject.main = REPORT
    subject.require(FROZEN, TASKS, STEPS)
    report, frozen = subject.document(REPORT).parse(EpisodeReport), subject.document(FROZEN).parse(Frozen)
    again = build_report(frozen, _allowed_steps(subject.files[STEPS], frozen), report.closed)
    subject.follows(REPORT, without(again.as_json(), "closed"), f"{STEPS} and {FROZEN}")
    _check_tasks(subject, frozen, report.closed)
    subject.covers_whole(FROZEN)
    subject.covers_all_but(STEPS, ["[].verdict", "[].messages", "[].seconds"])
    subject.record(f"that the steps in {STEPS} form one chain of hashes for each episode, within the budget")
    subject.record(f"the counts, pass@k and intervals in {REPORT}, from the submissions' verdicts")
