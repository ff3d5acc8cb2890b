"""Puts each run on the version that it was graded on, beside the runs that it can be compared with."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from leanref.common import some_of
from leanref.errors import InputError, Problem
from leanref.results.subject import ResultToVerify
from leanref.scoring.comparison import refusals
from leanref.scoring.standing import Standing
from leanref.tracks.registry import standing, track_of
from leanref.tracks.track import origin_in
from leanref.workflows.result_files import read_result_file
from leanref.workflows.site.releases import Change, Release, changes_between


@dataclass(frozen=True)
class PublishedRun:
    path: Path
    standing: Standing
    result_sha256: str
    # The version of the catalog that the run names, if it names one.
    version: str | None
    # The `result_sha256` of the run that it was regraded from.
    origin: str | None
    # A passing proof of each solved task. Empty unless the publisher asked to show solutions.
    solutions: Mapping[str, str]

    @property
    def name(self) -> str:
        return self.standing.name


@dataclass(frozen=True)
class Version:
    release: Release
    # The changes since the version before this one; None for the first version.
    changes: list[Change] | None
    # Runs share a board only if `leanref compare` would compare them.
    boards: list[list[PublishedRun]] = field(default_factory=list)

    @property
    def runs(self) -> list[PublishedRun]:
        return [run for board in self.boards for run in board]


def read_run(name: str, path: Path, verified: ResultToVerify, with_solutions: bool) -> PublishedRun:
    if verified.problems:
        raise InputError(Problem(f"does not verify: {problem}", str(path)) for problem in verified.problems)
    if not verified.main:
        raise InputError(Problem("is not the result of grading a run", str(path)))
    result = read_result_file(verified.folder.root / verified.main)
    track, found = track_of(str(path), result), standing(name, result)
    if causes := ["is a self-test with the reference answers"] * found.is_self_test or refusals([found]):
        raise InputError(Problem(causes[0], str(path)))
    if found.track == "lean" and not result.get("score"):
        raise InputError(Problem("is not the result of grading a run, but of single solutions", str(path)))
    origin = origin_in(result) or origin_in(result.get("run_metadata", {}))
    solved = [task for task, count in found.samples.items() if count.passed]
    return PublishedRun(
        path,
        found,
        verified.hashes[verified.main],
        (result.get("catalog") or {}).get("version") if found.track == "lean" else None,
        origin.result_sha256 if origin else None,
        track.solutions(result, verified.folder, solved) if with_solutions else {},
    )


def _misfits(run: PublishedRun, release: Release) -> list[str]:
    """The run's tasks that the release does not have in the same form."""
    found = run.standing

    def fits(id: str) -> bool:
        task = release.tasks.get((found.track, id))
        if not task or found.tasks[id] not in task.hashes:
            return False
        if task.meaning and id in found.meanings:
            return task.meaning.meaning_sha256 == found.meanings[id]
        # With no recorded meaning, an imported definition could have changed unseen, so the version must
        # match.
        return run.version in (None, release.version)

    return [id for id in found.tasks if not fits(id)]


def _version_of(run: PublishedRun, versions: Sequence[Version]) -> Version:
    """The version that a run was graded on.

    If several fit, it is the one that the run names, or one with exactly the run's tasks, or else the latest.
    """

    def closeness(version: Version) -> tuple[bool, bool]:
        tasks = sum(track == run.standing.track for track, _ in version.release.tasks)
        return version.release.version == run.version, tasks == len(run.standing.tasks)

    if fitting := [version for version in versions if not _misfits(run, version.release)]:
        return max(fitting, key=closeness)
    latest = versions[0].release
    cause = f"was not graded on {latest.path}, which lacks its version of {some_of(_misfits(run, latest))}"
    cure = "carry it over with `leanref regrade`, or name its own release with --previous"
    raise InputError(Problem(f"{cause}; {cure}", str(run.path)))


def arrange(releases: Sequence[Release], runs: Sequence[PublishedRun]) -> list[Version]:
    """Puts the runs on boards. `releases` has the oldest first, and the returned versions the
    latest first.
    """
    changes = [None, *map(changes_between, releases, releases[1:])]
    versions = [Version(*pair) for pair in zip(releases, changes, strict=True)][::-1]
    for run in runs:
        boards = _version_of(run, versions).boards
        joinable = (one for one in boards if not refusals([other.standing for other in (*one, run)]))
        if board := next(joinable, None):
            board.append(run)
        else:
            boards.append([run])
    for version in versions:
        version.boards.sort(key=lambda board: (not board[0].standing.samples, -len(board[0].standing.tasks)))
        for name, times in Counter((run.name, run.standing.track) for run in version.runs).items():
            if times > 1:
                raise InputError(f"{times} runs are named {name[0]!r}; tell them apart with NAME=RUN")
    return versions
