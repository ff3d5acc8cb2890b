"""What an agent is told: where Lean's messages are placed, and how they are cut."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.results.episodes import Step
from leanref.syntax.responses import readings
from leanref.syntax.scratch import in_context
from leanref.tracks.episodes.feedback import Places, outcome_of
from leanref.wire import Budget, Feedback

CONTEXT = "import Std\n\ndef one := 1\n\nlemma first : True := by\n  trivial\n\n"
TASK = CONTEXT + "theorem t : one = 1 := by\n  sorry\n"


def item(verdict="failed", reason="compile-error", said=()):
    diagnostics = [{"severity": kind, "message": text, "file": "t", "line": 1} for kind, text in said]
    return {
        "id": "t",
        "verdict": verdict,
        "reason": reason,
        "diagnostics": diagnostics,
        "sorries": [],
    }


def step(action="check"):
    return Step(task="t", episode=1, number=1, previous="", action=action, source="rfl")


@pytest.mark.parametrize(
    ("sent", "line", "column"),
    [
        ("trivial", 1, 0),
        ("skip\r\ntrivial\r\n", 2, 0),
        ("theorem t : one = 1 := by\n    trivial", 2, 4),
        ("Here it is.\n```lean\ntheorem t : one = 1 := by\n  trivial\n```\nDone.", 4, 2),
        (TASK.replace("sorry", "trivial"), 9, 2),
    ],
)
def test_a_place_is_in_the_text_that_was_sent(sent, line, column):
    graded = readings(TASK, sent.replace("\r", ""))[0]
    *before, last = graded[: graded.rindex("trivial")].split("\n")
    places = Places(sent, graded)
    assert places.of({"line": len(before) + 1, "column": len(last)}) == {"line": line, "column": column}
    assert bool(places.of({"line": 3, "column": 0})) == ("def one" in sent)


@given(
    st.lists(
        st.tuples(st.sampled_from(["error", "warning", "info"]), st.text(max_size=9), st.integers(1, 3000)),
        max_size=12,
    ),
    st.integers(1, 8),
)
def test_a_reply_fits_its_size_and_starts_with_the_first_error(parts, size_kb):
    said = [(kind, text * times) for kind, text, times in parts]
    outcome = outcome_of(item(said=said), step(), "rfl", Budget(feedback_kb=size_kb))
    left = {"task": "t", "checks_left": 1000, "cpu_seconds_left": 1234567.891, "submitted": False}
    reply = Feedback(**left, **outcome, action="check", sha256="0" * 64)
    assert len(reply.model_dump_json(indent=2).encode()) <= size_kb * 1024
    assert reply.is_cut == (sorted((one.severity, one.text) for one in reply.messages) != sorted(said))
    if errors := [text for kind, text in said if kind == "error"]:
        assert reply.messages[0].text[:3] == errors[0][:3]


def test_a_long_goal_keeps_its_end():
    goal = "unsolved goals\n" + "h : True\n" * 5000 + "⊢ False"
    first, second = outcome_of(item(said=[("error", goal), ("info", "Nat")]), step(), "rfl", Budget())[
        "messages"
    ]
    assert (first["text"][:14], first["text"][-7:], second["text"]) == ("unsolved goals", "⊢ False", "Nat")


def test_a_free_step_carries_no_output_of_the_text():
    outcome = outcome_of(item("error", "sandbox", [("error", "smuggled")]), step(), "rfl", Budget())
    assert ("smuggled" in json.dumps(outcome["messages"]), outcome["fault"]) == (False, "smuggled")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("#check one", CONTEXT),
        ("def one := 2", "import Std\n\n"),
        ("import Lean\n#check 1", ""),
    ],
)
def test_scratch_text_follows_what_it_does_not_bring_itself(text, start):
    assert in_context(TASK, text) == start + text
