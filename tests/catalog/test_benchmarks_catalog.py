"""What the benchmark's own catalog needs: its wording, its exercises, and cores that a script assembled."""

import json
import shutil

import pytest

from catalogs import draft, load, write_catalog
from leanref.catalog.materialise import binding_of
from leanref.files.hashing import pretty, sha256
from support import leanref, write_files

WORDING = {"lean.header": "/- Another header. -/\n", "lean.slot": " := by\n  -- fill in\n  sorry\n"}
SOURCE = "theorem asked : 1 = 1 := rfl\n"
ITEM = {
    "id": "ex-1",
    "title": "A title",
    "source": {"edition": "1st"},
    "statement": "Show it.",
    "assumptions": [],
    "obligations": [{"id": "a"}],
    "bindings": [
        {
            "declaration": "answers",
            "supports": ["a"],
            "cell": "c",
            "audit_id": "u",
            "boundary": "",
            "assumption_deltas": [],
        }
    ],
}
BOOK = {"title": "A book", "authors": ["An author"], "edition": "1st", "pdf_url": "https://example.com/b.pdf"}
EXERCISE = {"id": "ex-1", "book_id": "b", "number": "1.2", "book_page": 3, "pdf_page": 4}


def bindings(folder):
    return {id: core.row["binding_sha256"] for id, core in load(folder).cores.items()}


def test_wording_taken_from_an_export_gives_its_bindings(folder, tmp_path):
    theirs = shutil.copytree(folder, tmp_path / "theirs")
    config = 'wording = "own.json"\n' + (folder / "leanref.toml").read_text()
    write_files(theirs, {"own.json": json.dumps(WORDING), "leanref.toml": config})
    leanref("export", "--catalog", theirs, "--output", tmp_path / "export", code=0)
    assert bindings(folder) != bindings(theirs)
    leanref("catalog", "wording", tmp_path / "export", "--catalog", folder, code=0)
    assert bindings(folder) == bindings(theirs)
    assert "already" in leanref("catalog", "wording", tmp_path / "export", "--catalog", folder, code=2).stderr


def test_a_checkouts_tools_are_read_and_never_run(folder, tmp_path):
    tool = "open('ran', 'w')\nrow = {'wording_status': 'restated'}\n"
    write_files(checkout := tmp_path / "checkout", {"README.md": ""})
    assert "shows no wording" in leanref("catalog", "wording", checkout, "--catalog", folder, code=2).stderr
    write_files(checkout, {"tools/sog_bench_exercises.py": tool})
    leanref("catalog", "wording", checkout, "--catalog", folder, cwd=tmp_path, code=0)
    assert json.loads((folder / "wording.json").read_text()) == {"exercise.wording_status": "restated"}
    assert not (tmp_path / "ran").exists()


def with_exercise(root, item=ITEM, **mapping):
    listed = {"schema_version": 1, "books": {"b": BOOK}, "exercises": [EXERCISE | mapping]}
    files = {
        "Lib/A.lean": SOURCE,
        "Lib/Far.lean": "\ntheorem answers : 2 = 2 := rfl\n",
        "site/p.json": json.dumps({"schema_version": 1, "items": [item]}),
        "catalog/textbook_exercises.json": json.dumps(listed),
        "catalog/wording.json": '{"exercise.wording_status": "restated"}',
        "catalog/leanref.toml": 'wording = "wording.json"',
    }
    write_catalog(root, [draft("asked", textbook_exercise_id="ex-1")], files)
    (root / "cores.json").rename(root / "catalog/cores.json")
    return load(root / "catalog").cores["asked"]


def test_an_exercise_is_joined_from_its_publication_record(tmp_path):
    joined = with_exercise(tmp_path, publication_file="site/p.json").row["textbook_exercise"]
    assert (joined["book"], joined["wording_status"], joined["parts"]) == (BOOK, "restated", [{"id": "a"}])
    assert joined["source_entry_sha256"] == sha256(pretty(ITEM))
    (answer,) = joined["answer_declarations"]
    assert (answer["source_file"], answer["source_line"], answer["supports"]) == ("Lib/Far.lean", 2, ["a"])


def test_the_parts_of_components_are_told_apart(tmp_path):
    component = {"publication_file": "site/p.json", "item_id": "ex-1"}
    joined = with_exercise(tmp_path, publication_components=[component]).row["textbook_exercise"]
    pins = [component | {"item_sha256": sha256(pretty(ITEM))}]
    assert joined["source_entry_sha256"] == sha256(pretty({"exercise-components-v1": pins}))
    assert joined["parts"] == [{"id": "ex-1:a"}] and joined["answer_declarations"][0]["supports"] == [
        "ex-1:a"
    ]


@pytest.mark.parametrize(
    ("item", "file", "cause"),
    [
        (ITEM, "site/q.json", "site/q.json: is missing"),
        (ITEM | {"id": "ex-2"}, "site/p.json", "has no item ex-1"),
    ],
)
def test_an_exercise_that_cannot_be_joined_fails_its_core(tmp_path, item, file, cause):
    assert cause in str(with_exercise(tmp_path, item, publication_file=file).failure)


def test_an_assembled_core_takes_its_text_from_the_round_that_was_given_it(tmp_path):
    write_catalog(tmp_path, [draft("asked")], {"Lib/A.lean": SOURCE})
    row = {**load(tmp_path).cores["asked"].row, "fixed_candidate": "asked"}
    row |= {name: row[name].replace("1 = 1", "3 = 3") for name in ("lean_task", "lean_reference")}
    row["binding_sha256"] = binding_of(row)
    write_catalog(tmp_path, [draft("asked", fixed_candidate="asked")], {})
    assert "no review round was given" in str(load(tmp_path).cores["asked"].failure)
    write_files(
        tmp_path, {"reviews/formal-1/packets/reviewer-input.json": json.dumps({"mathematical_cores": [row]})}
    )
    core = load(tmp_path).cores["asked"]
    assert "3 = 3" in core.reference.text and not core.reference.compare_with_source
    write_files(tmp_path, {"Lib/A.lean": SOURCE + "-- edited\n"})
    assert load(tmp_path).cores["asked"].failure
