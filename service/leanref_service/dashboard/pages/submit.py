"""Submitting a job by uploading its files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from fastapi import APIRouter, Response
from starlette.datastructures import FormData, UploadFile

from leanref.errors import InputError, LeanrefError, Problem
from leanref.files.hashing import json_line
from leanref.files.reading import decode_lean, read_json
from leanref.files.tree import Tree
from leanref.jobs.bodies import read_body
from leanref.store.tokens import Scope
from leanref_service.catalogs import add_catalog
from leanref_service.dashboard.rendering import see
from leanref_service.dashboard.visit import Form, Visit, Visitor, texts
from leanref_service.problems import Refusal, status_of

router = APIRouter(prefix="/submit")


@dataclass(frozen=True)
class Upload:
    """A field of a request that a form fills with files."""

    field: str
    label: str
    hint: str
    # How the request holds them: one hash, one text, hashes by name, or Lean sources by id.
    # `typed` is no file, but a line of text.
    form: Literal["hash", "text", "hashes", "sources", "typed"] = "hash"
    required: bool = True


@dataclass(frozen=True)
class Choice:
    title: str
    kind: str
    about: str
    uploads: tuple[Upload, ...] = ()
    catalog: bool = True
    scope: Scope = Scope.SUBMIT


_RUN = (
    Upload("submissions", "Responses", "JSON Lines, one row for each answer."),
    Upload("run_metadata", "Run metadata", "JSON: the run’s id, the model, and how it was prompted."),
)
_PROSE = (
    *_RUN,
    Upload("attachments", "Attachments", "Transcripts and provider receipts.", "hashes", False),
    Upload("plan", "Plan", "The plan.json made before the run.", "hash", False),
    Upload("plan_sha256", "The plan’s hash", "As it was kept when the plan was made.", "typed", False),
)
_REFERENCE = Upload("reference", "Reference", "The reference.json of a judgment export.")
_FILES = Upload("files", "Lean files", "Each is checked on its own.", "sources")
_PROOF = (
    Upload("target", "Target", "A Lean file with sorry in each hole.", "text"),
    Upload("solution", "Solution", "A Lean file that fills them.", "text"),
)
_CHOICES = {
    "prose": Choice("Prose run", "prose-freeze", "Freezes a run for human grading.", _PROSE),
    "graph": Choice("Graph run", "graph-grade", "Grades answers to a catalog’s graph tasks.", _RUN),
    "lean": Choice("Lean run", "grade-lean", "Grades a model’s proofs of a catalog’s tasks.", _RUN),
    "judgment": Choice(
        "Judgment run", "judgment-grade", "Scores editorial rulings.", (_REFERENCE, *_RUN), False
    ),
    "proof": Choice("One proof", "grade-lean", "Grades an untrusted proof against a target.", _PROOF, False),
    "catalog": Choice("Catalog", "check-lean", "Checks a catalog’s Lean references.", scope=Scope.UPLOAD),
    "files": Choice(
        "Lean files", "check-lean", "Compiles and audits files you trust.", (_FILES,), False, Scope.UPLOAD
    ),
}


def _choices(visit: Visit) -> dict[str, Choice]:
    visit.principal.require(Scope.SUBMIT)
    return {name: choice for name, choice in _CHOICES.items() if visit.has(choice.scope)}


def _chosen(visit: Visit) -> Choice:
    if choice := _choices(visit).get(visit.query("what") or "prose"):
        return choice
    raise Refusal(404, "this token can submit nothing of that name")


def _catalog_name(visit: Visit, digest: str) -> str:
    """Only its name and version, which hold no gold answer."""
    try:
        tree = Tree.load(digest, visit.store.objects)
        path = next(
            path for name in ("cores.json", "manifest.json") if (path := tree.in_folder(name)) in tree
        )
        about = read_json(tree[path], path).value
        return f"{about['name']} {about['version']}"[:80]
    except (InputError, StopIteration, KeyError, TypeError):
        return ""


def _page(visit: Visit, fields: Mapping[str, str], error: LeanrefError | None = None) -> Response:
    choice = _chosen(visit)
    stored = visit.store.objects.catalogs(20) if choice.catalog else []
    return visit.render(
        "submit.html",
        status_of(error) if error else 200,
        choices=_choices(visit),
        choice=choice,
        catalogs=[(digest, name, time) for digest, time in stored if (name := _catalog_name(visit, digest))],
        fields=fields,
        problems=error.problems if isinstance(error, InputError) else [error] if error else [],
    )


@router.get("")
def show_form(visit: Visitor) -> Response:
    return _page(visit, {})


def _files(form: FormData, field: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for upload in form.getlist(field):
        if isinstance(upload, UploadFile) and upload.filename:
            if upload.filename in files:
                raise InputError(Problem("was chosen twice", upload.filename))
            files[upload.filename] = upload.file.read()
    return files


def _value(visit: Visit, upload: Upload, files: Mapping[str, bytes]) -> Any:
    if upload.form in ("text", "sources"):
        sources = [{"id": name, "source": decode_lean(data, name)} for name, data in files.items()]
        return sources if upload.form == "sources" else sources[0]["source"]
    digests = visit.service.upload(list(files.values()), visit.principal)
    return dict(zip(files, digests, strict=True)) if upload.form == "hashes" else digests[0]


def _catalog(visit: Visit, form: FormData) -> str:
    for archive in _files(form, "archive").values():
        return add_catalog(visit.service, archive, visit.principal)
    if digest := texts(form).get("catalog"):
        return digest
    raise InputError("choose a catalog")


def _labels(text: str) -> dict[str, str]:
    pairs = [word.partition("=") for word in text.split()]
    if wrong := [key for key, sign, _ in pairs if not sign]:
        raise InputError(f"the label {wrong[0]!r} should be written key=value")
    return {key: value for key, _, value in pairs}


@router.post("")
def submit(visit: Visitor, form: Form) -> Response:
    choice, fields = _chosen(visit), texts(form)
    # A job calls its inputs by their fields. The user knows them by their files' names.
    names: dict[str | None, str] = {}
    try:
        body: dict[str, Any] = {"kind": choice.kind, "labels": _labels(fields.get("labels", ""))}
        if choice.catalog:
            body["catalog"] = _catalog(visit, form)
        for upload in choice.uploads:
            if files := _files(form, upload.field):
                body[upload.field], names[upload.field] = _value(visit, upload, files), next(iter(files))
            elif upload.form == "typed" and (typed := fields.get(upload.field, "").strip()):
                body[upload.field] = typed
            elif upload.required:
                raise InputError(f"choose a file for “{upload.label}”")
        job = visit.service.submit(*read_body(read_json(json_line(body), "form")), visit.principal)
    except LeanrefError as error:
        if isinstance(error, InputError):
            error.problems = [
                Problem(one.message)
                if one.file == "form"
                else replace(one, file=names.get(one.file, one.file))
                for one in error.problems
            ]
        return _page(visit, fields, error)
    return see(f"/ui/jobs/{job.id}")
