"""Leaderboards. Runs share one only if `leanref compare` would compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from leanref.errors import InputError
from leanref.jobs.stored import load_result
from leanref.jobs.view import main_file
from leanref.scoring.comparison import lead, metrics_of, rank, refusals
from leanref.scoring.intervals import Estimate
from leanref.scoring.standing import Standing, curve_ks
from leanref.store import Store
from leanref.store.descriptions import Description
from leanref.store.records import SHORT_ID, JobRecord
from leanref.tracks.registry import standing, track_of
from leanref.tracks.track import Fields, Files, Overview, TaskAnswers, Track
from leanref_service.dashboard.frozen_runs import frozen_files
from leanref_service.service import Service


def _read(store: Store, job: JobRecord) -> Standing | str:
    try:
        return standing(job.id[:SHORT_ID], main_file(load_result(job, store.objects)))
    except InputError as error:
        return f"it {error.problems[0].message}"


@lru_cache(maxsize=128)
def standing_of(service: Service, job_id: str) -> Standing | str:
    """A run's standing, or a message that says why it has none."""
    job = service.job(job_id)
    return service.on_result(job, job.id, _read)


def why_unranked(found: Standing) -> str | None:
    if found.is_self_test:
        return "it is a self-test with the reference answers"
    return next((cause.replace(found.name, "it") for cause in refusals([found])), None)


def _opened(store: Store, job: JobRecord) -> tuple[Track, Fields, Files]:
    result = load_result(job, store.objects)
    fields = main_file(result)
    return track_of(job.id, fields), fields, {**frozen_files(store, job), **result.files}


def answers_to(store: Store, job: JobRecord, task: str) -> TaskAnswers:
    track, fields, files = _opened(store, job)
    return track.answers(fields, files, task)


def _overview(store: Store, job: JobRecord) -> Overview:
    track, fields, files = _opened(store, job)
    return track.overview(fields, files)


@lru_cache(maxsize=8)
def overview_of(service: Service, job_id: str) -> Overview:
    return service.on_result(service.job(job_id), job_id, _overview)


@dataclass(frozen=True)
class ListedRun:
    job: JobRecord
    sent: Description
    standing: Standing


@dataclass(frozen=True)
class LeaderboardRow:
    run: ListedRun
    # None for a run with too few samples for the metric.
    rank: int | None
    score: Estimate | None
    solved: int | None = None
    behind: Estimate | None = None


@dataclass(frozen=True)
class Board:
    runs: list[ListedRun]

    @property
    def standing(self) -> Standing:
        """The first run's standing, which has the track, tasks and conditions that all the runs share."""
        return self.runs[0].standing

    @property
    def standings(self) -> list[Standing]:
        return [run.standing for run in self.runs]

    @property
    def metrics(self) -> list[str]:
        """The metrics that the board can be ranked by, including each pass@k that only some runs give."""
        variants = sorted({"", *(variant for run in self.standings for variant in run.variants)})
        ks = curve_ks(self.standings)
        return [f"pass@{k}{variant}" for variant in variants for k in ks] or metrics_of(self.standings)

    @property
    def versions(self) -> list[str]:
        """The versions of the catalog, or the splits of the dataset, that its runs were on."""
        return sorted({run.sent.version for run in self.runs if run.sent.version})

    def chosen(self, metric: str) -> str:
        shared = (name for name in self.metrics if all(run.metric(name) for run in self.standings))
        return metric if metric in self.metrics else next(shared, self.metrics[0])

    def rows(self, metric: str) -> list[LeaderboardRow]:
        runs = {run.standing: run for run in sorted(self.runs, key=lambda run: run.job.seq)}
        places = rank(list(runs), metric)
        rows = [
            LeaderboardRow(
                runs.pop(place.run),
                place.rank,
                place.metric.estimate,
                len(place.metric.solved),
                None if place is places[0] else lead(place.metric, places[0].metric),
            )
            for place in places
        ]
        return rows + [LeaderboardRow(run, None, None) for run in runs.values()]

    def refusals(self, other: Standing) -> list[str]:
        """The reasons why a run cannot join this board."""
        return refusals([self.standing, other]) or refusals([*self.standings, other])


def sort_into_boards(
    service: Service, jobs: Sequence[tuple[JobRecord, Description]]
) -> tuple[list[Board], list[tuple[JobRecord, Description, str]]]:
    """Returns the boards, the fullest first, and each run that cannot be ranked, with the reason."""
    boards: list[Board] = []
    unranked = []
    for job, sent in jobs:
        if isinstance(found := standing_of(service, job.id), str):
            unranked.append((job, sent, found))
        elif cause := why_unranked(found):
            unranked.append((job, sent, cause))
        elif board := next((board for board in boards if not board.refusals(found)), None):
            board.runs.append(ListedRun(job, sent, found))
        else:
            boards.append(Board([ListedRun(job, sent, found)]))
    return sorted(boards, key=lambda board: -len(board.runs)), unranked
