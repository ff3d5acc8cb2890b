import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from catalogs import LAKEFILE, load
from leanref.catalog.authoring import add_cores, start_catalog
from leanref.catalog.schema import PROSE_FIELDS
from leanref.errors import InputError
from leanref.tracks.prose.freeze import plan_files
from support import SAMPLE, leanref, write_files

SOURCE = """\
namespace Lib
def unrelated := 0
def double (n : Nat) := n + n
def triple (n : Nat) := 3 * n
theorem unfinished : False := sorry
@[simp] theorem rests_on_it : 1 = 2 := unfinished.elim
theorem double_eq (n : Nat) : double n + n = triple n := by simp [double, triple]; omega
theorem double_even (n : Nat) : double n % 2 = 0 := by
  have := double_eq n
  simp [triple] at this; omega
end Lib
"""


@pytest.fixture
def project(tmp_path):
    write_files(tmp_path, {"lakefile.toml": LAKEFILE, "Lib/A.lean": SOURCE})
    start_catalog(tmp_path / "catalog", None)
    return tmp_path


def test_init_add_and_show(tmp_path):
    write_files(tmp_path, {"lakefile.toml": LAKEFILE, "Lib/A.lean": SOURCE})
    leanref("catalog", "init", cwd=tmp_path, code=0)
    assert "already" in leanref("catalog", "init", cwd=tmp_path, code=2).stderr
    assert (
        leanref("catalog", "add", "Lib.double_even", "--id", "x", "--no-check", cwd=tmp_path, code=0).stdout
        == "x\n"
    )
    core = load(tmp_path / "catalog").cores["x"]
    assert "question" in core.unwritten
    task = leanref("catalog", "show", "x", cwd=tmp_path, code=0).stdout
    reference = leanref("catalog", "show", "x", "--reference", cwd=tmp_path, code=0).stdout
    assert (task, reference) == (core.row["lean_task"], core.reference.text)
    assert core.row["context"] == "namespace Lib\n\ndef double (n : Nat) := n + n\n"
    assert "theorem double_eq" in reference and "def triple" in reference
    assert "unrelated" not in reference and "sorry" not in reference


def test_the_sample_can_be_written_out(tmp_path):
    leanref("catalog", "init", tmp_path / "new", "--sample", code=0)
    assert load(tmp_path / "new").tree.hashes == load(SAMPLE).tree.hashes
    assert add_cores(tmp_path / "new", ["FiniteMath.sumTo_comm"])[0]["id"] == "fm-015"


def test_init_needs_a_project(tmp_path):
    with pytest.raises(InputError, match="no Lake project"):
        start_catalog(tmp_path / "catalog", None)


def test_a_refused_add_reports_every_name_and_writes_nothing(project):
    before = (project / "catalog/cores.json").read_bytes()
    with pytest.raises(InputError) as caught:
        add_cores(project / "catalog", ["Lib.double_eq", "Lib.duble_even", "double_eq", "Lib.double"])
    misspelt, short, definition = map(str, caught.value.problems)
    assert "did you mean Lib.double_even" in misspelt
    assert "did you mean Lib.double_eq" in short
    assert definition.startswith("Lib/A.lean:3: Lib.double is declared with `def`")
    assert (project / "catalog/cores.json").read_bytes() == before


def test_a_restricted_theorem_is_neither_added_nor_suggested(project):
    write_files(project, {"catalog/leanref.toml": 'restricted = ["Lib/A.lean"]'})
    with pytest.raises(InputError, match="is restricted"):
        add_cores(project / "catalog", ["Lib.double_even"])
    with pytest.raises(InputError, match=r"declares Lib\.duble_even$"):
        add_cores(project / "catalog", ["Lib.duble_even"])


def test_refresh_follows_the_source_and_keeps_the_prose(project):
    folder = project / "catalog"
    add_cores(folder, ["Lib.double_even"])
    whole = json.loads((folder / "cores.json").read_text())
    whole["cores"][0]["title"] = "Doubles are even"
    write_files(
        project, {"catalog/cores.json": json.dumps(whole), "Lib/A.lean": SOURCE.replace("n + n", "2 * n")}
    )
    with pytest.raises(InputError, match="--refresh"):
        add_cores(folder, ["Lib.double_even"])
    add_cores(folder, ["Lib.double_even"], refresh=True)
    (core,) = load(folder).cores.values()
    assert core.row["title"] == "Doubles are even"
    assert "2 * n" in core.row["context"]


