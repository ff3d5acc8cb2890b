"""Damages what an honest submission declared, and hands it to the real judge.

For a longer run than the test's: python tests/fuzzing.py SECONDS
"""

import random
import sys
import time
from collections import Counter

from checking import shared_checker
from leanref.lean.checker import Terms
from leanref.lean.engine import Text
from leanref.lean.project.files import Project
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
    checker, chance, seen = shared_checker(), random.Random(seed), Counter()
    workspace = checker.machine.open(Project({}))
    with checker.engine(workspace, Terms(checker.limits(timeout=30))) as lean:
        unit = workspace.unit(None)
        target, solution = (lean.elaborate(Text(text, unit, True), holes=True) for text in (TARGET, SOLUTION))
        while keep_going(seen.total()):
            damaged = damage(solution.frames[0], chance)
            try:
                findings = lean.judge(
                    [], unit, [], damaged, target.frames[0], holes=target.holes_for_judge
                ).findings
            except Stop as stop:
                seen[f"{stop.verdict.reason}: {stop.verdict.errors[0].message[:200]}"] += 1
            else:
                is_malformed = findings and "malformed" in findings[0].message
                seen["malformed" if is_malformed else findings[0].reason if findings else "passed"] += 1
    return seen


if __name__ == "__main__":
    end = time.monotonic() + float(sys.argv[1])
    print(fuzz(lambda _: time.monotonic() < end, seed=int(end)))
