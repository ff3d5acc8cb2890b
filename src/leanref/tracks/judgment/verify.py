"""Verifies the report on a run of the judgment track, by grading its answers again."""

from collections.abc import Mapping
from typing import Any

from leanref.files.hashing import jsonl, pretty
from leanref.results.parts import pick, without
from leanref.results.subject import ResultToVerify
from leanref.tracks.judgment.reference import JudgmentReference
from leanref.tracks.judgment.report import build_report, run_rules
from leanref.tracks.run import read_run

Fields = Mapping[str, Any]


def _reference_in(report: Fields) -> JudgmentReference:
    """Rebuilds the export's reference from what a report repeats of it.

    That is everything that the scores depend on, except each task's `rule`.
    """
    quoted = {row["id"]: row["prompt_sha256"] for row in report["raw_submissions"]}
    unknown: Fields = {"candidate_ids": {}, "promoted_notes": [], "rule": None}
    tasks = [
        pick(row, "id", "family", "tier", "capture", "binding_sha256")
        | {"answer": row["gold"], "prompt_sha256": quoted.get(row["id"], "0" * 64), **unknown}
        for row in report["results"]
    ]
    record = {**report["record"], "schema_version": 1}
    fields = pick(report, "schema_version", "track", "support_labelled_by")
    return JudgmentReference.model_validate(
        {**fields, **pick(report["export"], "seed", "counts"), "record": record, "tasks": tasks}
    )


def _graded_again(report: Fields, reference: JudgmentReference) -> dict[str, Any]:
    run = read_run(pretty(report["run_metadata"]), jsonl(report["raw_submissions"]), run_rules(reference))
    return build_report(reference, run)


def check_report(subject: ResultToVerify, name: str) -> None:
    report = subject.fields(name)
    if reference := subject.source(JudgmentReference):
        again = _graded_again(report, reference)
        expected = without(again, "run_metadata", "raw_submissions", "limits", "scorer_sha256_lf")
        subject.follows(name, expected, "its answers and the export")
        subject.record(f"the scores in {name}, by grading its answers again against the export")
        return
    again = _graded_again(report, _reference_in(report))
    expected = {
        **pick(again, "schema_version", "track", "families", "execution_policy_verified"),
        "disagreement": {
            tier: without(one, "judge_overturned") for tier, one in again["disagreement"].items()
        },
        "results": [pick(row, "submitted", "valid", "answer", "score") for row in again["results"]],
    }
    subject.follows(name, expected, "its answers and their gold")
    subject.record(f"the scores in {name}, by grading its answers again")
    subject.gaps.append("the gold against its export; give --catalog")
