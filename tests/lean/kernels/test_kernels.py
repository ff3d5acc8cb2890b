"""Outside kernels. The one here is Lean's own, given an export in an empty environment."""

import gzip
import json
import os
from pathlib import Path

import pytest

from checking import DictCache, check_text, grade_text, outcome, run, said, shared_checker
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.lean.checker import Terms
from leanref.lean.kernels.registry import find_kernel
from leanref.lean.kernels.running import Export
from leanref.resources import PINNED_TOOLCHAIN
from support import leanref, leanref_json, write_files

REPLAY = Path(__file__).with_name("Replay.lean")
# Each sort of declaration and of term that the format has.
VARIED = """inductive Tree (α : Type u) | node (label : α) (below : List (Tree α))
mutual
inductive Even : Nat → Prop | zero : Even 0 | next : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | next : Even n → Odd (n + 1)
end
structure Named where
  text : String
opaque hidden : Nat := 7
def «a "name"» : Named := ⟨"é\\n"⟩
theorem varied (t : Tree Nat) (f g : Nat → Nat) (h : ∀ n, f n = g n) :
    Odd 1 ∧ f = g ∧ t = t ∧ hidden = hidden ∧ «a "name"».1 = "é\\n" ∧ 2 ^ 70 = 1180591620717411303424 := """
PROOF = "let one := Odd.next .zero; ⟨one, funext h, rfl, rfl, rfl, by decide⟩"
SMALL = "theorem small (p : Prop) (h : p) : p := "
UNCHECKED = """import Lean
open Lean in
set_option debug.skipKernelTC true in
run_meta addDecl (.thmDecl { name := `lie, levelParams := [], type := mkConst ``False, value := mkConst ``True.intro })
"""


@pytest.fixture(scope="module")
def add(tmp_path_factory):
    """Adds a kernel under a name of this process's own, since the machine has one list of them."""
    shared_checker()
    names = set()

    def add_kernel(name, program, *flags, code=0):
        if isinstance(program, str):
            main = f"def main (paths : List String) : IO UInt32 := do\n  {program}\n"
            program = write_files(tmp_path_factory.mktemp("kernel"), {"Run.lean": main}) / "Run.lean"
        done = leanref("kernel", "add", name := f"{name}-{os.getpid()}", program, *flags, code=code)
        names.update([] if code else [name])
        return done.stderr if code else name

    yield add_kernel
    for name in names:
        leanref("kernel", "remove", name, code=0)
    assert not names & {one["name"] for one in leanref_json("kernel", "list")}


@pytest.fixture(scope="module")
def replay(add):
    return add("replay", REPLAY)


def but_for_the_trial(program):
    """Tells the two proofs of the trial apart by their text, and runs the program on any other."""
    return f"""let text := (← IO.FS.readFile paths.head!).replace " " ""
  let count (part : String) := (text.splitOn part).length - 1
  if count "claim" > 0 then return if count "\\"body\\":2" == 1 then 0 else 1
  {program}"""


def test_a_proof_is_replayed_from_nothing(replay, engine):
    pairs = [
        {"id": "right", "target": VARIED + "sorry", "source": VARIED + PROOF},
        {"id": "wrong", "target": SMALL + "sorry", "source": SMALL + "sorry"},
    ]
    result = run(GradeLean(pairs=pairs, kernels=[replay]))
    right, wrong = result["items"]
    assert (outcome(right), right["kernels"], result["policy"]["kernels"]) == ("passed", [replay], [replay])
    assert [one["name"] for one in right["kernel_runs"]] == [replay]
    assert outcome(wrong) == "sorry" and "kernel_runs" not in wrong


def test_an_import_that_was_built_unchecked_is_rejected(replay, tmp_path):
    claim = "import Lib\ntheorem absurdity : 1 = 2 := "
    files = {"Lib.lean": UNCHECKED, "T.lean": claim + "sorry", "S.lean": claim + "lie.elim"}
    lakefile = 'name = "lib"\n[[lean_lib]]\nname = "Lib"\n'
    write_files(tmp_path, {**files, "lakefile.toml": lakefile, "lean-toolchain": PINNED_TOOLCHAIN})
    grade = ("grade-lean", "--target", "T.lean", "--solution", "S.lean", "--project", ".")
    assert outcome(leanref_json(*grade, cwd=tmp_path)["items"][0]) == "passed"
    (item,) = leanref_json(*grade, "--kernel", replay, cwd=tmp_path, code=1)["items"]
    assert outcome(item) == "kernel" and "THE KERNELS DISAGREE" in said(item) and "[lie]" in said(item)


def test_a_kept_proof_stands_alone_and_a_damaged_one_is_rejected(replay, tmp_path):
    write_files(tmp_path, {"A.lean": SMALL + "h\ntheorem other : 2 = 2 := rfl"})
    leanref("check", "A.lean", "--keep-proofs", "--output", "out", cwd=tmp_path, code=0)
    proof = json.loads((tmp_path / "out/execution.json").read_text())["items"][0]["proof"]
    assert (sorted(proof["declarations"]), proof["axioms"]) == (["other", "small"], [])
    assert "1 exported proof" in leanref("verify", tmp_path / "out", code=0).stdout

    rows = list(
        map(json.loads, gzip.decompress((tmp_path / "out" / proof["file"]).read_bytes()).splitlines())
    )
    checker = shared_checker()

    def opinion():
        export = Export("".join(f"{json.dumps(row)}\n" for row in rows).encode(), [], [])
        kernel = find_kernel(replay, checker.settings)
        return checker.ask_kernel(
            checker.machine.toolchain(), Terms(checker.limits()), kernel, export
        ).verdict

    assert opinion() == "accepts"
    first, last = [row["thm"] for row in rows if "thm" in row][-2:]
    last["value"] = first["value"]
    assert opinion() == "rejects"


def test_a_kernel_that_declines_or_crashes_gives_no_verdict(add):
    item = check_text(
        SMALL + "h", kernels=[add("unsure", but_for_the_trial('IO.println "too new"; return 2'))]
    )
    assert outcome(item) == "error second-kernel" and "exited with code 2\ntoo new" in said(item)
    flooding = add("unsure", but_for_the_trial("while true do IO.println text\n  return 0"))
    assert outcome(check_text(SMALL + "h", kernels=[flooding])) == "error second-kernel"


def test_a_kernel_that_is_missing_gives_no_verdict():
    item = grade_text(SMALL + "sorry", SMALL + "h", kernels=["absent"])
    assert item["verdict"] == "error" and "no kernel named absent" in said(item)


def test_a_program_that_tells_nothing_apart_is_not_added(add):
    assert "accepts a wrong proof" in add("lax", "return 0", code=2)
    assert "rejects a right proof" in add("harsh", "return 1", code=2)


def test_a_cached_pass_is_not_another_kernels(add):
    cache = DictCache()

    def graded(*kernels):
        request = GradeLean(target=SMALL + "sorry", solution=SMALL + "h", kernels=kernels)
        (item,) = run(request, cache=cache)["items"]
        return outcome(item), item["cached"]

    name = add("changing", but_for_the_trial("return 0"))
    assert [graded(), graded(name), graded(name)] == [("passed", False), ("passed", False), ("passed", True)]
    add("changing", but_for_the_trial("return 1"))
    assert graded(name) == ("kernel", False)


def test_a_catalog_can_require_a_kernel(replay, folder):
    config = folder / "leanref.toml"
    config.write_text(f'kernels = ["{replay}"]\n' + (config.read_text() if config.exists() else ""))
    (item,) = leanref_json("check", folder, "--only", "fm-010", code=0)["items"]
    assert item["kernels"] == [replay]
