"""Reading what models write."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs import draft, load, write_catalog
from checking import outcome, run, said
from leanref.catalog.wording import DEFAULTS
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.syntax.code_blocks import code_blocks
from leanref.syntax.responses import readings

SLOT = DEFAULTS["lean.slot"]
CONTEXT = "def twice (n : Nat) := n + n\n\ndef fourfold (n : Nat) := twice (twice n)\n"
STATEMENT = "example (n : Nat) : fourfold n = 4 * n"
TASK = f"import Init.Core\n\n{CONTEXT}\n{STATEMENT}{SLOT}"
TACTICS = "  unfold fourfold twice\n  omega\n"
THEOREM = f"{STATEMENT} := by\n{TACTICS}"
FILE = TASK.replace(SLOT, f" := by\n{TACTICS}")
HELPER = "theorem twice_eq (n : Nat) : twice n = 2 * n := by unfold twice; omega\n"
USES_HELPER = "unfold fourfold; rw [twice_eq, twice_eq]; omega"

ANSWERS = [FILE, THEOREM, TACTICS, f"by\n{TACTICS}"]
FENCINGS = [
    "{}",
    "{}```",
    "{}```\n\nThat closes it.",
    "```lean4\n{}```",
    "```\n{}```\n",
    "~~~lean\n{}~~~",
    "So: ```Lean\n{}``` and we are done.",
    "Off by +/-1, or by 1 /- 2, it fails.\n```lean\n{}```",
    f"The task is\n```lean\n{STATEMENT} := sorry\n```\nand so\n```lean\n{{}}```",
    "```lean\n{}```\nCompare:\n```lean\n#check Nat.add_mul\n```\n```text\noutput\n```",
    "```lean\n{}",
]
THOUGHTS = [
    "",
    "<think>Hm.</think>",
    f"<think>\n```lean\n{STATEMENT} := by simp\n```\n</think>\n",
    "No.</think>\n",
]
ENDINGS = ["", "<|im_end|>", "<｜end▁of▁sentence｜>", "</s>", "<|eot_id|>assistant\n```lean\nrfl\n```"]
SHAPES = (THOUGHTS, FENCINGS, ANSWERS, ENDINGS)


def wrapped(thought, fencing, answer, ending):
    return thought + fencing.format(answer) + ending


@given(*map(st.sampled_from, SHAPES), st.sampled_from(["\n", "\r\n"]))
def test_no_wrapping_changes_what_is_graded(thought, fencing, answer, ending, line_end):
    response = wrapped(thought, fencing, answer, ending).replace("\n", line_end)
    assert readings(TASK, response, SLOT)[0].split() == FILE.split()


@given(
    st.lists(
        st.sampled_from(["```", "~~~", "lean", "\n", " ", "/-", "-/", "</think>", "theorem a", ":= by", ":"])
    )
)
def test_anything_has_one_to_three_readings(pieces):
    response = "".join(pieces)
    assert bool(response.strip()) <= len(readings(TASK, response, SLOT)) <= 3


@pytest.mark.parametrize("piece", ["~", "`", " /- ", "```lean\nx\n```\n", "</think>", " ", "```a "])
def test_a_long_run_of_anything_is_read(piece):
    """At this length, quadratic reading would outlast the test's time limit."""
    assert code_blocks("```lean\nrfl\n" + piece * 100_000)


@pytest.mark.parametrize(
    ("response", "code"),
    [
        ("1. So:\n   ```lean\n   a\n     b\n   ```", "a\n  b\n"),
        ("Here:\n```\ncut short", "cut short"),
        ("````lean\n/-- ```x``` -/\n```\na\n````", "/-- ```x``` -/\n```\na\n"),
        ("/-!\n```lean\nnot this\n```\n-/\nexample : True := trivial",) * 2,
        ("<think>\n```lean\nonly this\n```\n</think>", "only this\n"),
    ],
)
def test_a_block_is_found(response, code):
    assert code_blocks(response) == [code]


