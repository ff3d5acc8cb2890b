"""`judgment-grade`: grades a run's answers to the tasks of a judgment export."""

from typing import Literal

from pydantic import Field

from leanref.files.tree import Objects, Sha256
from leanref.jobs.kind import Request, Result
from leanref.jobs.single import SingleItemKind
from leanref.results.reports import JudgmentReport
from leanref.results.stored import JUDGMENT_SCORE
from leanref.tracks.judgment.reference import read_reference
from leanref.tracks.judgment.report import build_report, run_rules, summarise
from leanref.tracks.run import read_run


class JudgmentGradeRequest(Request):
    """Grades a run's answers to the tasks of a judgment export, against the export's reference answers."""

    kind: Literal["judgment-grade"] = Field("judgment-grade", description="Always `judgment-grade`.")
    reference: Sha256 = Field(description="The hash of the export's uploaded reference.json.")
    submissions: Sha256 = Field(description="The hash of the uploaded file of the run's responses.")
    run_metadata: Sha256 = Field(
        description="The hash of the uploaded file that says how the run was produced."
    )


class JudgmentGrade(SingleItemKind[JudgmentGradeRequest]):
    name = "judgment-grade"
    request = JudgmentGradeRequest

    def inputs(self, request: JudgmentGradeRequest, objects: Objects) -> set[str | None]:
        return {request.reference, request.submissions, request.run_metadata}

    def build(self, request: JudgmentGradeRequest, objects: Objects) -> Result:
        reference = read_reference(objects.get(request.reference), "reference")
        rules = run_rules(reference)
        run = read_run(objects.get(request.run_metadata), objects.get(request.submissions), rules)
        report = build_report(reference, run)
        return Result(
            {JUDGMENT_SCORE: JudgmentReport(**report).as_bytes()}, JUDGMENT_SCORE, summarise(report)
        )


KIND = JudgmentGrade()
