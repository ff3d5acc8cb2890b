"""Problems in the layouts of Verina, lean-eval and CombiBench, graded by Lean. The contents are our own."""

import json

import pytest

from checking import outcome, run, said
from leanref.errors import InputError
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.settings import load_settings
from leanref.tracks.dataset.problems import DatasetLayout, read_dataset
from leanref.tracks.dataset.targets import make_target
from support import write_files


def part(name, text):
    return f"-- !benchmark @start {name}\n  {text}\n  -- !benchmark @end {name}\n"


CODE = "def pad (s : String) (h_precond : True) : String :=\n  "
THEOREM = "theorem pad_ok (s : String) (h : True) : longer s (pad s h) := by\n  "
SIGNATURE = {
    "name": "pad",
    "parameters": [{"param_name": "s", "param_type": "String"}],
    "return_type": "String",
}
VERINA = {
    "set/basic_1/task.lean": part("code_aux", 'def secret := "!"')
    + CODE
    + part("code", "s ++ secret")
    + "def longer (s t : String) := s.length ≤ t.length\n"
    + part("proof_aux", "theorem hint : True := trivial")
    + THEOREM
    + part("proof", "simp [longer, pad]"),
    "set/basic_1/task.json": json.dumps({"id": "basic_1", "signature": SIGNATURE}),
    "set/basic_1/test.json": json.dumps([{"input": {"s": "a"}, "expected": "a!"}]),
    "set/basic_1/description.txt": "Add a mark.",
}
FIRST, SECOND = "theorem first : two = 2 := {}\n", "theorem second : two < 3 := {}\n"
WORKSPACE = {
    "generated/pair/Challenge.lean": "import ChallengeDeps\nopen A\n"
    + (FIRST + SECOND).replace("{}", "sorry"),
    "generated/pair/ChallengeDeps.lean": "import Init.Core\nnamespace A\ndef two := 2\n",
    "generated/pair/Submission.lean": FIRST.format("sorry"),
    "generated/pair/config.json": json.dumps({"theorem_names": ["first", "second"]}),
    "generated/pair/lakefile.toml": "[leanOptions]\nautoImplicit = false\n",
}
COUNT = "abbrev count_solution : Nat := {}\ntheorem count : count_solution = [1, 2].length := {}\n"
LISTED = {
    "lean/metadata.csv": "theorem_name,answer,tag\ncount,2,easy\n",
    "lean/count.lean": COUNT.format("sorry", "by sorry"),
    "lean/with_solution/count_sol.lean": "theorem count : 2 = [1, 2].length := by sorry",
}


def test_each_is_read_as_its_authors_mean_it(tmp_path):
    found = read_dataset(write_files(tmp_path, VERINA | WORKSPACE | LISTED), DatasetLayout(), load_settings())
    pair, count, pad = found.problems
    assert [one.name for one in found.problems] == ["pair", "count", "basic_1"]
    assert found.notes == ["Lean files that the benchmark does not list as problems: 3"]
    assert (pad.columns["description"], count.columns["tag"]) == ("Add a mark.", "easy")
    assert not any(word in pad.target.text for word in ("secret", "hint", "simp", "benchmark"))
    assert "set_option autoImplicit false" in pair.target.text
    # What `leanref dataset show` prints is the same problem when it is read again.
    assert all(make_target(one.target.text).text == one.target.text for one in (pair, count))
    both = FIRST.format("rfl") + SECOND.format("by decide")
    submission = (
        f"import ChallengeDeps\nimport Submission.Helpers\nopen A\nnamespace Submission\n{both}end Submission"
    )
    cases = [
        (pad, f'{CODE}s ++ "!"\n{THEOREM}simp [longer, pad]', "passed"),
        (pad, f"{CODE}s\n{THEOREM}simp [longer, pad]", "test"),
        (pair, both, "passed"),
        (pair, submission, "passed"),
        (pair, SECOND.format("by decide"), "sorry"),
        (count, COUNT.format("2", "rfl"), "passed"),
        (count, COUNT.format("[1, 2].length", "rfl"), "wrong-answer"),
    ]
    pairs = [problem.target.pair(str(n), response) for n, (problem, response, _) in enumerate(cases)]
    items = run(GradeLean(pairs=pairs))["items"]
    assert list(map(outcome, items)) == [case[2] for case in cases], list(map(said, items))


def test_a_verina_function_with_no_precondition_is_tested_without_one(tmp_path):
    files = {name: text.replace(" (h_precond : True)", "") for name, text in VERINA.items()}
    (pad,) = read_dataset(write_files(tmp_path, files), DatasetLayout(), load_settings()).problems
    assert '#guard pad ("a") == ("a!")' in pad.target.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (VERINA | {"set/basic_1/test.json": '[{"input": {}, "expected": 1}]'}, "a test gives no value for s"),
        (
            LISTED | {"lean/metadata.csv": "theorem_name,answer\nlost,1\ncount,2\n"},
            "2: there is no lost.lean",
        ),
    ],
)
def test_a_part_that_is_missing_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_files(tmp_path, files), DatasetLayout(), load_settings())
