"""What an export's project holds, and what the leak check makes of short proofs. No Lean runs."""

import json

import pytest

from catalogs import load
from leanref.catalog.open_problems import open_problems
from leanref.export.project import dependency_files
from leanref.jobs.own_project import require_same_files
from leanref.syntax.open_proofs import is_left_open
from leanref.verify.checks import verify
from release_support import DEFINITIONS, THEOREMS, write_version
from releases import unpack
from support import write_files
from tracks_support import export, refusal


def project_of(files):
    return {
        name.removeprefix("project/"): files[name].decode() for name in files if name.startswith("project/")
    }


def test_it_has_what_the_tasks_import_and_no_proof(tmp_path):
    definitions = DEFINITIONS + 'def table := include_str "table.txt"\n'
    more = {"Lib/table.txt": "1\r\n", "Lib/Unused.lean": "def unused := 1\n"}
    files = export(write_version(tmp_path, definitions=definitions, files=more))
    project = project_of(files)
    assert project.keys() == {
        "lakefile.toml",
        "lean-toolchain",
        "Lib/A.lean",
        "Lib/Defs.lean",
        "Lib/table.txt",
    }
    assert (project["Lib/Defs.lean"], project["Lib/table.txt"]) == (definitions, "1\r\n")
    assert project["Lib/A.lean"].startswith("import Lib.Defs\n--") and "theorem" not in project["Lib/A.lean"]
    assert json.loads(files["manifest.json"])["proofs_in_project"] == {}


def test_an_import_that_holds_a_proof_is_named(tmp_path):
    copied = {"Lib/Defs.lean": f"{DEFINITIONS}theorem other {THEOREMS['f_zero']}\n"}
    allowed = {"leanref.toml": 'lean_only = true\nallowed_imports = ["Lib.A"]\n'}
    files = export(write_version(tmp_path, files=copied | allowed))
    held = {"Lib/A.lean": ["f_ge", "f_zero", "g_pos"], "Lib/Defs.lean": ["f_zero"]}
    assert json.loads(files["manifest.json"])["proofs_in_project"] == held
    assert "hold reference proofs: Lib/A.lean, Lib/Defs.lean" in files["README.md"].decode()


@pytest.mark.parametrize(
    "context",
    [
        f"theorem f_zero {THEOREMS['f_zero']}",
        f"example {THEOREMS['f_zero']}",
        "theorem f_zero : 0 = f 0 := rfl",
    ],
)
def test_a_short_proof_in_another_task_fails_the_export(tmp_path, context):
    found = refusal(export, write_version(tmp_path, fields={"g_pos": {"context": context}}))
    assert "the task of g_pos holds the reference proof of f_zero" in found


def test_the_same_tactic_under_another_statement_is_no_leak(tmp_path):
    assert export(write_version(tmp_path, fields={"g_pos": {"context": "example : f 1 = 1 := by decide"}}))


def test_only_a_dependency_inside_the_project_is_published(tmp_path):
    folders = {"inner": "deps/inner", "outer": "../outer", "held": "held"}
    manifest = {"packages": [{"type": "path", "name": name, "dir": at} for name, at in folders.items()]}
    files = {f"{at}/D.lean": "def d := 1\n" for at in folders.values()}
    files |= {
        "lake-manifest.json": json.dumps(manifest),
        "leanref.toml": 'lean_only = true\nrestricted = ["held"]\n',
    }
    catalog = load(root := write_version(tmp_path / "root", files=files))
    found = {name: list(sources) for name, sources in dependency_files(catalog, root)}
    assert found == {"inner": ["deps/inner/D.lean"], "outer": [], "held": []}
    exported = load(write_files(tmp_path / "export", export(root)))
    assert exported.tree[".leanref/path-packages.json"] == catalog.tree[".leanref/path-packages.json"]


def test_verify_notices_that_the_catalog_now_imports_another_definition(tmp_path):
    exported = write_files(tmp_path / "export", export(root := write_version(tmp_path / "root")))
    assert not verify(exported, load(root)).problems
    write_files(root, {"Lib/Defs.lean": DEFINITIONS.replace("+ 1", "+ 2")})
    assert [problem.file for problem in verify(exported, load(root)).problems] == ["project/Lib/Defs.lean"]


def test_an_older_export_is_held_to_the_text_of_its_imports(tmp_path):
    made = unpack("fe8f31b", tmp_path)
    core = next(one for one in load(made / "export").cores.values() if one.row["imports"])

    def require_after_editing(path):
        with (made / "catalog" / path).open("a") as file:
            file.write("-- a comment\n")
        require_same_files(load(made / "export", made / "catalog"), [core.id])

    require_after_editing(core.row["source_file"])
    imported = core.row["imports"][0].replace(".", "/") + ".lean"
    assert f"what {core.id} imports has changed" in refusal(require_after_editing, imported)


@pytest.mark.parametrize(
    ("proof", "is_open"),
    [
        ("sorry", True),
        ("by\n  -- Unknown.\n  sorry", True),
        ("by intro; sorry", False),
        ("rfl -- sorry", False),
    ],
)
def test_only_a_whole_proof_of_sorry_leaves_a_problem_open(proof, is_open):
    assert is_left_open(f"def a : Nat := sorry\nexample : a = a := {proof}\n", 2) == is_open


def test_a_proof_that_was_removed_after_its_review_is_no_open_problem(tmp_path):
    source = write_version(tmp_path) / "Lib/A.lean"
    source.write_text(source.read_text().replace("by decide", "sorry"))
    assert open_problems(load(tmp_path)) == {"g_open"}
