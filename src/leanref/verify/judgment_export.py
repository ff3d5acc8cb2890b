"""Verifies a judgment export, by building its files again from its prompts and gold."""

import json

from leanref.errors import InputError, Problem
from leanref.export.judgment import export_files
from leanref.files.sealing import MANIFEST
from leanref.results.parts import without
from leanref.results.subject import ResultToVerify, counted
from leanref.tracks.judgment import scorer
from leanref.tracks.judgment.prompt import PromptRow
from leanref.tracks.judgment.reference import REFERENCE, Gold, read_reference
from leanref.tracks.judgment.tasks import JudgmentTask, TaskSet
from leanref.verify.harbor import harbor_image, harbor_scripts

# These files cannot be built again, since they come from parts of the record that the export lacks.
_NOT_DERIVED = ("agreement-full.jsonl", "dropped.jsonl")
_BASIS = "the export's prompts and gold"


def _task(subject: ResultToVerify, gold: Gold) -> JudgmentTask:
    name = f"tasks/{gold.id}/prompt.json"
    subject.require(name)
    prompt = subject.document(name).parse(PromptRow)
    if prompt.digest() != gold.prompt_sha256:
        raise InputError(Problem(f"does not match its prompt_sha256 in {REFERENCE}; it was changed", name))
    notes = {path: f"tasks/{gold.id}/vault/{path}" for path in prompt.vault}
    subject.require(*notes.values())
    return JudgmentTask(prompt, {path: subject.files[name] for path, name in notes.items()}, gold)


def check_export(subject: ResultToVerify) -> None:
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
