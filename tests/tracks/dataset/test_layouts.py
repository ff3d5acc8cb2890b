"""Problems and samples in the layouts of public datasets. The contents are our own."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.errors import InputError
from leanref.settings import load_settings
from leanref.tracks.dataset.lean_files import open_theorems
from leanref.tracks.dataset.old_syntax import explain_old_syntax
from leanref.tracks.dataset.problems import DatasetLayout, read_dataset
from leanref.tracks.dataset.samples import SampleFile
from leanref.tracks.dataset.targets import ALL_HOLES, WORKBOOK_HEADER, make_target
from support import write_files

HOLE = " := by\n  sorry\n"
STATEMENT = "theorem t (n : Nat) : let m := n; m = n"
PUTNAM = """import A

abbrev p_solution : Nat := sorry
-- 2 + 2
/-- Find it. -/
theorem p : 4 = p_solution :=
sorry"""
CONJECTURES = """import Util
namespace N
def big := 10
@[category research open, AMS 11]
theorem first : answer(sorry) ↔ big = 10 := by
  sorry
theorem follows : True := by have := first; trivial
theorem proved : big > 0 := by decide
theorem exists_one : ∃ n, n > big := by sorry
noncomputable def one := exists_one.choose
/-- No sorry here. -/
@[category test]
theorem first.variant : big > 1 := by
  have h : 1 = 1 := rfl
  sorry
