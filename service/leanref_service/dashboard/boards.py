"""Leaderboards. Runs share one only if `leanref compare` would compare them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from leanref.errors import InputError
from leanref.jobs.stored import load_result
from leanref.jobs.view import view
from leanref.scoring import intervals
from leanref.scoring.comparison import WITH_UNCONFIRMED, Metric, Standing, differences
from leanref.scoring.pass_at_k import pass_at_k
from leanref.store import Store
from leanref.store.descriptions import Description
from leanref.store.records import SHORT_ID, JobRecord
from leanref.workflows.evaluation.standings import standing
from leanref_service.service import Service

_PASS_AT = "pass@"


@dataclass(frozen=True, eq=False)
class Scores:
    """What a completed run's result comes to. It holds no answer."""

    standing: Standing
    # For Lean: by task, the number of samples and of those that passed.
    samples: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    # By task, the samples that failed only because their answer is unconfirmed.
    unconfirmed: Mapping[str, int] = field(default_factory=dict)

    @property
    def most_k(self) -> int:
        return min((count for count, _ in self.samples.values() if count), default=0)

    def pass_at(self, k: int) -> dict[str, float]:
        return {task: pass_at_k(count, passed, k) for task, (count, passed) in self.samples.items()}

    def metric(self, name: str) -> Metric | None:
        if not self.samples:
            return self.standing.metrics.get(name)
        if name.endswith(WITH_UNCONFIRMED):
            hopeful = {
                task: (count, passed + self.unconfirmed.get(task, 0))
                for task, (count, passed) in self.samples.items()
            }
            return Scores(self.standing, hopeful).metric(name.removesuffix(WITH_UNCONFIRMED))
        if (k := int(name.removeprefix(_PASS_AT))) > self.most_k:
            return None
        solved = {task for task, (_, passed) in self.samples.items() if passed}
        return Metric({task: [(value, 1)] for task, value in self.pass_at(k).items()}, solved)


def _samples(report: Mapping[str, Any]) -> dict[str, tuple[int, int]]:
    if "dataset" in report:
        return {row["name"]: (row["samples"], row["passed"]) for row in report["dataset"]["results"]}
    if report.get("kind") != "grade-lean":
        return {}
    # An attempt that was declared and not sent is a wrong one, as it is in the run's own score.
    count = report["run_metadata"].get("samples") or 1
    return {row["id"]: (count, row["passed_attempts"]) for row in report["score"]["results"]}


def _read(store: Store, job: JobRecord) -> Scores | str:
    result = view(load_result(job, store.objects))
    report = result.get("report", result)
    if report.get("self_test"):
        return "it is a self-test with the reference answers"
    try:
        found = standing(job.id[:SHORT_ID], report)
    except InputError as error:
        return f"it {error.problems[0].message}"
    if found.no_verdict:
        return f"{found.no_verdict:,} of its answers got no verdict; submit it again"
    rows = report.get("dataset", {}).get("results", ())
    return Scores(
        found, _samples(report), {row["name"]: row["unconfirmed"] for row in rows if "unconfirmed" in row}
    )


@lru_cache(maxsize=128)
def scores_of(service: Service, job_id: str) -> Scores | str:
    """Or why the run cannot be ranked."""
    job = service.job(job_id)
    return service.on_result(job, job.id, _read)


@lru_cache(maxsize=512)
def estimate(scores: Scores, metric: str) -> intervals.Estimate | None:
    return intervals.score(found.in_order) if (found := scores.metric(metric)) else None


@lru_cache(maxsize=512)
def lead(scores: Scores, other: Scores, metric: str) -> intervals.Estimate | None:
    """The first run's score minus the other's."""
    ours, theirs = scores.metric(metric), other.metric(metric)
    return intervals.difference(theirs.in_order, ours.in_order) if ours and theirs else None


@dataclass(frozen=True)
class Run:
    job: JobRecord
    sent: Description
    scores: Scores


@dataclass(frozen=True)
class Row:
    run: Run
    # None for a run with too few samples for the metric.
    rank: int | None
    score: intervals.Estimate | None
    solved: int | None = None
    behind: intervals.Estimate | None = None


@dataclass(frozen=True)
class Board:
    runs: list[Run]

    @property
    def standing(self) -> Standing:
        """For the track, the tasks and the conditions, which all of its runs share."""
        return self.runs[0].scores.standing

    @property
    def ks(self) -> list[int]:
        """The powers of two, and each run's highest."""
        highest = {run.scores.most_k for run in self.runs} - {0}
        return sorted({*highest, *(2**power for power in range(max(highest, default=0).bit_length()))})

    @property
    def metrics(self) -> list[str]:
        suffixes = ["", *[WITH_UNCONFIRMED] * any(run.scores.unconfirmed for run in self.runs)]
        return [f"{_PASS_AT}{k}{suffix}" for suffix in suffixes for k in self.ks] or list(
            self.standing.metrics
        )

    def chosen(self, metric: str) -> str:
        return metric if metric in self.metrics else self.metrics[0]

    def rows(self, metric: str) -> list[Row]:
        scored = [(run, estimate(run.scores, metric)) for run in self.runs]
        # Sums of the same shares in another order can differ in their last digit.
        levels = {run.job.id: round(score.value, 12) for run, score in scored if score}
        scored.sort(key=lambda pair: (-levels.get(pair[0].job.id, -1), pair[0].job.seq))
        rows, first = [], scored[0][0]
        for run, score in scored:
            if score and (found := run.scores.metric(metric)):
                rank = 1 + sum(level > levels[run.job.id] for level in levels.values())
                behind = None if run is first else lead(run.scores, first.scores, metric)
                rows.append(Row(run, rank, score, len(found.solved), behind))
            else:
                rows.append(Row(run, None, None))
        return rows

    def curve(self, run: Run) -> list[tuple[int, float]]:
        own = [k for k in self.ks if k <= run.scores.most_k]
        return [(k, sum(run.scores.pass_at(k).values()) / len(run.scores.samples)) for k in own]

    def differences(self, scores: Scores) -> list[str]:
        return list(differences(self.standing, scores.standing))


def sort_into_boards(
    service: Service, jobs: Sequence[tuple[JobRecord, Description]]
) -> tuple[list[Board], list[tuple[JobRecord, Description, str]]]:
    """The boards, the fullest first, and each run that cannot be ranked with why."""
    boards: list[Board] = []
    unranked = []
    for job, sent in jobs:
        if isinstance(scores := scores_of(service, job.id), str):
            unranked.append((job, sent, scores))
        elif board := next((board for board in boards if not board.differences(scores)), None):
            board.runs.append(Run(job, sent, scores))
        else:
            boards.append(Board([Run(job, sent, scores)]))
    return sorted(boards, key=lambda board: -len(board.runs)), unranked
