"""A score report carries enough to work out its own figures again."""

from collections.abc import Callable, Mapping
from typing import Any

from leanref.errors import Problem
from leanref.files.hashing import jsonl
from leanref.graph import rules
from leanref.graph.rows import read_references
from leanref.runs.scores import breakdown, totals
from leanref.verify.subject import Subject

Report = Mapping[str, Any]


def _differences(subject: Subject, name: str, recompute: Callable[[Report], Report]) -> list[Problem]:
    report = subject.fields(name)
    try:
        expected = recompute(report)
    except (LookupError, TypeError, AttributeError, ZeroDivisionError) as error:
        return [Problem(f"lacks a field, or has one of the wrong type: {error}", name)]
    differing = (key for key, value in expected.items() if report.get(key) != value)
    return [Problem(f"{key} does not follow from the rest of the report", name) for key in differing]


def graph_score_problems(subject: Subject, name: str) -> list[Problem]:
    def recompute(report: Report) -> Report:
        read_references(jsonl(report["frozen_graph_items"]), f"{name}, frozen_graph_items")
        rows = {row["id"]: row for row in report["frozen_graph_items"]}
        results = rules.results(rows, report["raw_submissions"])
        return {
            "results": results,
            "points": sum(result["points"] for result in results),
            "max_points": len(rows),
            "question_count": len(rows),
            "question_bindings": {id: row["binding_sha256"] for id, row in rows.items()},
        }

    return _differences(subject, name, recompute)


def prose_score_problems(subject: Subject, name: str) -> list[Problem]:
    def recompute(report: Report) -> Report:
        rows = [
            {**row, "points": sum(mark["score"] for mark in row["criteria"])} for row in report["results"]
        ]
        scope = {"scope": report["breakdown"]["scope"]}
        return {"results": rows, **totals(rows), "breakdown": breakdown(rows) | scope}

    return _differences(subject, name, recompute)
