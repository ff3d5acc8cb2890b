"""The files of a published leaderboard. Its pages have no script, and load nothing."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from leanref import __version__
from leanref.files.hashing import json_line, sha256
from leanref.render.curves import curves
from leanref.render.pages import page_from
from leanref.scoring.comparison import Place, lead, metrics_of, rank, refusals
from leanref.scoring.intervals import Estimate
from leanref.workflows.site.boards import PublishedRun, Version
from leanref.workflows.site.releases import Change, Release, ReleasedTask

_TRACKS = {
    "lean": "Lean proofs",
    "dataset": "Lean proofs",
    "prose": "Answers in prose",
    "graph": "Graph questions",
}
_CONDITIONS = {
    "toolchain": "Lean",
    "permitted_axioms": "Axioms",
    "allowed_imports": "Further imports",
    "allow_native": "Native evaluation",
    "allow_disproof": "Disproofs",
    "allow_unreviewed": "Tasks that await a review",
    "computable_answers": "Computable answers",
    "timeout": "Seconds for a proof",
    "memory_mb": "MiB for a proof",
    "retrieval_profile": "Retrieval",
    "dependencies_sha256": "Hash of the libraries",
}


@dataclass(frozen=True)
class _RankedRow:
    place: Place
    # The run's score minus that of the leading run; None for the leader itself.
    behind: Estimate | None


@dataclass(frozen=True)
class _Outcome:
    """How one run did on one task."""

    words: str
    is_solved: bool = False


def _rankings(board: Sequence[PublishedRun]) -> Iterator[tuple[str, list[_RankedRow]]]:
    standings = [run.standing for run in board]
    for metric in metrics_of(standings):
        if places := rank(standings, metric):
            others = (_RankedRow(place, lead(place.metric, places[0].metric)) for place in places[1:])
            yield metric, [_RankedRow(places[0], None), *others]


def _conditions(run: PublishedRun) -> Iterator[tuple[str, str]]:
    values = {key: value for part in run.standing.conditions.values() for key, value in part.items()}
    for key, label in _CONDITIONS.items():
        if (value := values.get(key)) is True:
            yield label, "yes"
        elif isinstance(value, list | tuple) and value:
            yield label, ", ".join(map(str, value))
        elif value:
            yield label, f"{value:g}" if isinstance(value, float) else str(value)


def _why_apart(board: Sequence[PublishedRun], boards: Sequence[Sequence[PublishedRun]]) -> list[str]:
    """Why a board's runs cannot be ranked on the first board of their track."""
    first = next(one for one in boards if one[0].standing.track == board[0].standing.track)
    return [] if first is board else refusals([first[0].standing, board[0].standing])[:3]


def _outcome(run: PublishedRun, task: ReleasedTask) -> _Outcome | None:
    found = run.standing
    if found.track != task.track or task.id not in found.tasks:
        return None
    if task.id in found.invalid:
        return _Outcome("does not compile")
    if count := found.samples.get(task.id):
        words = f"{count.passed} of {count.samples}" if count.samples else "no answer"
        return _Outcome(words + f", {count.disproved} disproved" * bool(count.disproved), count.passed > 0)
    metric = next(metric for metric in found.points.values() if task.id in metric.tallies)
    earned, possible = map(sum, zip(*metric.tallies[task.id], strict=True))
    return _Outcome(f"{earned:g} of {possible:g}", task.id in metric.solved)


def _task_file(task: ReleasedTask) -> str:
    """The path of a task's page. It is the same in every version, and unique even if case is ignored."""
    plain = re.sub("[^a-z0-9_]+", "-", task.id.lower())[:60]
    return f"tasks/{task.track}-{plain}-{sha256(json_line(task.id))[:8]}.html"


def _shell_name(path: Path) -> str:
    """A path's last part, quoted for a shell command. The publisher's own folders are left out."""
    name = path.resolve().name
    return shlex.quote(f"./{name}" if name.startswith("-") else name)


def _verifying_release(release: Release) -> str:
    if release.is_export:
        return f"leanref verify {_shell_name(release.path)} --expect {release.sha256}"
    return f"sha256sum {_shell_name(release.path)}"


def _verifying_run(run: PublishedRun, release: Release) -> str:
    found, words = run.standing, [f"leanref verify {_shell_name(run.path)} --expect {run.result_sha256}"]
    if found.track in ("lean", "graph"):
        words.append(f"--catalog {_shell_name(release.path)}")
    if found.samples:
        words.append("--regrade")
    if found.track == "dataset" and found.conditions["environment"].get("dependencies_sha256"):
        words.append("--environment NAME")
    return " ".join(words)


def _diff(before: str, after: str) -> list[str]:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm=""))[3:]
    return ["…" if line.startswith("@@") else line for line in lines if line.strip()]


def _percent(value: float, sign: str = "") -> str:
    return f"{100 * value:{sign}.1f}".replace("-", "−")


_HELPERS = {
    "rankings": _rankings,
    "conditions": _conditions,
    "why_apart": _why_apart,
    "outcome": _outcome,
    "task_file": _task_file,
    "verifying_release": _verifying_release,
    "verifying_run": _verifying_run,
    "diff": _diff,
    "percent": _percent,
    "chart_of": lambda board: curves([run.standing for run in board]),
    "track_titles": _TRACKS,
    "leanref_version": __version__,
}


def site_files(title: str, versions: Sequence[Version]) -> dict[str, bytes]:
    """`versions` has the latest first."""
    latest = versions[0]
    tracks = {run.standing.track for run in latest.runs}
    tasks = [task for task in latest.release.tasks.values() if task.track in tracks or not tracks]
    by_hash = {run.result_sha256: (run, version) for version in versions for run in version.runs}
    history: dict[tuple[str, str], list[tuple[Version, Change]]] = {task.key: [] for task in tasks}
    for version in versions:
        for change in version.changes or ():
            history.get(change.task.key, []).append((version, change))
    shared = {"name": title, "versions": versions, "latest": latest, "tasks": tasks, "history": history}
    shared |= {"by_hash": by_hash, **_HELPERS}
    files = {
        f"{page}.html": page_from(f"site/{page}.html", **shared, page=page, root="")
        for page in ("index", "tasks", "changes", "verify")
    }
    for task in tasks:
        files[_task_file(task)] = page_from("site/task.html", **shared, page="tasks", root="../", task=task)
    return files
