"""A solution may bring modules of its own. They are as untrusted as it is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from checking import DictCache, outcome, run, said
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.lean.solution_modules import module_name
from leanref.syntax.header import name_parts
from support import leanref, leanref_json, write_files

GOAL = "theorem goal (n : Nat) : n + n = 2 * n := {}\n"
TARGET = GOAL.format("sorry")
SOLUTION = "import Mine\n" + GOAL.format("step n")
STEP = "theorem step (n : Nat) : n + n = 2 * n := {}\n"
UNCHECKED = """import Lean
open Lean in
set_option debug.skipKernelTC true in
run_meta addDecl (.thmDecl ⟨⟨`absurdity, [], .const ``False []⟩, .const ``True.intro [], [`absurdity]⟩)
"""
# By name: the modules, the outcome, and the file and some words of one message.
CASES = {
    "a module file's tactic": (
        {
            "Mine.Tactic": 'module\nmacro "finish" : tactic => `(tactic| omega)\n',
            "Mine": "import Mine.Tactic\ntheorem unused : False := sorry\n" + STEP.format("by finish"),
            "Mine.Draft": "this is not imported",
        },
        ("passed", "Mine.lean", "declaration uses"),
    ),
    "skips the kernel": (
        {"Mine.Lemma": UNCHECKED, "Mine": "import Mine.Lemma\n" + STEP.format("absurdity.elim")},
        ("kernel", "Solution.lean", "absurdity"),
    ),
    "sorry": ({"Mine": STEP.format("sorry")}, ("sorry", "Mine.lean", "declaration uses")),
    "an error": (
        {"Mine": "import Mine.A\n", "Mine.A": STEP.format("rfl")},
        ("compile-error", "Mine/A.lean", "rfl"),
    ),
    "a cycle": ({"Mine": "import Mine\n"}, ("compile-error", "Mine.lean", "cycle")),
    "an import beyond the target's": (
        {"Mine": "import Other\n" + STEP.format("by omega")},
        ("compile-error", "Mine.lean", "Other may not be imported"),
    ),
    "exits while it is built": (
        {"Mine": "#eval (IO.Process.exit 0 : IO Unit)\n"},
        ("incomplete", "Mine.lean", "exited"),
    ),
    "dies when it is loaded": (
        {"Mine": "initialize IO.Process.exit 9\n" + STEP.format("by omega")},
        ("crash", "Solution.lean", "code 9"),
    ),
}


@pytest.fixture(scope="module")
def graded():
    """One job, in which every solution has modules of the same names."""
    pairs = [
        {"id": name, "target": TARGET, "source": SOLUTION, "solution_modules": modules}
        for name, (modules, _) in CASES.items()
    ]
    return {item["id"]: item for item in run(GradeLean(pairs=pairs))["items"]}


@pytest.mark.parametrize("name", CASES)
def test_each_solution_is_judged_with_its_own_modules(graded, name):
    item, (expected, file, words) = graded[name], CASES[name][1]
    assert outcome(item) == expected, said(item)
    file = name if file == "Solution.lean" else file
    assert any(found["file"] == file and words in found["message"] for found in item["diagnostics"]), item


@pytest.mark.thorough
@pytest.mark.parametrize(("step", "expected"), [(2, "passed"), (3, "test")])
def test_the_targets_tests_run_on_code_from_a_module(step, expected):
    modules = {"Mine": f"def count : Nat → Nat | 0 => 0 | n + 1 => count n + {step}\n"}
    target = "def double (n : Nat) : Nat := sorry\n#guard double 4 == 8\n"
    solution = "import Mine\n@[reducible] noncomputable def double (n : Nat) : Nat := count n\n"
    [item] = run(GradeLean(target=target, solution=solution, solution_modules=modules))["items"]
    assert outcome(item) == expected, said(item)


def test_a_cached_verdict_does_not_outlast_an_edit_of_a_module():
    cache = DictCache()

    def verdict(modules):
        request = GradeLean(target=TARGET, solution=SOLUTION, solution_modules=modules)
        [item] = run(request, cache=cache)["items"]
        return item["cached"], item["diagnostics"][0]["message"].split()[0]

    assert verdict({"Mine": "import Mine"}) == (False, "imports")
    assert verdict({"Mine": "\ufeffimport Mine"}) == (True, "imports")
    assert verdict({"Mine": "import Other"}) == (False, "Other")


@pytest.fixture
def workspace(tmp_path):
    """The submitter's folder is apart from the target's project, and has a false copy of its definitions."""
    libraries = "".join(f'[[lean_lib]]\nname = "{name}"\n' for name in ("Given", "Challenge", "Mine"))
    goal = "theorem goal (n : Nat) : twice n = 2 * n := {}\n"
    files = {
        "task/lakefile.toml": f'name = "task"\n[leanOptions]\nautoImplicit = false\n{libraries}'
        "leanOptions = {autoImplicit = true}\n",
        "task/Given.lean": "def twice (n : Nat) := n + n\n",
        "task/Challenge.lean": "import Given\n" + goal.format("sorry"),
        "sent/Given.lean": "this is never read",
        "sent/Mine/Lemma.lean": "\ufeffimport Given\r\ntheorem step : twice n = 2 * n := by unfold twice; omega\r\n",
        "sent/Mine.lean": "import Mine.Lemma\n",
        "sent/Solution.lean": "import Mine\n" + goal.format("step"),
    }
    return write_files(tmp_path, files)


FILES = ("--target", "task/Challenge.lean", "--solution", "sent/Solution.lean")


def test_the_modules_get_their_librarys_options_and_the_result_verifies(workspace):
    arguments = ("grade-lean", *FILES, "--solution-module", "Mine", "--output", "out")
    [item] = leanref_json(*arguments, cwd=workspace, code=0)["items"]
    assert list(item["solution_modules"]) == ["Mine", "Mine.Lemma"]
    assert "Mine" not in item.get("built", ())
    leanref("verify", "out", "--regrade", *FILES, cwd=workspace, code=0)
    (workspace / "sent/Mine.lean").write_text("import Mine.Lemma\nimport Other\n")
    refused = leanref("verify", "out", "--regrade", *FILES, cwd=workspace, code=1)
    assert "was checked with other inputs" in refused.stderr


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("Given", "Given.lean: is the target, or a file that it needs"),
        ("Mime", "has neither Mime.lean nor modules below it"),
        ("Mine.lean", "has neither Mine/lean.lean"),
        ("Lean.Mine", "Lean is part of Lean"),
        ("../Mine", "is not the name of a module"),
    ],
)
def test_a_module_that_cannot_be_the_solutions_is_refused(workspace, module, message):
    arguments = ("grade-lean", *FILES, "--solution-module", "Mine", "--solution-module", module)
    assert message in leanref(*arguments, cwd=workspace, code=2).stderr


def test_modules_go_with_a_target_and_have_one_name_each():
    with pytest.raises(ValidationError, match="goes with `target`"):
        GradeLean(snippets=[], solution_modules={"Mine": ""})
    with pytest.raises(ValidationError, match="two spellings"):
        GradeLean(target="", solution="", solution_modules={"Mine": "", "«Mine»": ""})


@given(
    st.lists(st.sampled_from(["A", ".", "«", "»", "/", "..", "«.»", "«a b»", "\0", "é"]), max_size=6).map(
        "".join
    )
)
def test_a_modules_name_never_leads_out_of_its_folder(name):
    try:
        parts = name_parts(module_name(name))
    except ValueError:
        return
    assert "/".join(parts).split("/") == parts and not {"", ".", ".."} & set(parts) and "\0" not in name
