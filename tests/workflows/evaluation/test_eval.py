"""`leanref eval` and the reward, with real Lean in this process."""

import json
import multiprocessing
import pickle
import re

import pytest

from leanref.errors import InputError
from leanref.reward import LeanReward
from leanref.settings import load_settings
from leanref.tracks.dataset.tables import read_table
from leanref.tracks.dataset.targets import Target
from leanref.wire import Options
from leanref.workflows.evaluation.graders import LocalGrader
from leanref.workflows.evaluation.ledger import Ledger

STATEMENTS = {
    "easy": "theorem easy : 1 = 1 :=",
    "false": "theorem no : 1 = 2 := by",
    "broken": "theorem broken : Missing.name := by sorry",
    "empty": "theorem empty : 2 = 2",
}
COMPLETIONS = {"easy": ["sorry", "rfl", "rfl", "=skip"], "false": ["rfl"] * 4, "broken": ["rfl"] * 4}


def test_a_run_is_scored_broken_down_and_tabulated(command, inputs, tmp_path):
    flags = ["--k", "1,2", "--by", "tags", "--by", "verdict", "--format", "csv", "--output", tmp_path / "out"]
    printed = command("eval", *inputs(STATEMENTS, COMPLETIONS), *flags, "--json")
    report = json.loads(printed.out)
    assert "broken: Unknown identifier" in printed.err
    assert [one["name"] for one in report["invalid_statements"]] == ["broken"]
    assert report["score"]["pass_at_k"] == pytest.approx({"1": 1 / 2 / 4, "2": 5 / 6 / 4})
    assert report["score_of_compiling"]["pass_at_k"] == pytest.approx({"1": 1 / 2 / 3, "2": 5 / 6 / 3})
    assert report["breakdown"]["tags"]["e"]["score"]["pass_at_k"]["1"] == 1 / 2 / 2
    assert report["breakdown"]["verdict"]["0"]["score_of_compiling"]["pass_at_k"] == {"1": 1 / 4, "2": 1 / 2}
    assert report["reasons"] == {
        "passed": {"proof": 2},
        "failed": {"sorry": 1, "compile-error": 5},
        "skipped": {"invalid-target": 4},
    }
    rows = [row.values for row in read_table(tmp_path / "out" / "samples.csv", 1)]
    shown = [(row["verdict"], row["completion"], row["input_verdict"]) for row in rows[2:4]]
    assert (len(rows), shown) == (12, [("passed", "rfl", "0"), ("failed", "'=skip", "1")])
    assert "verified the hashes of 4 files" in command("verify", tmp_path / "out").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            ["--k", "1,5"],
            "pass@5 needs 5 samples of each problem, but easy has 4, false has 4, broken has 4;",
        ),
        (["--k", "0"], "write whole numbers from 1"),
        (["--k", "1", "--first-success"], "--first-success gives only pass@4"),
        (["--by", "topic"], "those to choose from are tags, verdict"),
        (["--by", "verdict", "--first-success"], "needs them all graded"),
    ],
)
def test_what_cannot_be_reported_is_refused_before_lean_runs(command, inputs, home, flags, message):
    assert message in command("eval", *inputs(STATEMENTS, COMPLETIONS), *flags, code=2).err
    assert list(home.iterdir()) == []


def test_an_interrupted_run_resumes_and_first_success_grades_no_more_than_it_needs(
    command, inputs, monkeypatch, home
):
    files = inputs(STATEMENTS, {"easy": ["skip", "rfl", "trivial"], "false": ["skip", "rfl", "trivial"]})
    graded, record = [], Ledger.record

    def press_ctrl_c_at_the_second(ledger, problem, number, item):
        record(ledger, problem, number, item)
        graded.append(item["id"])
        if len(graded) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Ledger, "record", press_ctrl_c_at_the_second)
    arguments = ["eval", *files, "--first-success", "--no-cache"]
    assert "the same command resumes" in command(*arguments, code=130).err
    printed = command(*arguments, "--json")
    assert "resuming, with 2 verdicts" in printed.err
    assert sorted(graded) == ["easy#1", "easy#2", "false#1", "false#2", "false#3"]
    report = json.loads(printed.out)
    assert (report["score"]["pass_at_k"], report["reasons"]["skipped"]) == (
        {"3": 1 / 4},
        {"already-solved": 1},
    )
    assert list((home / "evaluations").iterdir()) == []


def test_known_answers_are_checked_and_disproofs_are_counted_apart(command, inputs, tmp_path):
    statement = "abbrev a_solution : Nat := sorry\n-- 2\ntheorem a : a_solution % 2 = 0 := sorry"
    answers = [f"abbrev a_solution : Nat := {n}\ntheorem a : a_solution % 2 = 0 := rfl" for n in (2, 4)]
    statements = {"a": statement, "b": STATEMENTS["false"], "c": statement.replace("-- 2", "-- No.such")}
    completions = {"a": answers, "b": ["theorem no : ¬ 1 = 2 := by decide"], "c": answers}
    flags = ["--allow-disproof", "--json", "--output", tmp_path / "out"]
    report = json.loads(command("eval", *inputs(statements, completions), *flags).out)
    assert report["reasons"] == {
        "passed": {"proof": 1, "disproof": 1},
        "failed": {"wrong-answer": 1},
        "skipped": {"invalid-target": 2},
    }
    assert (report["score"]["solved"], report["score_with_disproofs"]["solved"]) == (1, 2)
    assert report["policy"]["allow_disproof"] is True
    first = next(read_table(tmp_path / "out" / "samples.jsonl", 1)).values
    assert (first["answers"], first["answer_checked"]) == ([{"name": "a_solution", "value": "2"}], True)


