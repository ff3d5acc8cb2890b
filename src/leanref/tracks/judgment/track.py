"""The `Track` for editorial decisions, which are graded against a record of real ones."""

from collections import defaultdict
from typing import Literal

from leanref.results.reports import JudgmentReport
from leanref.results.stored import JUDGMENT_SCORE
from leanref.results.subject import ResultToVerify
from leanref.scoring.intervals import Tally
from leanref.scoring.standing import Metric, Standing
from leanref.tracks.judgment import scorer
from leanref.tracks.judgment.interval import tally
from leanref.tracks.judgment.verify import check_report
from leanref.tracks.track import (
    Fields,
    Files,
    Overview,
    ShownAnswer,
    TaskAnswers,
    Track,
    as_text,
    row_of,
    run_policy,
)


def judgment_verdict(row: Fields) -> tuple[str, Literal["good", "warn", "bad"]]:
    """A word or two that describe a graded answer, and the tone in which to show them."""
    if not row["valid"]:
        return "malformed" if row["submitted"] else "missing", "warn"
    return (
        ("right", "good")
        if row["score"] == 1
        else ("partly right", "warn")
        if row["score"]
        else ("wrong", "bad")
    )


class JudgmentTrack(Track):
    main_file = JUDGMENT_SCORE

    def recognises(self, result: Fields) -> bool:
        """Also requires `results`, because an export's `reference.json` names the same track."""
        return result.get("track") == "judgment" and "results" in result

    def standing(self, name: str, result: Fields) -> Standing:
        report, tallies = JudgmentReport.model_validate(result), defaultdict[str, dict[str, Tally]](dict)
        for row in report.results:
            marks = scorer.marks({"family": row.family, "answer": row.gold}, row.answer)
            tallies[f"{row.family} {row.tier} balanced accuracy"][row.id] = tally(
                marks, scorer.CHOICES[row.family]
            )
        right = {row.id for row in report.results if row.score == 1}
        return Standing(
            name,
            "judgment",
            {row.id: row.binding_sha256 for row in report.results},
            {"policy": run_policy(report.run_metadata, report.scorer_rules_version)},
            {metric: Metric(found, right & found.keys()) for metric, found in sorted(tallies.items())},
        )

    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        report = JudgmentReport.model_validate(result)
        row = next(row for row in report.results if row.id == task)
        text = as_text(row_of(report.raw_submissions, task).get("answer"))
        return TaskAnswers(
            [ShownAnswer(*judgment_verdict(vars(row)), text)] * row.submitted, None, as_text(row.gold)
        )

    def overview(self, result: Fields, files: Files) -> Overview:
        return Overview.of(
            (row["id"], judgment_verdict(row)[0]) for row in result["results"] if row["score"] != 1
        )

    def verify(self, subject: ResultToVerify) -> None:
        if name := subject.main_file_of(JUDGMENT_SCORE, self.recognises):
            check_report(subject, name)


TRACK = JudgmentTrack()
