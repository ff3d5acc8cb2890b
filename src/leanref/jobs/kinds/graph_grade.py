"""`graph-grade`: grades a run's answers to a catalog's graph tasks."""

from typing import Literal, Self

from pydantic import Field, model_validator

from leanref.files.sealing import seal
from leanref.files.tree import Objects, Sha256, Tree
from leanref.jobs.kind import Request, Result
from leanref.jobs.single import SingleItemKind, tree_objects
from leanref.results.reports import GraphReport
from leanref.results.stored import GRAPH_SCORE
from leanref.tracks.graph.report import grade_run, load_suite, self_test

_SUMMARY = (
    "track",
    "question_count",
    "submitted",
    "points",
    "max_points",
    "is_subset",
    "self_test",
    "legacy_graph_binding_used",
)


class GraphGradeRequest(Request):
    """Grades a run's answers to a catalog's graph tasks. Give the run's two files, or `self_test`."""

    kind: Literal["graph-grade"] = Field("graph-grade", description="Always `graph-grade`.")
    catalog: Sha256 = Field(description="The hash of the uploaded catalog that has the graph tasks.")
    run_metadata: Sha256 | None = Field(
        None, description="The hash of the uploaded file that says how the run was produced."
    )
    submissions: Sha256 | None = Field(
        None, description="The hash of the uploaded file of the run's responses."
    )
    self_test: bool = Field(False, description="Grade the catalog's own reference answers in place of a run.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any((given is None) != self.self_test for given in (self.run_metadata, self.submissions)):
            raise ValueError("give both run_metadata and submissions, or self_test alone")
        return self


class GraphGrade(SingleItemKind[GraphGradeRequest]):
    name = "graph-grade"
    request = GraphGradeRequest

    def build(self, request: GraphGradeRequest, objects: Objects) -> Result:
        suite = load_suite(Tree.load(request.catalog, objects))
        if request.run_metadata and request.submissions:
            report = grade_run(suite, objects.get(request.run_metadata), objects.get(request.submissions))
        else:
            report = self_test(suite)
        summary = {key: report["run_metadata"][key] for key in ("run_id", "model")}
        summary |= {key: report[key] for key in _SUMMARY}
        return Result(seal({GRAPH_SCORE: GraphReport(**report).as_bytes()}), GRAPH_SCORE, summary)

    def inputs(self, request: GraphGradeRequest, objects: Objects) -> set[str | None]:
        return {*tree_objects(request.catalog, objects), request.run_metadata, request.submissions}


KIND = GraphGrade()
