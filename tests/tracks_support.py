"""Catalogs, runs and worksheets for the tests of the prose and graph tracks."""

import json

import pytest

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import InputError
from leanref.export.bundle import ExportOptions, export_files
from leanref.files.hashing import jsonl, pretty
from leanref.files.tree import MemoryObjects
from leanref.tracks.prose.freeze import freeze
from leanref.tracks.prose.worksheet import blank_worksheet
from support import SAMPLE

RUN = {
    "run_id": "run-1",
    "model": "none",
    "model_version": "0",
    "created_at": "2026-01-31T12:00:00+00:00",
    "attempt_policy": "first-attempt",
    "tools": [],
    "seed": None,
}
GRAPH_RUN = {**RUN, "prompt_profile": "given-snapshot"}
PROSE_RUN = {
    **RUN,
    "track": "natural-language",
    "prompt_profile": "catalog-question",
    "retrieval_profile": "closed-book",
    "decoding": {},
    "task_ids": ["fm-005", "fm-001", "fm-002", "fm-014"],
}
# One answer keeps text that a careless reader would alter, one is blank, and fm-014 has none.
ANSWERS = {"fm-001": "  By induction 𝑛.\r\n\u2028é e\u0301 ", "fm-005": "Swap the sums.", "fm-002": " \n"}


def load(folder=SAMPLE):
    return load_catalog(snapshot_catalog(folder, MemoryObjects()))


def edit_json(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_bytes(pretty(value))


def refusal(function, *arguments, **options):
    with pytest.raises(InputError) as caught:
        function(*arguments, **options)
    return str(caught.value)


def no_lean(*arguments):
    pytest.fail("Lean was asked for")


def export(folder=SAMPLE, **options):
    return export_files(load(folder), no_lean, ExportOptions(**options))


def prose_rows(catalog):
    fixed = {"track": "natural-language", "attempt": 1}
    return [
        {"id": id, "binding_sha256": catalog.cores[id].row["binding_sha256"], **fixed, "response": text}
        for id, text in ANSWERS.items()
    ]


def frozen_files(catalog, **options):
    return freeze(catalog, pretty(PROSE_RUN), jsonl(prose_rows(catalog)), **options)


def filled(run, grader="test-grader-a", scores=(1, 1, 1, 0, 1, 0, 0, 0)):
    """A worksheet with arbitrary marks, for tests only. No person judged anything."""
    sheet = blank_worksheet(run)
    sheet |= {"grader_id": grader, "adjudicated_at": "2026-02-01T09:00:00+01:00"}
    sheet["independent_initial_grade_attested"] = True
    criteria = [entry for item in sheet["items"].values() for entry in item["criteria"]]
    for entry, score in zip(criteria, scores, strict=True):
        entry |= {"score": score, "rationale": "test value"}
    return sheet


def resolved(sheet, score=1):
    for disputes in sheet["items"].values():
        for dispute in disputes.values():
            dispute |= {"score": score, "rationale": "test value"}
    return sheet | {"resolver_id": "test-resolver", "resolved_at": "2026-02-02T09:00:00+00:00"}


def _text(encoding="utf-8", change=lambda text: text):
    return lambda data: change(data.decode()).encode(encoding)


def _escaped(data):
    try:
        return json.dumps(json.loads(data)).encode()
    except ValueError:
        return b"".join(json.dumps(json.loads(row)).encode() + b"\n" for row in data.splitlines())


# The ways in which people save a clean file.
FORMS = {
    "bom": _text("utf-8-sig"),
    "utf-16": _text("utf-16"),
    "crlf": _text(change=lambda text: text.replace("\n", "\r\n")),
    "blank-lines": _text(change=lambda text: "\n" + text.replace("\n", "\n\n")),
    "no-final-newline": lambda data: data.rstrip(b"\n"),
    "z": lambda data: data.replace(b":00+00:00", b":00Z"),
    "space-in-time": lambda data: data.replace(b"T12:", b" 12:").replace(b"T09:", b" 09:"),
    "surrogate-pairs": _escaped,
}
