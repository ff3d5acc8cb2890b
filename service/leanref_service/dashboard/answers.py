"""What a run answered to one task, on any track. Only for those who may see all of the run's result."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from leanref.files.tree import Tree
from leanref.jobs.kinds.grade_dataset import SAMPLES
from leanref.jobs.stored import load_result
from leanref.jobs.view import view
from leanref.store import Store
from leanref.store.records import JobRecord
from leanref.tracks.prose.packet import PACKET, RESPONSES
from leanref.workflows.evaluation.ledger import first_error
from leanref_service.dashboard.formats import graph_verdict, why_malformed
from leanref_service.dashboard.items import UNANSWERED, shown_as

_LONGEST = 20_000

Report = Mapping[str, Any]


@dataclass(frozen=True)
class Answer:
    verdict: str
    tone: str
    text: str = ""
    reason: str | None = None
    # Lean's first error, or the marks.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Answers:
    given: Sequence[Answer]
    task: str | None = None
    expected: str | None = None


def _rows(data: bytes) -> list[dict[str, Any]]:
    return list(map(json.loads, data.splitlines()))


def _find(rows: Sequence[Report], task: str, key: str = "id") -> Report:
    return next((row for row in rows if row[key] == task), {})


def _as_text(answer: Any) -> str:
    return json.dumps(answer, indent=2, ensure_ascii=False)


def _proof(item: Report, text: str | None) -> Answer:
    if (verdict := shown_as(item)) == UNANSWERED:
        return Answer(verdict, verdict)
    error = None if verdict == "passed" else first_error(item)
    cut = (
        text if not text or len(text) <= _LONGEST else f"{text[:_LONGEST]}\n… (the job’s files have the rest)"
    )
    return Answer(verdict, verdict, cut or "", item["reason"], [error] if error else [])


def _on_dataset(report: Report, files: Mapping[str, bytes], task: str) -> Answers:
    row, items = _find(_rows(files[SAMPLES]), task, "name"), {item["id"]: item for item in report["items"]}
    given = [_proof(items[f"{task}#{number}"], text) for number, text in enumerate(row["completions"], 1)]
    return Answers(given, row["statement"])


def _on_catalog(report: Report, files: Mapping[str, bytes], task: str) -> Answers:
    texts = {row["attempt"]: row["response"] for row in _rows(files[RESPONSES]) if row["id"] == task}
    items = sorted(
        (item for item in report["items"] if item["core_id"] == task), key=lambda item: item["attempt"]
    )
    return Answers([_proof(item, texts.get(item["attempt"])) for item in items])


def _graph(report: Report, task: str) -> Answers:
    result, reference = _find(report["results"], task), _find(report["frozen_graph_items"], task)
    answer = _find(report["raw_submissions"], task).get("answer")
    notes = [] if result["valid_schema"] else [why_malformed(answer)]
    given = [Answer(*graph_verdict(result), _as_text(answer), None, notes)] if result["submitted"] else []
    return Answers(given, reference["question"], _as_text(reference["answer"]))


def _judgment(report: Report, task: str) -> Answers:
    row = _find(report["results"], task)
    verdict = (
        ("right", "good")
        if row["score"] == 1
        else ("wrong", "bad")
        if row["valid"]
        else ("malformed", "warn")
    )
    answer = _find(report["raw_submissions"], task).get("answer")
    return Answers(
        [Answer(*verdict, _as_text(answer))] if row["submitted"] else [], None, _as_text(row["gold"])
    )


def _prose(report: Report, packet: Report, task: str) -> Answers:
    row = _find(report["results"], task)
    marks = [f"{'Met' if mark['score'] else 'Not met'}: {mark['criterion_text']}" for mark in row["criteria"]]
    tone = "good" if row["points"] == row["max_points"] else "warn" if row["points"] else "bad"
    text = _find(packet["responses"], task).get("response", "")
    given = (
        [Answer(f"{row['points']} / {row['max_points']}", tone, text, None, marks)] if row["nonempty"] else []
    )
    return Answers(given, _find(packet["reference_cores"], task)["question"])


def answers_to(store: Store, job: JobRecord, task: str) -> Answers:
    """`task` is one of the run's."""
    result = load_result(job, store.objects)
    shown = view(result)
    match job.kind:
        case "grade-dataset":
            return _on_dataset(shown, result.files, task)
        case "grade-lean":
            return _on_catalog(shown, result.files, task)
        case "graph-grade":
            return _graph(shown["report"], task)
        case "judgment-grade":
            return _judgment(shown["report"], task)
    frozen = Tree.load(json.loads(store.objects.get(job.request_sha256))["packet"], store.objects)
    return _prose(shown["report"], json.loads(frozen[PACKET]), task)
