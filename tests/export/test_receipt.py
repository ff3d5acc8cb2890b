import json

import pytest

from leanref.export.receipt import receipt
from leanref.files.hashing import pretty
from leanref.verify.checks import verify
from leanref.workflows.inputs import open_catalog
from support import leanref, write_files
from tracks_support import edit_json, export, load, refusal

COMMANDS = [{"command": ["lake", "build"], "returncode": 0}]


def view(catalog, **verdicts):
    ids = [id for id, core in catalog.cores.items() if core.lean_enabled]
    return {
        "result_sha256": "0" * 64,
        "toolchain": {"name": "leanprover/lean4:v4.33.0"},
        "items": [{"id": id, "verdict": verdicts.get(id, "passed")} for id in ids],
    }


@pytest.fixture
def path(sample, tmp_path):
    return (
        write_files(tmp_path, {"reference-check.json": receipt(sample, view(sample))})
        / "reference-check.json"
    )


def test_there_is_a_receipt_only_when_every_lean_core_passed(sample):
    assert json.loads(receipt(sample, view(sample)))["commands"] == []
    assert receipt(sample, view(sample, **{"fm-003": "limit"})) is None
    assert receipt(sample, view(sample) | {"items": view(sample)["items"][1:]}) is None


def test_currency_is_claimed_only_against_a_catalog(sample, path):
    assert not verify(path, sample).problems
    assert "give --catalog" in refusal(verify, path)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("cores.json", "The sum of the first n", "A sum of", "fm-001 was added, removed or changed"),
        (
            "FiniteMath/Sums/Basic.lean",
            "Two finite",
            "Finite",
            "an imported source, the toolchain or a Lake file",
        ),
        ("lakefile.toml", "\n", "\n\n", "an imported source, the toolchain or a Lake file"),
        ("leanref.toml", '"Classical.choice", ', "", "Classical.choice is no longer permitted"),
    ],
)
def test_an_edit_makes_the_receipt_stale(path, folder, name, old, new, message):
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    assert f"is stale: {message}" in str(verify(path, load(folder)).problems[0])


def test_an_exports_receipt_is_about_the_project_that_it_was_checked_with(path, folder, tmp_path):
    exported = write_files(tmp_path / "export", export())
    assert not verify(path, open_catalog(exported, folder)).problems
    with (folder / "FiniteMath/Sums/Basic.lean").open("a") as file:
        file.write("-- a comment\n")
    assert "is stale: an imported source" in str(verify(path, open_catalog(exported, folder)).problems[0])


def test_the_benchmarks_receipts_need_a_successful_command_for_each_core(sample, path):
    edit_json(path, lambda value: value.pop("result_sha256"))
    assert "one successful command for each core" in str(verify(path, sample).problems[0])
    path.write_bytes(pretty(json.loads(path.read_bytes()) | {"commands": COMMANDS * 15}))
    assert not verify(path, sample).problems


@pytest.mark.parametrize(
    ("name", "message"), [("dep/Dep.lean", "the dependency dep"), ("two.txt", "the file two.txt")]
)
def test_an_edit_to_a_folder_dependency_or_a_data_file_makes_the_receipt_stale(
    folder, tmp_path, name, message
):
    package = {"type": "path", "name": "dep", "dir": "dep"}
    write_files(folder, {"dep/Dep.lean": "def two := 2", "two.txt": "2"})
    write_files(folder, {"lake-manifest.json": pretty({"packages": [package]})})
    with (folder / "FiniteMath/Sums/Basic.lean").open("a") as file:
        file.write('def data := include_str "two.txt"\n')
    before = load(folder)
    path = write_files(tmp_path, {"receipt.json": receipt(before, view(before))}) / "receipt.json"
    assert not verify(path, before).problems
    (folder / name).write_text((folder / name).read_text().replace("2", "3"))
    assert f"is stale: {message} changed" in str(verify(path, load(folder)).problems[0])
    # Release 0.1.0 did not record them.
    edit_json(path, lambda value: value.pop("other_inputs"))
    found = verify(path, load(folder))
    assert not found.problems and message in found.unchecked[0]


def test_an_export_can_require_a_current_receipt(path, folder, tmp_path):
    command = ("export", "--catalog", folder, "--receipt", path.parent, "--output")
    leanref(*command, tmp_path / "first", code=0)
    source = folder / load(folder).cores["fm-001"].row["source_file"]
    source.write_text(source.read_text() + "\ntheorem more : True := trivial\n")
    assert "nothing was exported" in leanref(*command, tmp_path / "second", code=2).stderr
    path.unlink()
    assert "reference-check.json: is missing" in leanref(*command, tmp_path / "second", code=2).stderr
    assert not (tmp_path / "second").exists()
