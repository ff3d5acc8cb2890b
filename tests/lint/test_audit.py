"""`leanref audit`, on real Lake projects."""

import subprocess

from catalogs import LAKEFILE
from checking import DictCache, run, shared_checker
from leanref.files.tree import MemoryObjects, Tree
from leanref.jobs.kinds.audit_lean import AuditLean
from support import leanref_json, write_files

FILES = {
    "lakefile.toml": LAKEFILE,
    "Lib/Base.lean": """axiom assumed : 1 < 2
theorem accepted : 2 < 3 := sorry
set_option warn.sorry false in
private theorem hidden : 3 < 4 := sorry
theorem middle : 3 < 4 := hidden
theorem sound (p : Prop) : p ∨ ¬p := Classical.em p
""",
    "Lib/Top.lean": """import Lib.Base
theorem far : 3 < 4 := middle
theorem on_accepted : 2 < 3 := accepted
theorem on_both : 2 < 3 ∧ 3 < 4 := ⟨accepted, middle⟩
theorem on_axiom : 1 < 2 := assumed
theorem computed : 10 < 11 := by native_decide
""",
    "Lib/Broken.lean": "theorem wrong : 1 = 2 := rfl\n",
}
WAIVERS = '[[waiver]]\nid = "accepted"\nrule = "sorry"\nreason = "open"\n'
WAIVERS += '[[waiver]]\nid = "sound"\nrule = "sorry"\nreason = "was open"\n'


def test_each_declaration_is_traced_to_what_it_rests_on():
    objects, cache = MemoryObjects(), DictCache()
    project = Tree.of({path: text.encode() for path, text in FILES.items()}, objects).save()

    def audit(*names, **fields):
        request = AuditLean(project=project, paths=[f"Lib/{name}.lean" for name in names], **fields)
        result = run(request, objects, cache=cache)
        return result, {one["id"]: one for one in result["findings"]}

    result, found = audit("Base", "Top", "Broken", waivers={"text": WAIVERS})
    assert {name: one["rule"] for name, one in found.items()} == {
        **dict.fromkeys(["hidden", "middle", "far", "on_both"], "sorry"),
        **dict.fromkeys(["assumed", "on_axiom", "computed"], "axiom"),
    }
    assert (found["far"]["evidence"], found["far"]["line"]) == ("far → middle → hidden → sorryAx", 2)
    assert found["on_both"]["sources"] == ["accepted", "hidden"]
    assert {one["id"] for one in result["waived"]} == {"accepted", "on_accepted"}
    base, broken, _ = result["items"]
    assert (broken["verdict"], broken["reason"]) == ("failed", "compile-error")
    assert base["declarations"][-1]["axioms"] == ["Classical.choice", "Quot.sound", "propext"]

    _, found = audit("Base", "Top", waivers={"text": WAIVERS}, permitted_axioms=["assumed"])
    assert found["sound"]["rule"] == "stale-waiver"
    assert not {"assumed", "on_axiom"} & found.keys()


def test_a_new_project_passes(tmp_path):
    programs = shared_checker().machine.toolchain().prefix / "bin"
    subprocess.run([programs / "lake", "new", "fresh"], cwd=tmp_path, check=True, capture_output=True)
    write_files(tmp_path / "fresh/another", {"lakefile.toml": LAKEFILE, "Lib.lean": "def a : Nat := sorry"})
    result = leanref_json("audit", tmp_path / "fresh", code=0)
    assert [item["id"] for item in result["items"]] == ["Fresh.lean", "Fresh/Basic.lean", "Main.lean"]
    assert result["summary"]["declarations"] == 2
