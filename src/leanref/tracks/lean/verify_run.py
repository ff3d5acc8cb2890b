"""Verifies a run of Lean answers: its items against its responses, and its score against its items."""

from collections.abc import Mapping, Sequence
from typing import Any

from leanref.catalog.model import Catalog
from leanref.catalog.open_problems import open_problems
from leanref.catalog.wording import phrase
from leanref.common import some_of
from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty, sha256
from leanref.results.parts import pick, without
from leanref.results.stored import RESULT
from leanref.results.subject import ResultToVerify, counted
from leanref.syntax.responses import readings
from leanref.tracks.lean.inputs import TaskHashes
from leanref.tracks.lean.score import answers_by_item, labels_of, score_run, summary_of
from leanref.tracks.prose.packet import METADATA, RESPONSES

GRADED = "graded.jsonl"

Row = Mapping[str, Any]


def is_run(subject: ResultToVerify) -> bool:
    result = subject.fields(RESULT)
    has_parts = bool(
        result.keys() & {"score", "run_metadata"} or subject.files.keys() & {RESPONSES, METADATA}
    )
    return result.get("kind") == "grade-lean" and has_parts


def _selected(result: Row) -> list[str]:
    """The ids of the run's tasks.

    If its metadata names none, it is on all admitted tasks, as its score lists.
    """
    named = result["run_metadata"].get("task_ids")
    return list(named or dict.fromkeys(row["id"] for row in result["score"]["results"]))


def _answers(result: Row, responses: Sequence[Row]) -> dict[str, Row]:
    """The responses by item id, in the items' order. A task with no answer has an item too."""
    selected, samples = _selected(result), result["run_metadata"].get("samples") or 1
    if wrong := [row for row in responses if row["attempt"] not in range(1, samples + 1)]:
        raise InputError(
            Problem(f"has an attempt at {wrong[0]['id']} that the run does not allow", RESPONSES)
        )
    given = {(row["id"], row["attempt"]) for row in responses}
    if len(given) < len(responses) or not {task for task, _ in given} <= set(selected):
        raise InputError(Problem("answers a task twice, or one that the run does not select", RESPONSES))
    return answers_by_item(selected, samples, responses)


def _item(name: str, row: Row, recorded: Row) -> Row:
    item = {"id": name, "core_id": row["id"], "attempt": row["attempt"]}
    if row["response"] is None:
        return {
            **item,
            "input_sha256": None,
            "verdict": "error" if recorded.get("verdict") == "error" else "failed",
        }
    return {**item, "input_sha256": sha256(row["response"]), "binding_sha256": row["binding_sha256"]}


def _check_inputs(subject: ResultToVerify, answers: Mapping[str, Row]) -> None:
    result = subject.fields(RESULT)
    subject.rebuilt({METADATA: pretty(result["run_metadata"])}, f"run_metadata in {RESULT}")
    items = {item["id"]: item for item in result["items"]}
    expected = {
        "run_metadata": result["run_metadata"],
        "submissions_sha256": subject.hashes[RESPONSES],
        "items": [_item(name, row, items.get(name, {})) for name, row in answers.items()],
    }
    subject.follows(RESULT, expected, RESPONSES)
    subject.covers_whole(RESPONSES)
    if "graded_sha256" in result:  # Release 0.1.0 did not keep the graded texts.
        subject.require(GRADED)
        subject.follows(RESULT, {"graded_sha256": subject.hashes[GRADED]}, GRADED)
    subject.record(f"that {RESPONSES} and {METADATA} are the ones that were graded")


def _check_score(subject: ResultToVerify, answers: Mapping[str, Row]) -> None:
    result = subject.fields(RESULT)
    metadata, recorded = result["run_metadata"], result["score"]
    labels = {row["id"]: pick(row, "family", "level") for row in recorded["results"]}
    labels = {name: labels[name] for name in _selected(result)}
    score = score_run(labels, answers, result["items"], metadata.get("samples") or 1, recorded["is_subset"])
    # Only a catalog can confirm a task's family and level, and whether the run is on a subset.
    expected = without(score.as_json(), "limits", "is_subset")
    expected["results"] = [without(row, "family", "level") for row in expected["results"]]
    subject.follows(RESULT, {"score": expected, "summary": summary_of(metadata, score)}, "the items")
    subject.record(f"the score, {score.points} of {score.max_points}, from the items' verdicts")


