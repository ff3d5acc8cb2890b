"""The `Track` for a run of episodes, on a catalog or on a dataset."""

import json
from collections import defaultdict

from leanref.results.episodes import REPORT, STEPS, TASKS, EpisodeReport, Step
from leanref.results.subject import ResultToVerify
from leanref.scoring.counts import Count
from leanref.scoring.standing import Standing
from leanref.tracks.episodes.verify import check_episodes, steps_in
from leanref.tracks.track import Fields, Files, Overview, ShownAnswer, TaskAnswers, Track, row_of


def steps_of(files: Files, task: str) -> dict[int, list[Step]]:
    """One task's steps, by episode."""
    episodes = defaultdict[int, list[Step]](list)
    for step in steps_in(files[STEPS]):
        if step.task == task:
            episodes[step.episode].append(step)
    return dict(episodes)


def statement_of(files: Files, task: str) -> str | None:
    return row_of(map(json.loads, files[TASKS].splitlines()), task).get("statement")


def _submission(steps: list[Step]) -> ShownAnswer:
    if not steps or (last := steps[-1]).action != "submit":
        return ShownAnswer("unanswered", "unanswered", steps=steps)
    errors = [message.text for message in last.messages if message.severity == "error"]
    verdict = last.verdict if last.verdict and last.verdict != "compiled" else "error"
    return ShownAnswer(verdict, verdict, last.source, last.reason, errors[:1], steps)


class EpisodeTrack(Track):
    main_file = REPORT

    def recognises(self, result: Fields) -> bool:
        return result.get("kind") == "episodes"

    def standing(self, name: str, result: Fields) -> Standing:
        report = EpisodeReport.model_validate(result)
        return Standing(
            name,
            "episodes",
            {row.name: row.sha256 for row in report.results},
            {"policy": report.policy, "environment": report.environment},
            samples={row.name: Count.of_row(row) for row in report.results},
            ks=sorted(map(int, report.score.pass_at_k)),
            meanings={row.name: row.meaning_sha256 for row in report.results if row.meaning_sha256},
            no_verdict=report.summary["no_verdict"],
        )

    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        episodes, count = steps_of(files, task), row_of(result["results"], task, "name")["samples"]
        given = [_submission(episodes.get(number, [])) for number in range(1, count + 1)]
        return TaskAnswers(given, statement_of(files, task))

    def overview(self, result: Fields, files: Files) -> Overview:
        report = EpisodeReport.model_validate(result)
        failures = (
            (row.name, (one.reason or one.verdict) if one.verdict else "not-submitted")
            for row in report.results
            for one in row.episodes
            if one.verdict != "passed"
        )
        return Overview.of(failures, solved_by_checks=report.solved_by_checks)

    def verify(self, subject: ResultToVerify) -> None:
        check_episodes(subject)


TRACK = EpisodeTrack()