def test_a_library_that_is_missing_is_no_score_of_zero(command, inputs):
    printed = command("eval", *inputs({"a": "import Mathlib\ntheorem a : 1 = 1"}, {"a": ["rfl"]}), code=3)
    assert ("none of the 1 statements compiles" in printed.err, printed.out) == (True, "")


def test_the_reward_tells_no_verdict_from_wrong():
    statements = [STATEMENTS[name] for name in ("easy", "easy", "false", "broken", "easy")]
    completions = ["rfl", "", "rfl", "rfl", [{"role": "assistant", "content": "```lean\nrfl\n```"}]]
    logged = {}
    with LeanReward() as reward:
        extras = {"prompts": [""] * 5, "trainer_state": object(), "log_metric": logged.__setitem__}
        assert reward(completions=completions, formal_statement=statements, **extras) == [1, 0, 0, None, 1]
        assert logged == {"leanref/no_verdict": 1 / 5}
        with pytest.raises(InputError, match="statement_column; the columns are goal"):
            pickle.loads(pickle.dumps(reward))(completions=["rfl"], goal=["True"])


def test_the_reward_works_in_a_forked_process_and_still_in_its_parent():
    def score(word):
        return reward([f"rfl -- {word}", f"skip -- {word}"], formal_statement=[STATEMENTS["easy"]] * 2)

    def in_child():
        sending.send(score("child"))
        reward.close()

    forking = multiprocessing.get_context("fork")
    receiving, sending = forking.Pipe(duplex=False)
    with LeanReward() as reward:
        assert score("before") == [1, 0]
        (child := forking.Process(target=in_child)).start()
        try:
            assert receiving.poll(300) and receiving.recv() == [1, 0]
            child.join(60)
        finally:
            child.kill()
        assert score("after") == [1, 0]


FAILURES = [
    ("intro h\n  exact (h", "cut-off"),
    ("<think>so the proof is", "cut-off"),
    ("", "empty"),
    ("intro h\n  exact ) h", "syntax"),
    ("intro h\n  exact Nat.no_such h", "unknown-name"),
    ("intro h\n  exact h", "type-error"),
    ("intro h\n  assumption", "failed-tactic"),
    ("intro h", "unsolved-goals"),
    ("theorem t (n : Nat) : n = n := rfl", "changed-statement"),
    ("intro h\n  sorry", "sorry"),
]


def test_each_failure_is_explained_counted_and_shown(command, inputs, tmp_path):
    statements = {"<b>t": "theorem t (n : Nat) : n < 1 → n = 0 := by"}
    files = inputs(statements, {"<b>t": [text for text, _ in FAILURES]})
    printed = command("eval", *files, "--output", tmp_path / "out").out
    rows = [row.values for row in read_table(tmp_path / "out" / "samples.jsonl", 1)]
    assert [row["failure"] for row in rows] == [kind for _, kind in FAILURES]
    unknown, unsolved = rows[4], rows[7]
    (error,) = unknown["errors"]
    assert unknown["text"].splitlines()[error["line"] - 1][error["column"] :] == "Nat.no_such h"
    assert (unsolved["errors"][0]["message"], unsolved["errors"][0]["goals"]) == (
        "unsolved goals",
        "n : Nat\nh : n < 1\n⊢ n = 0",
    )
    assert "Why they failed: 2 cut-off, 1 changed-statement" in printed
    assert "Commonest unknown names: 1 Nat.no_such\nUnsolved: <b>t\n" in printed
    page = (tmp_path / "out" / "report.html").read_text()
    assert (page.count("<circle"), page.count('class="interval"')) == (5, 5)
    assert "<td>&lt;b&gt;t</td>" in page and not re.search("<script|src=|href=", page)
    command("verify", tmp_path / "out")
    with LeanReward() as reward:
        (item,) = reward.grade([FAILURES[4][0]], formal_statement=list(statements.values()))
    assert (item["text"], item["diagnostics"][0]["line"]) == (unknown["text"], error["line"])


def test_eval_and_the_reward_stop_at_the_first_error_unless_told_not_to(command, inputs, tmp_path):
    statement, sample = "theorem t : False := by", "have h : 1 = 2 := by omega\nexact missing"
    files = inputs({"t": statement}, {"t": [sample]})
    for name, flags, expected in (("first", [], (1, True)), ("all", ["--all-errors"], (2, None))):
        command("eval", *files, "--output", tmp_path / name, *flags)
        (row,) = (row.values for row in read_table(tmp_path / name / "samples.jsonl", 1))
        assert (len(row["errors"]), row["stopped_early"]) == expected
    for options, count in (({}, 1), ({"stop_at_first_error": False}, 2)):
        with LeanReward(**options) as reward:
            assert len(reward.grade([sample], formal_statement=[statement])[0]["errors"]) == count


def test_a_slow_sample_does_not_hold_back_the_next_job():
    target = Target("theorem t : True := by\n  sorry\n")
    pairs = [target.pair("slow", "sleep 600000"), target.pair("quick", "trivial")]

    def leave(item):
        raise LookupError(item["id"])

    # One item to a job.
    grader = LocalGrader({}, Options(no_cache=True), load_settings(max_items=1, parallel=2))
    with grader, pytest.raises(LookupError, match="quick"):
        grader.grade(pairs, leave)
