import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from catalogs import LAKEFILE, load
from leanref.catalog.authoring import add_cores, start_catalog
from leanref.errors import InputError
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
    assert leanref("catalog", "add", "Lib.double_even", "--id", "x", cwd=tmp_path, code=0).stdout == "x\n"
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
