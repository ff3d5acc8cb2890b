"""The `Track` for answers in prose, which people mark against a rubric."""

import json

from leanref.results.reports import ProseReport
from leanref.results.stored import PACKET, PROSE_SCORE
from leanref.results.subject import ResultToVerify
from leanref.scoring.standing import Standing
from leanref.tracks.prose import packet
from leanref.tracks.prose.verify import check_frozen_run, check_report
from leanref.tracks.track import Fields, Files, ShownAnswer, TaskAnswers, Track, by_points, row_of, run_policy


class ProseTrack(Track):
    main_file = PROSE_SCORE

    def recognises(self, result: Fields) -> bool:
        """Also requires `results`, because a frozen run's packet has the same metadata."""
        metadata = result.get("run_metadata")
        return isinstance(metadata, dict) and metadata.get("track") == packet.TRACK and "results" in result

    def standing(self, name: str, result: Fields) -> Standing:
        report = ProseReport.model_validate(result)
        return Standing(
            name,
            "prose",
            {row.id: row.binding_sha256 for row in report.results},
            {"policy": run_policy(report.run_metadata, report.scorer_rules_version)},
            by_points(report.results),
            groups={row.id: {"family": [row.family], "level": [row.level]} for row in report.results},
        )

    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        row = next(row for row in ProseReport.model_validate(result).results if row.id == task)
        frozen = json.loads(files[PACKET])
        marks = [
            f"{'Met' if mark['score'] else 'Not met'}: {mark['criterion_text']}" for mark in row.criteria
        ]
        answer = ShownAnswer(
            f"{row.points} / {row.max_points}",
            "good" if row.points == row.max_points else "warn" if row.points else "bad",
            row_of(frozen["responses"], task).get("response", ""),
            notes=marks,
        )
        return TaskAnswers([answer] * row.nonempty, row_of(frozen["reference_cores"], task)["question"])

    def verify(self, subject: ResultToVerify) -> None:
        with subject.reading():
            check_frozen_run(subject)
        if name := subject.main_file_of(PROSE_SCORE, self.recognises):
            check_report(subject, name)


TRACK = ProseTrack()
