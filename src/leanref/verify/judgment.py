"""A judgment export, whose files follow from its prompts and gold, and the report on a run."""

import json
from collections.abc import Mapping
from typing import Any

from leanref.errors import InputError, Problem
from leanref.export.judgment import export_files
from leanref.files.hashing import jsonl, pretty
from leanref.files.sealing import MANIFEST
from leanref.tracks.judgment import scorer
from leanref.tracks.judgment.prompt import PromptRow
from leanref.tracks.judgment.reference import REFERENCE, Gold, Reference, read_reference
from leanref.tracks.judgment.report import REPORT, build_report, run_rules
from leanref.tracks.judgment.tasks import Task, TaskSet
from leanref.tracks.run import read_run
from leanref.verify.harbor import harbor_image, harbor_scripts
from leanref.verify.parts import pick, without
from leanref.verify.subject import Subject, counted

Fields = Mapping[str, Any]

# These come from parts of the record that the export does not hold.
_NOT_DERIVED = ("agreement-full.jsonl", "dropped.jsonl")
_BASIS = "the export's prompts and gold"


def _task(subject: Subject, gold: Gold) -> Task:
    name = f"tasks/{gold.id}/prompt.json"
    subject.require(name)
    prompt = subject.document(name).parse(PromptRow)
    if prompt.digest() != gold.prompt_sha256:
        raise InputError(Problem(f"does not match its prompt_sha256 in {REFERENCE}; it was changed", name))
    notes = {path: f"tasks/{gold.id}/vault/{path}" for path in prompt.vault}
    subject.require(*notes.values())
    return Task(prompt, {path: subject.files[name] for path, name in notes.items()}, gold)


def check_export(subject: Subject) -> None:
    if REFERENCE not in subject.files or MANIFEST not in subject.files or subject.problems:
        return
    reference, subject.main = read_reference(subject.files[REFERENCE], REFERENCE), MANIFEST
    tasks = [_task(subject, gold) for gold in reference.tasks]
    # Building also compares each note with its hash in the prompt.
    built = export_files(
        TaskSet(tasks, reference, [], []), harbor_image(subject), harbor_scripts(subject, scorer)
    )
    subject.rebuilt(without(built, MANIFEST, *_NOT_DERIVED), _BASIS)
    extra = sorted(name for name in subject.files.keys() - built if name.startswith(("tasks/", "harbor/")))
    subject.problems += (Problem(f"does not follow from {_BASIS}; it was added", name) for name in extra)
    subject.follows(MANIFEST, without(json.loads(built[MANIFEST]), "files"), REFERENCE)
    subject.record(
        f"the bindings and files of {counted(len(tasks), 'judgment task')}, by building them again"
    )


def _reference_in(report: Fields) -> Reference:
    """As much of its export as a report repeats: all that the scores depend on, but for each task's rule."""
    quoted = {row["id"]: row["prompt_sha256"] for row in report["raw_submissions"]}
    unknown: Fields = {"candidate_ids": {}, "promoted_notes": [], "rule": None}
    tasks = [
        pick(row, "id", "family", "tier", "capture", "binding_sha256")
        | {"answer": row["gold"], "prompt_sha256": quoted.get(row["id"], "0" * 64), **unknown}
        for row in report["results"]
    ]
    record = {**report["record"], "schema_version": 1}
    fields = pick(report, "schema_version", "track", "support_labelled_by")
    return Reference.model_validate(
        {**fields, **pick(report["export"], "seed", "counts"), "record": record, "tasks": tasks}
    )


def _graded_again(report: Fields, reference: Reference) -> dict[str, Any]:
    run = read_run(pretty(report["run_metadata"]), jsonl(report["raw_submissions"]), run_rules(reference))
    return build_report(reference, run)


def check_report(subject: Subject) -> None:
    name = subject.named(REPORT)
    if not name or not (name == REPORT or "disagreement" in subject.fields(name)):
        return
    subject.main, report = name, subject.fields(name)
    if reference := subject.source(Reference):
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
