"""`graph-grade`: a run's answers against a catalog's graph tasks."""

from typing import Literal, Self

from pydantic import model_validator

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
    kind: Literal["graph-grade"] = "graph-grade"
    catalog: Sha256
    run_metadata: Sha256 | None = None
    submissions: Sha256 | None = None
    # Grades the reference answers in place of a run.
    self_test: bool = False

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
