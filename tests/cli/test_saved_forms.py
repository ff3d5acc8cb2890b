"""Each kind of file, in each form that people save it in, through the command line and through the API."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from leanref.cli import main
from leanref.files.hashing import jsonl, pretty
from leanref.tracks.prose.frozen import load_frozen
from services import running_service
from support import SAMPLE, write_files
from tracks_support import FORMS, PROSE_RUN, filled, frozen_files, load, prose_rows

LEAN = "-- 𝓝 \u2028\ntheorem t : 1 + 1 = 2 := rfl\n"
BATCH = [{"kind": "graph-grade", "catalog": str(SAMPLE), "self_test": True, "labels": {"a": "𝓝\u2028"}}]
PREPARE = (
    "prose",
    "prepare",
    "--catalog",
    SAMPLE,
    "--run-metadata",
    "run é.json",
    "--submissions",
    "a b.jsonl",
)
SCORE = ("prose", "score", "--packet", "frozen", "--adjudication", "sheet é.json")


def as_array(data):
    return pretty([json.loads(row) for row in data.splitlines()])


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="module")
def clean():
    frozen = frozen_files(load())
    return {
        "run é.json": pretty(PROSE_RUN),
        "a b.jsonl": jsonl(prose_rows(load())),
        "sheet é.json": pretty(filled(load_frozen(frozen))),
        "jobs é.jsonl": jsonl(BATCH),
        "A é.lean": LEAN.encode(),
        **{f"frozen/{name}": data for name, data in frozen.items()},
    }


@pytest.fixture
def command(clean, tmp_path, monkeypatch, capfd):
    """The real command's exit code, output and errors. It runs in this process, as there are hundreds."""
    monkeypatch.chdir(write_files(tmp_path / "mes fichiers é", clean))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["leanref", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return (ended.value.code, *capfd.readouterr())

    return run


@pytest.fixture(params=["cli", "api"])
def where(request):
    """The command uploads a run's files as they are, so with a server it is the API that reads them."""
    return ("--server", request.getfixturevalue("service").url) if request.param == "api" else ()


def result_of(command, *arguments):
    code, output, errors = command(*arguments, "--json")
    assert code == 0, errors
    return json.loads(output)


@pytest.mark.parametrize(
    ("arguments", "name"), [(PREPARE, "run é.json"), (PREPARE, "a b.jsonl"), (SCORE, "sheet é.json")]
)
def test_a_runs_files(command, clean, where, arguments, name):
    expected = result_of(command, *arguments)
    for label, form in (FORMS | ({"array": as_array} if name.endswith("l") else {})).items():
        Path(name).write_bytes(form(clean[name]))
        assert result_of(command, *arguments, *where) == expected, label


def test_a_batch_file(command, clean, service):
    expected = result_of(command, "batch", "jobs é.jsonl", "--server", service.url)
    assert expected["labels"] == BATCH[0]["labels"]
    for label, form in (FORMS | {"array": as_array}).items():
        Path("jobs é.jsonl").write_bytes(form(clean["jobs é.jsonl"]))
        found = result_of(command, "batch", "jobs é.jsonl", "--server", service.url)
        assert found | {"line": 1} == expected, label


def test_a_lean_file(command, clean, where):
    expected = result_of(command, "check", "A é.lean", *where)["result_sha256"]
    for label in ("bom", "utf-16", "crlf", "no-final-newline"):
        Path("A é.lean").write_bytes(FORMS[label](clean["A é.lean"]))
        found = result_of(command, "check", "A é.lean", *where)
        warnings = [one["message"] for one in found["items"][0]["diagnostics"]]
        assert found["result_sha256"] == expected, label
        assert any("Lean itself refuses" in one for one in warnings) == (label in ("bom", "utf-16"))


def test_a_catalog(command, where):
    folder = shutil.copytree(SAMPLE, "catalogue é")
    arguments = [folder if argument == SAMPLE else argument for argument in PREPARE]
    expected = result_of(command, *PREPARE)
    for label, form in FORMS.items():
        for name in ("cores.json", "curriculum.json"):
            Path(f"{folder}/{name}").write_bytes(form((SAMPLE / name).read_bytes()))
        assert result_of(command, *arguments, *where) == expected, label


@pytest.mark.parametrize(
    ("arguments", "name", "old", "new", "cure"),
    [
        (PREPARE, "run é.json", b'"seed": null', b'"seed": null, "seed": 1', "keep one of them"),
        (PREPARE, "run é.json", b'"seed": null', b'"seed": NaN', "write a number or null"),
        (PREPARE, "run é.json", b'"tools": []', b'"tools": [],', "trailing comma; remove it"),
        (PREPARE, "run é.json", b":00+00:00", b":00", "add Z or an offset"),
        (PREPARE, "a b.jsonl", b"Swap", b"\\ud835", "write the whole pair or remove it"),
        (SCORE, "sheet é.json", b'"score": 1', b'"score": "1"', "write the number 0 or 1, without quotes"),
        (SCORE, "sheet é.json", b'"score": 1', b'"score": true', "write the number 0 or 1"),
        (SCORE, "sheet é.json", b":00+01:00", b":00", "add Z or an offset"),
    ],
)
def test_what_is_ambiguous_gets_its_file_line_and_cure(
    command, clean, where, arguments, name, old, new, cure
):
    before, _, after = clean[name].partition(old)
    Path(name).write_bytes(before + new + after)
    code, output, errors = command(*arguments, *where)
    line = before.count(b"\n") + 1
    assert (code, output) == (2, "")
    assert errors.startswith(f"error: {name}:{line}: ") and cure in errors, errors