def test_adds_at_the_same_time_lose_nothing(project):
    ids = [f"c{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: add_cores(project / "catalog", ["Lib.double_eq"], core_id=name), ids))
    assert sorted(load(project / "catalog").cores) == ids


def test_a_file_or_a_namespace_adds_its_new_public_theorems(project):
    other = "theorem Lib.more : True := trivial\nprivate theorem Lib.own : True := trivial\n"
    write_files(project, {"Lib/B.lean": f"{other}theorem Library.apart : True := trivial\n"})

    def added(*names, **options):
        return [core["id"] for core in add_cores(project / "catalog", names, **options)]

    assert added("Lib.double_eq") == ["Lib.double_eq"]
    assert added("Lib/A.lean") == ["Lib.unfinished", "Lib.rests_on_it", "Lib.double_even"]
    assert added(namespaces=["Lib"]) == ["Lib.more"]
    assert added("Lib/A.lean") == []
    assert added("Lib/B.lean", refresh=True) == ["Lib.more"]
    for names, options, cause in (
        (["Lib/C.lean"], {}, "is not a .lean file of the project"),
        (["Lib/B.lean"], {"core_id": "x"}, "--id names one core"),
        ([], {"namespaces": ["Li"]}, "no theorem in the namespace Li"),
    ):
        with pytest.raises(InputError, match=cause):
            added(*names, **options)


def test_a_core_follows_a_renamed_theorem_with_its_prose(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "sample")
    before = load(folder).cores["fm-001"].row
    file, name = folder / before["source_file"], before["declaration"]
    file.write_text(file.read_text().replace(f"theorem {name.rpartition('.')[2]} ", "theorem renamed "))
    with pytest.raises(InputError, match="--id"):
        add_cores(folder, ["FiniteMath.renamed"], refresh=True)
    add_cores(folder, ["FiniteMath.renamed"], refresh=True, core_id="fm-001")
    after = load(folder).cores["fm-001"].row
    assert after["declaration"] == "FiniteMath.renamed" and "binding_sha256" in after
    assert [after[field] for field in PROSE_FIELDS] == [before[field] for field in PROSE_FIELDS]


def test_a_lean_only_catalog_is_reviewed_and_exported_with_no_prose(tmp_path):
    write_files(tmp_path, {"lakefile.toml": LAKEFILE, "Lib/A.lean": SOURCE})
    start_catalog(folder := tmp_path / "catalog", None, lean_only=True)
    (core, _) = add_cores(folder, ["Lib.double_eq", "Lib.unfinished"])
    assert not core.keys() & {"draft", *PROSE_FIELDS}
    review = (
        "catalog",
        "review",
        "--all",
        "--verdict",
        "accept",
        "--reviewer",
        "m",
        "--reviewer-kind",
        "model",
    )
    warning = "but its proof is `sorry`, so it stands as an open problem"
    assert f"Lib.unfinished is admitted, {warning}" in leanref(*review, cwd=tmp_path, code=0).stderr
    assert leanref(*review, cwd=tmp_path, code=0).stdout == ""
    done = leanref("export", "--catalog", folder, "--output", export := tmp_path / "export", code=0)
    assert "open problems, exported without a proof: Lib.unfinished" in done.stderr
    prompts = map(json.loads, (export / "reviewed-questions.jsonl").read_text().splitlines())
    assert [(row["track"], row["level"], row["family"]) for row in prompts] == [
        ("lean", "unrated", "Lib.A")
    ] * 2
    leanref("verify", export, code=0)
    metadata = json.loads((export / "examples/prose-run.json").read_text()) | {"task_ids": ["Lib.double_eq"]}
    metadata |= {"run_id": "r", "model": "m", "model_version": "1", "retrieval_profile": "closed-book"}
    with pytest.raises(InputError, match="has the Lean track alone"):
        plan_files(load(export), json.dumps(metadata | {"created_at": "2026-01-01T00:00:00+00:00"}).encode())
