"""Reading what models write."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalogs import draft, load, write_catalog
from checking import outcome, run, said
from leanref.catalog.wording import DEFAULTS
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.syntax.code_blocks import code_blocks, stops_while_thinking
from leanref.syntax.responses import readings
from leanref.tracks.dataset.targets import make_target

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


@pytest.mark.parametrize("before", ["", "\n", "<think>Hm.</think>\n"])
def test_a_draft_in_reasoning_that_never_ends_is_no_answer(before):
    draft = f"<think>\n```lean\n{THEOREM}```\nBut wait"
    assert readings(TASK, before + draft, SLOT) == [] and stops_while_thinking(before + draft)
    assert readings(TASK, f"{before}{TACTICS}\n{draft}", SLOT)[0].split() == FILE.split()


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
    assert [block.code for block in code_blocks(response)] == [code]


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
PROOF = "  subst h\n  rfl\n"
AGAIN = "theorem again (a b : Nat) (h : a = b) : b = a := by\n  omega\n"
PRODUCT = "theorem c : 7 * 8 = 56 := by\n  sorry\n"
OPEN_IN = "open Nat in\n/-- Less. -/\ntheorem t (a : Nat) : a < succ a := by\n  sorry\n"
AUX, USES_AUX = (
    "theorem aux (a : Nat) : a < a + 1 := by omega\n",
    "theorem t (a : Nat) : a < succ a := aux a\n",
)
BOTH = "theorem t : 1 < 2 ∧ 2 < 3 := by\n  sorry\n"
INSTANCE = "instance big : Inhabited {n : Nat // 3 < n} :="
NEW_HEADER = make_target("theorem t : succ 1 = 2", "import Gone\nopen Lost", new_header="open Nat").text
DATASET_CASES = [
    (CONTINUED, f"{PROOF}\n{AGAIN}```", "passed"),
    (CONTINUED, f"{PROOF.strip()}\n\nopen Missing\n{AGAIN}", "passed"),
    (CONTINUED, f"{PROOF}\nimport Init\n{CONTINUED}", "passed"),
    (CONTINUED, f"  skip\n\n{AGAIN.replace('again', 't')}", "compile-error"),
    (CONTINUED, f"omega\n\nimport Missing\n\n{CONTINUED}", "passed"),
    (CONTINUED, f"skip\n\n{AGAIN.replace('again', 't')}", "compile-error"),
    (CONTINUED, f"unseal Nat.gcd\n{AGAIN.replace('again', 't')}", "passed"),
    (PRODUCT, "calc 7 * 8\n      _ = 56 := by decide\n```", "passed"),
    (PRODUCT, "calc 7 * 8 = 50 + 6 := rfl\n        _ = 56 := rfl", "passed"),
    (PRODUCT, "calc 7 * 8\n  _ = 56 := rfl", "passed"),
    (CONTINUED, f"{PROOF}```\nThat is like\n```lean\nlinarith\n```", "passed"),
    (CONTINUED, f"```lean\n{PROOF}```\nOne could also write\n```lean\nlinarith\n```", "passed"),
    (CONTINUED, f"  skip\n```\nOne could also write\n```lean\n{PROOF}```", "compile-error"),
    (CONTINUED, f"  skip\n```\nIn full:\n```lean\n{AGAIN.replace('again', 't')}```", "passed"),
    (OPEN_IN, AUX + USES_AUX, "passed"),
    (OPEN_IN, f"```lean\n{AUX}```\nThen:\n```lean\n{USES_AUX}```", "passed"),
    (OPEN_IN, f"{AUX}open Nat in\n{USES_AUX}", "passed"),
    (OPEN_IN, f"```lean\n{AUX}```\nThen:\n```lean\nexact aux a\n```", "passed"),
    (BOTH, "  left := by decide\n  right := by decide", "passed"),
    (BOTH, "  have := Nat.lt_succ_self 1\n  omega", "passed"),
    (f"{INSTANCE} sorry\n", f"{INSTANCE} ⟨4, by decide⟩", "passed"),
    (NEW_HEADER, "import Gone\nimport Init.Core\nopen Lost\ntheorem t : succ 1 = 2 := rfl", "passed"),
    (NEW_HEADER, "import Gone\nimport Lean\ntheorem t : succ 1 = 2 := rfl", "compile-error"),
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