def _check_graded_texts(subject: ResultToVerify, catalog: Catalog, answers: Mapping[str, Row]) -> None:
    def is_a_reading(row: Row) -> bool:
        answer = answers[row["id"]]
        task = catalog.cores[answer["id"]].row["lean_task"]
        return row["source"] in readings(task, answer["response"] or "", phrase(catalog.wording, "lean.slot"))

    # Releases differ in how they read a response, so a text that does not match is only left unchecked.
    rows = subject.document(GRADED).value
    subject.covers(GRADED, [pick(row, "id", "source") if is_a_reading(row) else {} for row in rows])


def _check_meanings(subject: ResultToVerify, catalog: Catalog) -> None:
    """Checks that the run's tasks still mean what the catalog's do.

    An export records its tasks' meanings. For a source catalog, only the hashes of the text can be compared.
    """
    items, hashes, unproved = subject.fields(RESULT)["items"], TaskHashes(catalog), open_problems(catalog)
    if not any("imports_sha256" in item for item in items) or (catalog.is_export and not catalog.meanings):
        subject.gaps.append(
            "whether what the tasks import has changed, which earlier releases did not record"
        )
        return
    expected, changed = [], dict[str, None]()
    for item in items:
        task, now = item["core_id"], hashes.of(item["core_id"])
        basis = pick(now, "imports_sha256")
        if task in catalog.meanings and "meaning_sha256" in item:
            basis = {"meaning_sha256": catalog.meanings[task].meaning_sha256}
        if not basis.items() <= item.items():
            changed[task], basis = None, {}
        is_open = {"open_problem": task in unproved} if task in unproved or "open_problem" in item else {}
        expected.append(pick(now, "target_sha256") | basis | is_open)
    subject.follows(RESULT, {"items": expected}, "the catalog")
    if changed:
        differs = "mean something else" if catalog.meanings else "import other text, or have other pins"
        cause = f"is a run on tasks that {differs} in this catalog: {some_of(list(changed))}"
        subject.problems.append(Problem(f"{cause}; `leanref regrade` carries it over", RESULT))


def _check_against(subject: ResultToVerify, catalog: Catalog, answers: Mapping[str, Row]) -> None:
    cores = {name: core.row for name, core in catalog.cores.items() if core.lean_enabled}
    selected = _selected(subject.fields(RESULT))
    if unknown := [name for name in selected if name not in cores]:
        raise InputError(
            Problem(f"is a run on {name}, a Lean task that the catalog lacks", RESULT) for name in unknown
        )
    labels = [labels_of(cores[name]) for name in selected]
    expected = {
        "catalog": {"name": catalog.name, "version": catalog.version, "split": catalog.split},
        "items": [{"binding_sha256": cores[row["id"]].get("binding_sha256")} for row in answers.values()],
        "score": {"is_subset": len(selected) < len(cores), "results": labels},
    }
    subject.follows(RESULT, expected, "the catalog")
    if not subject.problems:
        _check_meanings(subject, catalog)
    if GRADED in subject.files and not subject.problems:
        _check_graded_texts(subject, catalog, answers)
    subject.record(f"the run's {counted(len(selected), 'task')} against the catalog")


def check_run(subject: ResultToVerify) -> None:
    if not is_run(subject):
        return
    subject.require(RESPONSES, METADATA)
    if subject.fields(RESULT)["submissions_sha256"] != subject.hashes[RESPONSES]:
        cause = f"does not match submissions_sha256 in {RESULT}: these are not the responses that were graded"
        raise InputError(Problem(cause, RESPONSES))
    answers = _answers(subject.fields(RESULT), subject.document(RESPONSES).value)
    _check_inputs(subject, answers)
    _check_score(subject, answers)
    if catalog := subject.source(Catalog):
        _check_against(subject, catalog, answers)