theorem uses : one > big := sorry
end N
"""


def table(folder, rows, name="t.jsonl"):
    return write_files(folder, {name: "".join(json.dumps(row) + "\n" for row in rows)}) / name


def dataset(folder, rows, **layout):
    return read_dataset(table(folder, rows), DatasetLayout(**layout), load_settings())


@pytest.mark.parametrize(
    "ending",
    [
        "",
        " :=",
        ":= by\r\n",
        "  :=  by sorry",
        " := sorry -- todo",
        " :=\nby\n  sorry\n\n",
        " := rfl",
        " := by admit\nend A",
        " where",
        " where\n  left := sorry\n  right := by sorry",
    ],
)
def test_every_ending_gives_one_target(ending):
    assert make_target(STATEMENT + ending, "import A\r\n").text == f"import A\n\n{STATEMENT}{HOLE}"


@given(
    st.lists(
        st.sampled_from(
            ["theorem t", ":=", "by", "sorry", " ", "\n", "/-", "-/", "--", "def d", "(", "|", "end"]
        )
    )
)
def test_any_text_gives_targets_that_end_in_a_hole(pieces):
    for text in ("".join(pieces), *(one.statement for one in open_theorems("".join(pieces)))):
        assert make_target(text).text.endswith(HOLE.lstrip())


def test_a_table_with_headers_and_splits(tmp_path):
    rows = [
        {
            "name": name,
            "split": split,
            "header": "import A\nopen B\n\n",
            "formal_statement": f"{STATEMENT} := by\n",
            "goal": "g",
        }
        for name, split in (("a", "valid"), ("b", "Test."))
    ]
    (problem,) = dataset(tmp_path, rows, splits=["test"]).problems
    assert (problem.name, problem.columns) == ("b", {"split": "Test.", "goal": "g"})
    assert problem.target.text == f"import A\nopen B\n\n{STATEMENT}{HOLE}"
    assert dataset(tmp_path, rows, header="import C\nopen B").problems[0].target.text == (
        f"import C\nopen B\n-- The header above replaces: import A\n\n{STATEMENT}{HOLE}"
    )
    with pytest.raises(InputError, match="has no split 'train'; its splits are test, valid"):
        dataset(tmp_path, rows, splits=["train"])


def test_a_workbook_row_is_named_by_its_theorem_and_its_answer_is_only_a_column(tmp_path):
    row = {"answer": "2", "proof": [], "formal_statement": "theorem lean_workbook_7 : 2 = 2  :=  by sorry"}
    (problem,) = dataset(tmp_path, [row, row]).problems
    assert (problem.name, problem.target.answered) == ("lean_workbook_7", None)
    assert problem.target.text == f"{WORKBOOK_HEADER}\ntheorem lean_workbook_7 : 2 = 2{HOLE}"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"name": "a", "lean": STATEMENT}, "--statement-column; the columns are name, lean"),
        ({"statement": "s", "theorem": "t"}, "statement or theorem could hold the statement: choose one"),
        ({"title": "a", "statement": "example : True"}, "--name-column; the columns are title, statement"),
        ({"name": "a", "statement": None}, "t.jsonl:1: statement is empty"),
    ],
)
def test_an_unclear_table_is_refused_with_its_columns(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        dataset(tmp_path, [row])


def test_flags_name_other_columns(tmp_path):
    flags = {"name_column": "a", "statement_column": "b", "header_column": "c", "split_column": "d"}
    (problem,) = dataset(tmp_path, [{"a": 7, "b": STATEMENT, "c": "open B", "d": "x"}], **flags).problems
    assert (problem.name, problem.split, problem.target.text) == ("7", "x", f"open B\n\n{STATEMENT}{HOLE}")


def test_a_known_answer_is_hidden_from_the_target_or_given(tmp_path):
    write_files(
        tmp_path, {"src/p.lean": PUTNAM.replace("\n", "\r\n").encode("utf-8-sig"), "lakefile.lean": PUTNAM}
    )
    (problem,) = read_dataset(tmp_path, DatasetLayout(), load_settings()).problems
    assert (problem.name, "2 + 2" in problem.target.text) == ("p", False)
    assert "abbrev p_solution : Nat := 2 + 2\n" in problem.target.answered
    assert (
        read_dataset(tmp_path, DatasetLayout(give_answers=True), load_settings()).problems[0].target.text
        == problem.target.answered
    )


def test_each_open_theorem_of_a_file_is_a_problem_without_the_others(tmp_path):
    problems = read_dataset(
        write_files(tmp_path, {"Books/1.lean": CONJECTURES}), DatasetLayout(), load_settings()
    ).problems
    first, _, variant, uses = problems
    assert [one.name for one in problems] == ["N.first", "N.exists_one", "N.first.variant", "N.uses"]
    assert first.columns == {"file": "Books/1.lean", "folder": "Books", "category": "research open"}
    assert first.target.text.endswith(f"answer(sorry) ↔ big = 10{HOLE}")
    assert variant.target.text.endswith(f"theorem first.variant : big > 1{HOLE}")
    kept = ["theorem first :", "follows", "theorem proved", "theorem exists_one", "def one"]
    assert [text in variant.target.text for text in kept] == [False, False, True, False, False]
    assert [text in uses.target.text for text in kept] == [False, False, True, True, True]


@pytest.mark.parametrize("imports", ["import A\nimport B", ["A", "B"], ["import A", "import B"]])
@pytest.mark.parametrize("header", ["open C", "import D\nopen C"])
def test_a_row_keeps_both_its_imports_and_its_header(tmp_path, imports, header):
    (problem,) = dataset(tmp_path, [{"imports": imports, "header": header, "statement": STATEMENT}]).problems
    assert problem.target.text == f"import A\nimport B\n{header}\n\n{STATEMENT}{HOLE}"


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        (" : Nat := sorry\n\n-- 2 + 2", " 2 + 2"),
        (" :\n    Nat := by sorry\n--2 + 2", " 2 + 2"),
        (" : Nat := sorry -- 2 + 2", " 2 + 2"),
        (" : Nat := sorry\n-- 2\n--   + 2\n\n-- From a book.", "\n  2\n    + 2"),
    ],
)
def test_an_answer_s_comment_is_found_whole(written, answer):
    target = make_target(f"abbrev p_solution{written}\n/-- Find it. -/\ntheorem p : 4 = p_solution := sorry")
    assert "2" not in target.text and f"Nat :={answer}\n" in target.answered


TWO_ANSWERS = (
    "abbrev a : Nat := sorry\nnoncomputable abbrev b : Nat × Nat := sorry\ntheorem t : (a, a) = b := sorry"
)


@pytest.mark.parametrize("answer", [["1", "(1, 1)"], [1, "(1, 1)"], "[1, (1, 1)]"])
def test_a_column_gives_the_answers_in_order(tmp_path, answer):
    (problem,) = dataset(tmp_path, [{"statement": TWO_ANSWERS, "answer": answer}]).problems
    filled = "noncomputable abbrev a : Nat := 1\nnoncomputable abbrev b : Nat × Nat := (1, 1)\n"
    assert problem.target.answered.startswith(filled)
    with pytest.raises(InputError, match=r"t\.jsonl:1: .* open a, b, but the number of answers is 1"):
        dataset(tmp_path, [{"statement": TWO_ANSWERS, "answer": ["1"]}])


@pytest.mark.parametrize(
    ("above", "statement", "stays"),
    [
        ("theorem step : 1 < 0 := by sorry", "1 = 1", False),
        ("instance step : Inhabited Empty := sorry", "1 = 1", False),
        ("theorem step : ∃ n, n > 0 := sorry", "step.choose > 0", True),
        ("def f : Nat := sorry\ntheorem step : f > 0 := sorry", "f < 9", True),
        ("def f : Nat := sorry\ndef g := f\ntheorem step : g > 0 := sorry", "1 = 1", True),
        ("def T := Nat\ninstance step : Inhabited T := sorry", "(default : T) = default", True),
        (f"{ALL_HOLES}\ntheorem step : 1 < 2 := sorry", "1 = 1", True),
    ],
)
def test_an_unproved_helper_stays_only_if_it_is_part_of_the_problem(tmp_path, above, statement, stays):
    found = dataset(tmp_path, [{"statement": f"{above}\ntheorem t : {statement} := sorry"}])
    assert ("step :" in found.problems[0].target.text) == stays
    assert len(found.notes) == ("theorem step" in above and not stays)


def test_open_instances_and_definitions_that_nothing_uses_are_problems_of_their_own(tmp_path):
    lines = ["instance e : Inhabited Empty := sorry", "def f : Fin 1 := sorry", "theorem g : 1 < 2 := sorry"]
    problems = read_dataset(
        write_files(tmp_path, {"E.lean": "\n".join(lines)}), DatasetLayout(), load_settings()
    ).problems
    assert [one.name for one in problems] == ["e", "f", "E"]
    assert [one.target.text for one in problems] == [line.replace(" := sorry", HOLE) for line in lines]


def test_files_of_one_name_are_named_by_their_folders_and_none_is_silently_left_out(tmp_path):
    proofs = {"alpha": "sorry", "beta": "sorry", "gamma": "rfl"}
    write_files(
        tmp_path, {f"{name}/task.lean": f"theorem t : 1 = 1 := {proof}" for name, proof in proofs.items()}
    )
    found = read_dataset(tmp_path, DatasetLayout(), load_settings())
    assert [one.name for one in found.problems] == ["alpha", "beta"] and "1 (gamma/task.lean)" in found.notes[
        0
    ]


def test_statements_with_the_old_notation_of_sums_get_one_sentence(tmp_path):
    sums = ["∑ k in s, k = 0", "∑ k ∈ s, k = 0 in", "∏ k in s, k = missing"]
    found = dataset(tmp_path, [{"statement": f"theorem t{n} : {one}"} for n, one in enumerate(sums)])
    errors = {0: "unexpected token 'in'; expected ','", 1: "unexpected token 'in'", 2: "Unknown identifier"}
    assert explain_old_syntax(found, {2: errors[2]}) == (set(), "")
    write_files(tmp_path, {"lean-toolchain": "leanprover/lean4:v4.7.0\n"})
    places, sentence = explain_old_syntax(
        read_dataset(tmp_path / "t.jsonl", DatasetLayout(), load_settings()), errors
    )
    assert places == {0} and sentence.startswith("1 of them") and "names leanprover/lean4:v4.7.0." in sentence


@pytest.fixture
def samples(tmp_path):
    """Reads samples for `a`, two problems named `b`, and `c` of another split."""
    rows = [
        {
            "name": name,
            "split": "other" if name == "c" else "test",
            "formal_statement": f"theorem t : {n} = {n} :=",
        }
        for n, name in enumerate("abbc")
    ]
    problems = dataset(tmp_path, rows, splits=["test"])

    def read(*rows):
        found = SampleFile(table(tmp_path, rows, "s.jsonl"), problems, None, None)
        return [(row.problem, row.completions, row.columns) for row in found]

    return read


USER, ASSISTANT = {"role": "user", "content": "Prove it."}, {"role": "assistant", "content": "x"}


@pytest.mark.parametrize(
    ("row", "completions"),
    [
        ({"name": "a", "completion": "x"}, ["x"]),
        ({"Problem ID": " a", "Model Output": None}, [""]),
        ({"task_id": "a", "responses": ["x", "half \ud835"]}, ["x", "half \ufffd"]),
        ({"id": "a", "proofs": "['x', \"y'\"]"}, ["x", "y'"]),
        ({"name": "a", "completion": [USER, ASSISTANT]}, ["x"]),
        ({"name": "a", "outputs": [ASSISTANT, {"text": "y"}, [USER, ASSISTANT]]}, ["x", "y", "x"]),
        ({"a": ["x", "y"]}, ["x", "y"]),
    ],
)
def test_samples_in_their_usual_spellings(samples, row, completions):
    assert samples(row) == [(0, completions, {})]


def test_problems_of_one_name_are_told_apart_or_refused(samples):
    stated = {"formal_statement": "theorem t : 2 = 2 := by\n"}
    rows = [{"name": name, "completion": "x"} for name in ("b#1", "b", "c")]
    assert samples(rows[0], rows[1] | stated, rows[2]) == [
        (1, ["x"], {}),
        (2, ["x"], stated),
        (None, ["x"], {}),
    ]
    with pytest.raises(InputError, match=r"s\.jsonl:2: 'b' could be b#1, b#2"):
        samples(*rows)


def test_every_bad_sample_is_named(samples):
    with pytest.raises(InputError) as raised:
        samples({"name": "z", "completion": "x"}, {"name": "a"}, {"name": "a", "completion": 1})
    assert [(one.line, one.message) for one in raised.value.problems] == [
        (1, "no problem is named 'z'"),
        (2, "completion is missing"),
        (3, "completion should be text or a list of texts, not 1"),
    ]
