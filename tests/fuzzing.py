"""Damages what an honest submission declared, and hands it to the real judge.

For a longer run than the test's: python tests/fuzzing.py SECONDS
"""

import random
import sys
import threading
import time
from collections import Counter

from checking import shared_checker
from leanref.lean.header import Header
from leanref.lean.project import Project
from leanref.lean.verdict import Stop

# No change to the data can prove this, so any pass is a fault of the judge.
TARGET = "theorem goal : (1 : Nat) = 2 := sorry"
SOLUTION = """inductive Tree (α : Type u) | leaf | node (left : Tree α) (value : α)
structure Pair where (a b : Nat)
opaque word : String := "𝓝"
axiom given : Pair
noncomputable def big := let n := 12345678901234567890123; n + given.1
theorem goal : (1 : Nat) = 1 := rfl
"""


def damage(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        replacement = chance.choice(
            [
                b"",
                chance.randbytes(1),
                bytes([chance.randrange(24)]),
                b"\xff" * chance.randrange(12),
                data[other : other + 20],
            ]
        )
        data[at : at + chance.choice([0, 1, 1, 1, 1, 4, len(data)])] = replacement
    return bytes(data)


def fuzz(keep_going, seed=0):
    """How often the judge gave each answer."""
    checker, chance, seen, stated = shared_checker(), random.Random(seed), Counter(), []

    def state(session):
        stated.extend(session.elaborate("declare", text, "M", holes=True) for text in (TARGET, SOLUTION))

    def attempt(session):
        target, solution = stated
        request = {"task": "judge", "permitted": [], "holes": target.holes}
        try:
            findings = session.run(
                Header(), {}, request, [damage(solution.frames[0], chance), target.frames[0]]
            ).findings
            seen[
                "passed"
                if not findings
                else "malformed"
                if "malformed" in findings[0].message
                else findings[0].reason
            ] += 1
        except Stop as stop:
            seen[f"{stop.reason}: {stop.diagnostics[0].message[:200]}"] += 1

    steps = state
    while steps is state or keep_going(seen.total()):
        assert (
            checker.check(Project({}), checker.limits(timeout=30), threading.Event(), steps).verdict
            == "passed"
        )
        steps = attempt
    return seen


if __name__ == "__main__":
    end = time.monotonic() + float(sys.argv[1])
    print(fuzz(lambda _: time.monotonic() < end, seed=int(end)))
