"""Who broke it: one catalog with a fault of each kind, checked once."""

import pytest
from junitparser import JUnitXml

from catalogs import draft, write_catalog
from checking import DictCache, run
from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.render.ci_output import junit, report_to_github
from leanref.render.lean_report import show

FILES = {
    "Lib/A.lean": """theorem before : 1 = 1 := rfl
/-- Documented. -/
theorem wrong : 1 = 2 := by
  omega
theorem leans : 2 = 1 := wrong.symm
theorem after : 3 = 3 := rfl
""",
    "Lib/Two.lean": """example : False := by trivial
theorem lemma_only : 1 = 2 := by omega
theorem misstated : No.such = 1 := rfl
theorem follows : True := by have := misstated; trivial
theorem cut_short : 1 = 1 :=
theorem innocent : True := trivial
""",
    "Lib/Importer.lean": "import Lib.A\ntheorem importer : 1 = 1 := before\n",
    "Lib/Sound.lean": """def one := 1
theorem helper : one = 1 := rfl
theorem lacks_context : 1 = 1 := by have := helper; rfl
theorem lazy : 1 = 2 := sorry
theorem trusting : 2 = 1 := lazy.symm
theorem also_lazy : 2 = 1 ∧ False := ⟨lazy.symm, sorry⟩
""",
}
CORES = [
    {**draft("wrong"), "id": "culprit"},
    draft("before"),
    draft("leans", reference_helpers=["wrong"]),
    draft("after"),
    draft("importer", "Lib/Importer.lean"),
    draft("innocent", "Lib/Two.lean"),
    draft("follows", "Lib/Two.lean", reference_helpers=["misstated"]),
    draft(
        "lacks_context",
        "Lib/Sound.lean",
        reference_helpers=["helper"],
        context="set_option autoImplicit false\n",
    ),
    draft("lazy", "Lib/Sound.lean"),
    draft("trusting", "Lib/Sound.lean", reference_helpers=["lazy"]),
    draft("also_lazy", "Lib/Sound.lean", reference_helpers=["lazy"]),
]


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    objects, cache = MemoryObjects(), DictCache()
    tree = snapshot_catalog(write_catalog(tmp_path_factory.mktemp("blame"), CORES, FILES), objects).save()

    def check(**fields):
        request = CheckLean(**fields, **{"project" if "paths" in fields else "catalog": tree})
        return run(request, objects, None, cache)

    return check


def blockers(view):
    assert {item["verdict"] for item in view["items"]} == {"failed"}
    return {item["id"]: item.get("blocked_by") for item in view["items"]}


def test_the_declaration_at_fault_is_blamed_and_no_other(check):
    assert blockers(check()) == {
        "culprit": None,
        "before": ["culprit"],
        "leans": ["culprit"],
        "after": ["culprit"],
        "importer": ["culprit"],
        "innocent": ["Lib/Two.lean:1", "lemma_only", "misstated", "cut_short"],
        "follows": ["misstated"],
        "lacks_context": None,
        "lazy": None,
        "trusting": ["lazy"],
        "also_lazy": None,
    }


def test_a_plain_file_is_blocked_by_the_file_that_it_imports(check):
    found = blockers(check(paths=["Lib/A.lean", "Lib/Importer.lean"]))
    assert found == {"Lib/A.lean": None, "Lib/Importer.lean": ["Lib/A.lean"]}


@pytest.mark.parametrize("only", [["after", "before", "culprit"], ["after", "before"]])
def test_each_report_has_the_error_once_and_the_blocked_on_one_line(
    check, only, capsys, monkeypatch, tmp_path
):
    view = check(only=only)
    for name, value in {
        "ACTIONS": "true",
        "WORKSPACE": tmp_path,
        "STEP_SUMMARY": tmp_path / "summary",
    }.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))
    show(view)
    report_to_github(view, tmp_path)
    terminal, annotations = capsys.readouterr()
    for report in (terminal, annotations, (tmp_path / "summary").read_text()):
        (line,) = (line for line in report.splitlines() if "before" in line or "after" in line)
        assert "after, before: blocked by culprit (wrong)" in line
        assert report.count("omega could not prove") == 1
    assert annotations.startswith("::error file=Lib/A.lean,line=4,col=3,title=culprit (wrong)")
    failures = [case.result[0] for suite in JUnitXml.fromstring(junit(view)) for case in suite]
    assert [failure.message for failure in failures[:2]] == ["blocked by culprit (wrong)"] * 2
    assert sum("omega could not prove" in failure.text for failure in failures) == 1
