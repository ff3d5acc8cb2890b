import json
from types import SimpleNamespace

import pytest
import yaml

from leanref.export.judgment import export_files
from leanref.tracks.judgment.record import load_record
from leanref.tracks.judgment.tasks import build_tasks
from support import write_files

MODEL = {"name": "test", "kind": "model"}
ABOUT = {"schema_version": 1, "name": "test", "version": "1", "judge": MODEL, "terms": "No training."}
SOURCE = "Water boils at 100 degrees. It’s called “the boiling point”.\nIce melts at 0 degrees.\n"


def claim(id="a", ruling="promote", text=None, quote="Water boils at 100 degrees.", source="s.txt", **more):
    quotes = [{"text": quote, "source": source}] if quote else []
    return {"id": id, "claim": text or f"Fact {id}.", "quotes": quotes, "ruling": ruling, **more}


def note(body="Some reading.", **fields):
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True)}---\n{body}\n"


def capture(*claims, body="Some reading.", **fields):
    return note(body, candidates=list(claims or [claim(), claim("b", "decline")]), **fields)


def labels(capture="c", **supported):
    rows = (
        {"capture": capture, "candidate": id, "supported": value, "labelled_by": MODEL}
        for id, value in supported.items()
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture(scope="session")
def make(tmp_path_factory):
    """Builds records. By default one has a capture `c` with a promoted `a` and a declined `b`."""

    def folder(files=None, **about):
        base = {"record.json": json.dumps(ABOUT | about), "sources/s.txt": SOURCE, "vault/c.md": capture()}
        return write_files(tmp_path_factory.mktemp("record") / "my récord", base | (files or {}))

    def tasks(files=None, about=None, **options):
        return build_tasks(load_record(folder(files, **(about or {}))), **options)

    def export(files=None, about=None, **options):
        return export_files(tasks(files, about, **options), "python:3.12-slim")

    return SimpleNamespace(
        claim=claim, note=note, capture=capture, labels=labels, folder=folder, tasks=tasks, export=export
    )
