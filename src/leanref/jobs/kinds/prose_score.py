"""`prose-score`: scores a frozen run from one grader's worksheet, or from two and their resolution."""

from typing import Literal, Self

from pydantic import Field, model_validator

from leanref.files.tree import Objects, Sha256, Tree
from leanref.jobs.kind import Request, Result
from leanref.jobs.single import SingleItemKind, tree_objects
from leanref.results.reports import ProseReport
from leanref.results.stored import PROSE_SCORE
from leanref.tracks.prose.frozen import load_frozen
from leanref.tracks.prose.report import panel_report, score_report


class ProseScoreRequest(Request):
    """Scores a frozen run of prose answers from one grader's worksheet, or from a panel of two graders.

    It needs the scope `grade`.
    """

    kind: Literal["prose-score"] = Field("prose-score", description="Always `prose-score`.")
    packet: Sha256 = Field(
        description="The hash of an uploaded JSON object whose `files` maps the name of each of the "
        "frozen run's files to its hash."
    )
    adjudication: Sha256 = Field(description="The hash of a grader's uploaded, filled-in worksheet.")
    second_adjudication: Sha256 | None = Field(
        None, description="For a panel, the hash of the second grader's worksheet."
    )
    resolution: Sha256 | None = Field(
        None, description="For a panel, the hash of the file that settles where the two graders disagree."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.resolution and not self.second_adjudication:
            raise ValueError("a resolution needs a second_adjudication")
        return self


class ProseScore(SingleItemKind[ProseScoreRequest]):
    name = "prose-score"
    request = ProseScoreRequest

    def scope(self, request: ProseScoreRequest) -> Literal["grade"]:
        return "grade"

    def build(self, request: ProseScoreRequest, objects: Objects) -> Result:
        run = load_frozen(Tree.load(request.packet, objects))
        first = objects.get(request.adjudication)
        if request.second_adjudication:
            resolution = objects.get(request.resolution) if request.resolution else None
            report = panel_report(run, first, objects.get(request.second_adjudication), resolution)
        else:
            report = score_report(run, first)
        summary = {
            **{key: run.metadata[key] for key in ("run_id", "model", "track", "retrieval_profile")},
            **{
                key: report[key]
                for key in ("selected_cores", "missing_or_empty_count", "points", "max_points")
            },
            "graders": 2 if request.second_adjudication else 1,
        }
        return Result({PROSE_SCORE: ProseReport(**report).as_bytes()}, PROSE_SCORE, summary)

    def inputs(self, request: ProseScoreRequest, objects: Objects) -> set[str | None]:
        sheets = (request.adjudication, request.second_adjudication, request.resolution)
        return {*tree_objects(request.packet, objects), *sheets}


KIND = ProseScore()