def test_real_lean_passes_what_is_right_and_one_sample_stays_one_attempt(tmp_path):
    source = f"import Init.Core\n\n{CONTEXT}\n{THEOREM.replace('example', 'theorem t')}"
    core = load(write_catalog(tmp_path, [draft("t", context=CONTEXT)], {"Lib/A.lean": source})).cores["t"]
    task, chance = core.row["lean_task"], random.Random(0)
    right = [
        f"def fourfold (n : Nat) := twice (twice n)\n\n{THEOREM}",
        f"```lean\n{HELPER}```\nThen:\n```lean\n{STATEMENT} := by {USES_HELPER}\n```",
        f"```lean\n{THEOREM}```\nFor instance:\n```lean\nexample : fourfold 1 = 5 := rfl\n```",
        TACTICS.strip(),
        "have h : fourfold n = twice (twice n) := by\n    rfl\n  rw [h]; unfold twice; omega",
        "have h : fourfold n = twice (twice n) := by\n  rfl\nrw [h]; unfold twice; omega",
        *(wrapped(*map(chance.choice, SHAPES)) for _ in range(10)),
    ]
    wrong = [
        f"```lean\n{THEOREM}```\nBetter:\n```lean\n{STATEMENT} := by rfl\n```",
        f"<think>\n```lean\n{THEOREM}```\n</think>\n{STATEMENT} := by rfl",
        f"def fourfold (n : Nat) := 4 * n\n\n{STATEMENT} := rfl",
        f"```lean\n{HELPER.partition(':=')[0]}:= sorry\n```\n```lean\n{STATEMENT} := by {USES_HELPER}\n```",
    ]
    pairs = [
        {
            "id": f"{n:02}",
            "target": task.replace(SLOT, " := sorry\n"),
            "source": text,
            "read": "response",
        }
        for n, text in enumerate(right + wrong)
    ]
    items = run(GradeLean(pairs=pairs))["items"]
    expected = ["passed"] * len(right) + ["compile-error"] * 3 + ["sorry"]
    assert list(map(outcome, items)) == expected, list(map(said, items))


OPEN_ANSWER = (
    "open Nat\n\ndef half (n : Nat) := n / 2\n\nabbrev p_solution : Nat := sorry\n\n"
    "/-- Find it. -/\ntheorem p : half (succ 7) = p_solution :=\nsorry\n"
)
FILLED = "abbrev p_solution : Nat := 4\n"
PROVED = "theorem p : half (succ 7) = p_solution := by decide\n"
IN_NAMESPACE = "namespace A\n\ndef two := 2\n\ntheorem t : let n := two; n = 2 := by\n  sorry\n\nend A\n"
CONTINUED = "theorem t (a b : Nat) (h : a = b) : b = a := by\n  sorry\n"
DATASET_CASES = [
    (OPEN_ANSWER, FILLED + PROVED, "passed"),
    (OPEN_ANSWER, f"def four := 4\nabbrev p_solution : Nat := four\n{PROVED}", "passed"),
    (OPEN_ANSWER, f"def half (n : Nat) := n / 2\n{FILLED}{PROVED}", "passed"),
    (OPEN_ANSWER, f"```lean\n{FILLED}```\nand so\n```lean\n{PROVED}```", "passed"),
    (OPEN_ANSWER, f"```lean\n{FILLED}```\nand so\n```lean\ndecide\n```", "passed"),
    (OPEN_ANSWER.replace("/-- F", "def next := p_solution + 1\n/-- F"), FILLED + PROVED, "passed"),
    (OPEN_ANSWER, FILLED.replace("4", "5") + PROVED, "compile-error"),
    (OPEN_ANSWER, FILLED + PROVED.replace("decide", "sorry"), "sorry"),
    (IN_NAMESPACE, "  rfl", "passed"),
    (IN_NAMESPACE, "namespace A\ntheorem t : let n := two; n = 2 := rfl\nend A", "passed"),
    (CONTINUED, "  -- The theorem is symmetry.\n  subst h\n  rfl\n```\nThat is:\n```\nb = a\n```", "passed"),
    (CONTINUED, "  /- By\n  symmetry. -/\n  omega\n\n/-- Next. -/\ntheorem other : 1 = 2 := by\n", "passed"),
    (CONTINUED, "  theorem t (a b : Nat) (h : a = b) : b = a := by\n    omega", "passed"),
    (CONTINUED, " by\nsubst h\nrfl", "passed"),
    (CONTINUED, " subst h\n  rfl", "passed"),
    (CONTINUED, "  skip\n\ntheorem other : 1 = 1 := rfl", "compile-error"),
]


def test_a_response_to_a_dataset_s_target_is_read_as_its_author_meant_it():
    pairs = [
        {"id": f"{n:02}", "target": target, "source": response, "read": "response"}
        for n, (target, response, _) in enumerate(DATASET_CASES)
    ]
    items = run(GradeLean(pairs=pairs))["items"]
    assert list(map(outcome, items)) == [case[2] for case in DATASET_CASES], list(map(said, items))
