"""Where calls share a process for speed, no verdict depends on what came before."""

import os

import pytest

from checking import BACKENDS, grade_text, new_checker, outcome, run, said
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.lean.effects import is_inert
from leanref.lean.fork import engine
from leanref.sandbox.driver import Sandbox
from leanref.syntax.header import parse_header
from sandboxes import processes_of

GOAL = "theorem goal : 1 = 1 := "
CLEAN = f"theorem step : 1 = 1 := rfl\n{GOAL}step"
OPEN = f"theorem step : 1 = 1 := sorry\n{GOAL}step"


@pytest.fixture(scope="module", params=BACKENDS)
def checker(request):
    with new_checker(request.param, engine="fork", parallel=1) as checker:
        checker.machine.variables["MARK"] = f"shared-{request.param}-{os.getpid()}"
        yield checker


@pytest.fixture
def resumed(monkeypatch):
    """For each request, its task and whether a process that had stayed answered it."""
    seen, real = [], Sandbox._run

    def spy(self, work, is_resumed, cancel):
        seen.append((work.request["task"], is_resumed))
        return real(self, work, is_resumed, cancel)

    monkeypatch.setattr(Sandbox, "_run", spy)
    return seen


def checked(checker, texts, **fields):
    files = [{"id": f"{number:02}", "source": f"{text}\n-- {number}"} for number, text in enumerate(texts)]
    return list(map(outcome, run(CheckLean(files=files, **fields), None, checker)["items"]))


def test_a_jobs_files_share_a_process_and_another_jobs_do_not(checker, resumed):
    for _ in range(2):
        resumed.clear()
        assert checked(checker, [CLEAN, OPEN, CLEAN]) == ["passed", "sorry", "passed"]
        assert resumed[:2] == [("check", False), ("check", True)]


def test_a_file_with_effects_is_the_last_in_its_process(checker):
    changes = '#eval show IO Unit from do\n  if (← IO.stdGenRef.get).s1 == 5 then throw (.userError "seen")\n  IO.stdGenRef.set ⟨5, 5⟩'
    assert checked(checker, [CLEAN, changes, changes, changes]) == ["passed"] * 4


def test_a_limit_costs_the_next_file_nothing(checker):
    loop = "partial def spin (n : Nat) : Nat := spin (n + 1)\n#eval spin 0"
    assert checked(checker, [CLEAN, loop, CLEAN], timeout=3) == ["passed", "limit timeout", "passed"]


def test_one_judge_tells_apart_solutions_that_use_the_same_names(checker, resumed):
    pairs = [
        {"id": f"{n:02}", "target": f"{GOAL}sorry", "source": f"{OPEN if n % 2 else CLEAN} -- {n}"}
        for n in range(40)
    ]
    assert list(map(outcome, run(GradeLean(pairs=pairs), None, checker)["items"])) == ["passed", "sorry"] * 20
    assert ("judge", True) in resumed
    # One solution follows the target, which is stated once. All others start afresh.
    assert (resumed.count(("declare", True)), resumed.count(("declare", False))) == (1, 40)


def test_what_a_target_starts_is_dead_before_the_verdict(checker, monkeypatch, resumed):
    monkeypatch.setattr(engine, "is_inert", lambda text, header: True)  # As if it had hidden its words.
    target = f"""#eval show IO Unit from do
  IO.FS.writeFile "/tmp/Sleep.lean" "#eval IO.sleep 600000"
  discard <| IO.Process.spawn {{ cmd := "lean", args := #["/tmp/Sleep.lean"], setsid := true, stdout := .null }}
{GOAL}"""
    for proof, expected in (("sorry", "passed"), ("rfl", "error invalid-target")):
        item = grade_text(target + proof, CLEAN, checker)
        assert outcome(item) == expected, said(item)
        assert "lean" not in [process.name() for process in processes_of(checker.machine.variables["MARK"])]
    assert resumed[1] == ("declare", True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("#eval [1, 2].map (· + 1)", True),
        ("import Lean\nexample : True := by simp", True),
        ("import Mathlib\nexample : #[1].size = 1 := by norm_num", True),
        ("import Mathlib\n#eval anything", False),
        ("import Lean\nrun_cmd pure ()", False),
        ("def a : BaseIO Unit := pure ()", False),
        ("unsafe def a := 1", False),
    ],
)
def test_which_texts_are_inert(text, expected):
    assert is_inert(text, parse_header(text)) == expected


def test_no_file_sees_the_search_index_of_an_earlier_one(checker, resumed):
    # With the attribute, the index files the lemmas about `Nat.lcm` under another key.
    goal = "example (a b : Nat) : Nat.min a b = Nat.min b a ∨ a.gcd b = b.gcd a := .inr (by rw?)"
    spoils = f"set_option allowUnsafeReducibility true\nattribute [local reducible] Nat.lcm\n{goal}"
    searches = "example (a b : Nat) : a.lcm b = b.lcm a := by rw?"
    alone = checked(checker, [searches])
    assert checked(checker, [spoils, searches])[1:] == alone == ["passed"]
    assert resumed[-1] == ("check", True)
