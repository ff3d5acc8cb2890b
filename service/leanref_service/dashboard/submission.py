"""Turns a filled Submit form into a job, or into errors that use the form's own labels."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from leanref.errors import InputError, LeanrefError, Problem
from leanref.files.hashing import SHA256_PATTERN, json_line, sha256
from leanref.files.reading import decode_lean
from leanref.store.database import StoreError
from leanref.store.records import JobRecord
from leanref.tracks.dataset.problems import dataset_name
from leanref_service.access import Principal
from leanref_service.archives import is_archive
from leanref_service.catalogs import add_catalog
from leanref_service.dashboard.choices import FOLDER, Choice, Upload
from leanref_service.dashboard.describing import describe, with_files
from leanref_service.dashboard.forms import FilledForm, read_form
from leanref_service.dashboard.labels import read_labels
from leanref_service.intake import Intake
from leanref_service.large import Received
from leanref_service.service import Service

_MOST_LABELS = 32


def _labels(text: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for key, value in read_labels(text):
        if labels.setdefault(key, value) != value:
            raise InputError(f"the label “{key}” is given twice")
        if len(labels) > _MOST_LABELS:
            raise InputError(f"a job may have at most {_MOST_LABELS} labels")
    return labels


@dataclass
class Filled:
    """A Submit form that was read: the job's body, or what is wrong with it."""

    # What the form should hold if it is shown again.
    fields: dict[str, str]
    # By field, the names of the files that were chosen.
    chosen: dict[str, list[str]]
    body: bytes | LeanrefError


class _FormReader:
    """Stores a form's files, and makes the body of its job."""

    def __init__(self, intake: Intake, choice: Choice, form: FilledForm) -> None:
        self._intake, self._choice = intake, choice
        self.fields, self._uploaded = form.texts, form.files

    def _files(self, upload: Upload) -> dict[str, bytes]:
        files: dict[str, bytes] = {}
        for file in self._uploaded.get(upload.field, []):
            if file.name in files:
                raise InputError(Problem("was chosen twice", file.name))
            files[file.name] = file.content
        if upload.pasted_as and (text := self.fields.get(upload.text_field, "")).strip():
            if files and (upload.form != "sources" or upload.pasted_as in files):
                raise InputError(f"“{upload.label}” has both a file and pasted text; keep one of them")
            files[upload.pasted_as] = text.replace("\r\n", "\n").encode(errors="replace")
        if upload.required and not files:
            raise InputError(f"choose a file{' or paste text' * bool(upload.pasted_as)} for “{upload.label}”")
        return files

    def _value(self, upload: Upload, files: Mapping[str, bytes]) -> Any:
        if upload.form in ("text", "sources"):
            sources = [{"id": name, "source": decode_lean(data, name)} for name, data in files.items()]
            return sources if upload.form == "sources" else sources[0]["source"]
        digests = self._intake.upload(list(files.values()))
        return dict(zip(files, digests, strict=True)) if upload.form == "hashes" else digests[0]

    def _catalog(self) -> str:
        for archive in self._uploaded.get("archive", [])[:1]:
            # Clear the choice first: if the archive is refused, the form must not come back with another
            # catalog chosen.
            self.fields["catalog"] = ""
            if not is_archive(archive.content):
                cause = "is not a zip or tar archive; pack the Lake project as .zip or .tar.gz"
                raise InputError(Problem(cause, archive.name))
            folder = self.fields.get(FOLDER.field, "").strip() or None
            try:
                self.fields["catalog"] = add_catalog(self._intake, Received(archive.content), folder)
            except InputError as error:
                named = (replace(one, file=one.file or archive.name) for one in error.problems)
                raise type(error)(named) from None
        digest = self.fields.get("catalog", "")
        if not re.fullmatch(SHA256_PATTERN, digest):
            raise InputError("choose a catalog")
        if not self._intake.store.objects.is_catalog(digest):
            raise InputError("the service no longer has that catalog; choose another, or send it again")
        return digest

    def _typed(self) -> Iterator[tuple[str, Any]]:
        for typed in self._choice.typed:
            if not (text := self.fields.get(typed.field, "").strip()):
                continue
            if typed.form == "hash" and not re.fullmatch(SHA256_PATTERN, text := text.lower()):
                raise InputError(f"“{typed.label}” should be 64 of the characters 0 to 9 and a to f")
            if typed.form == "line" and not text.isprintable():
                raise InputError(f"“{typed.label}” holds a tab or another character that cannot be shown")
            yield typed.field, True if typed.form == "tick" else text

    def body(self) -> dict[str, Any]:
        body: dict[str, Any] = {**self._choice.kept, "kind": self._choice.kind}
        if self._choice.catalog:  # First, so that an archive is kept even if the rest is refused.
            body["catalog"] = self._catalog()
        body |= {"labels": _labels(self.fields.get("labels", "")), **dict(self._typed())}
        if self._choice.environment and (name := self.fields.get("environment")):
            body["environment"] = name
        for upload in self._choice.uploads:
            if files := self._files(upload):
                body[upload.field] = self._value(upload, files)
                if upload.name_field:
                    body[upload.name_field] = PurePosixPath(next(iter(files))).name.rstrip(".") or "file"
        if "problems_file" in body:
            splits = filter(None, [body.get("split")])
            body.setdefault("dataset", dataset_name(PurePosixPath(body["problems_file"]).stem, splits))
        return body


def read_filled(intake: Intake, choice: Choice, body: Received, content_type: str) -> Filled:
    form = read_form(intake.content(body), content_type)
    offered = ("archive", *(upload.field for upload in choice.uploads))
    chosen = {field: [file.name for file in form.files[field]] for field in offered if field in form.files}
    try:
        return Filled(form.texts, chosen, json_line(_FormReader(intake, choice, form).body()))
    except LeanrefError as error:
        return Filled(form.texts, chosen, error)


def _reworded(problem: Problem, choice: Choice, filled: Filled) -> Problem:
    message = problem.message
    for typed in (*choice.typed, FOLDER):
        if typed.called:
            message = message.replace(typed.called, f"“{typed.label}”{' under More options' * typed.is_rare}")
    if problem.file == "request":
        return Problem(message)
    # A job calls its inputs by their fields. The user knows them by their files' names.
    names: dict[str | None, str] = {upload.field: upload.label for upload in choice.uploads}
    names |= {field: chosen[0] for field, chosen in filled.chosen.items()}
    return Problem(message, names.get(problem.file, problem.file), problem.line)


def submit_filled(service: Service, principal: Principal, choice: Choice, filled: Filled) -> JobRecord:
    try:
        if isinstance(filled.body, LeanrefError):
            raise filled.body
        # One copy of the form, sent twice with the same content, makes one job.
        once = filled.fields.get("once")
        key = sha256(json_line([once, sha256(filled.body)])) if once else None
        job = service.submit_body(Received(filled.body), principal, key)
    except InputError as error:
        raise type(error)(_reworded(problem, choice, filled) for problem in error.problems) from None
    if names := [name for chosen in filled.chosen.values() for name in chosen]:
        with suppress(StoreError):  # The job is accepted, and must not be reported as refused.
            service.store.descriptions.add({job.seq: with_files(describe(service, job), names)}, replace=True)
    return job
