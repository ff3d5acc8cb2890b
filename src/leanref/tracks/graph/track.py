"""The `Track` for questions about a given graph of dependencies."""

import json
from collections import Counter
from typing import Any, Literal

from leanref.results.reports import GraphReport
from leanref.results.stored import GRAPH_SCORE
from leanref.results.subject import ResultToVerify
from leanref.scoring.standing import Standing
from leanref.tracks.graph import rows
from leanref.tracks.graph.rules import NECESSITY
from leanref.tracks.graph.verify import check_report, check_rows
from leanref.tracks.track import (
    Fields,
    Files,
    Overview,
    ShownAnswer,
    TaskAnswers,
    Track,
    as_text,
    by_points,
    row_of,
    run_policy,
)


def graph_verdict(result: Fields) -> tuple[str, Literal["good", "warn", "bad"]]:
    """A word or two that describe a graded answer, and the tone in which to show them."""
    if result["points"]:
        return "right", "good"
    if not result["valid_schema"]:
        return "malformed" if result["submitted"] else "missing", "warn"
    return "claims necessity" if result["structural_exact"] else "wrong nodes", "bad"


def _start_of(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:60]


def why_malformed(answer: Any) -> str:
    """Explains why the grader found an answer malformed."""
    wanted = {"nodes", NECESSITY}
    if not isinstance(answer, dict):
        return f"The answer should be an object with “nodes” and “{NECESSITY}”, not {_start_of(answer)}"
    if missing := sorted(wanted - answer.keys()):
        return f"The answer lacks “{'” and “'.join(missing)}”"
    if extra := sorted(answer.keys() - wanted):
        return f"The answer has a key that it may not have: “{extra[0][:60]}”"
    nodes = answer["nodes"]
    if not isinstance(nodes, list) or not all(isinstance(node, str) for node in nodes):
        return f"“nodes” should be a list of names, not {_start_of(nodes)}"
    if repeated := [node for node, times in Counter(nodes).items() if times > 1]:
        return f"“nodes” names {repeated[0][:120]} more than once"
    return f"“{NECESSITY}” should be true or false, not {_start_of(answer[NECESSITY])}"


class GraphTrack(Track):
    main_file = GRAPH_SCORE

    def recognises(self, result: Fields) -> bool:
        # The benchmark's own reports do not name their track.
        return result.get("track") == rows.TRACK or "frozen_graph_items" in result

    def standing(self, name: str, result: Fields) -> Standing:
        report = GraphReport.model_validate(result)
        return Standing(
            name,
            "graph",
            {row.id: report.question_bindings[row.id] for row in report.results},
            {"policy": run_policy(report.run_metadata, report.scorer_rules_version)},
            by_points(report.results),
            groups={
                row["id"]: {key: [row[key]] for key in ("family", "level")}
                for row in report.frozen_graph_items
            },
            is_self_test=report.self_test,
        )

    def answers(self, result: Fields, files: Files, task: str) -> TaskAnswers:
        report = GraphReport.model_validate(result)
        graded, reference = row_of(result["results"], task), row_of(report.frozen_graph_items, task)
        answer = row_of(report.raw_submissions, task).get("answer")
        notes = [] if graded["valid_schema"] else [why_malformed(answer)]
        given = (
            [ShownAnswer(*graph_verdict(graded), as_text(answer), None, notes)] if graded["submitted"] else []
        )
        return TaskAnswers(given, reference["question"], as_text(reference["answer"]))

    def overview(self, result: Fields, files: Files) -> Overview:
        return Overview.of(
            (row["id"], graph_verdict(row)[0]) for row in result["results"] if not row["points"]
        )

    def verify(self, subject: ResultToVerify) -> None:
        with subject.reading():
            check_rows(subject)
        if name := subject.main_file_of(GRAPH_SCORE, self.recognises):
            check_report(subject, name)


TRACK = GraphTrack()
