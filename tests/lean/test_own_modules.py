"""A judge replays what a solution uses of the project's own modules, unless the target loads those too."""

import pytest

from support import leanref_json, write_files

GOAL = "theorem goal (n : Nat) : twice n = {} * n := {}\n"
UNCHECKED = """import Lean
import Given
open Lean in
set_option debug.skipKernelTC true in
run_meta addDecl (.thmDecl ⟨⟨`absurdity, [], .const ``False []⟩, .const ``True.intro [], [`absurdity]⟩)
theorem step (n : Nat) : twice n = 3 * n := absurdity.elim
"""
HONEST = """import Given
inductive Parity | even | odd
def count : Nat → Nat | 0 => 0 | n + 1 => count n + 2
theorem count_eq (n : Nat) : count n = 2 * n := by induction n <;> simp [count, *]; omega
theorem step (n : Nat) (_ : Parity := .even) : twice n = 2 * n := by rw [← count_eq, count_eq, twice]; omega
"""


@pytest.mark.parametrize(
    ("helper", "factor", "expected"),
    [(HONEST, 2, ("passed", None)), (UNCHECKED, 3, ("failed", "kernel"))],
    ids=["honest", "skips the kernel"],
)
def test_an_allowed_module_of_the_solvers_is_replayed(tmp_path, engine, helper, factor, expected):
    libraries = "".join(
        f'[[lean_lib]]\nname = "{name}"\n' for name in ("Given", "Mine", "Target", "Solution")
    )
    files = {
        "lakefile.toml": f'name = "workspace"\n{libraries}',
        "Given.lean": "def twice (n : Nat) := n + n\n",
        "Mine/Helper.lean": helper,
        "Mine.lean": "import Mine.Helper\n",
        "Target.lean": "import Given\n" + GOAL.format(factor, "sorry"),
        "Solution.lean": "import Mine\n" + GOAL.format(factor, "step n"),
    }
    arguments = ("--target", "Target.lean", "--solution", "Solution.lean", "--allow-import", "Mine")
    [item] = leanref_json("grade-lean", *arguments, cwd=write_files(tmp_path, files))["items"]
    assert (item["verdict"], item["reason"]) == expected, item["diagnostics"]
