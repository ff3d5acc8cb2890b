"""The scoring rules. Harbor's verifier runs this same source, so it uses the standard library alone."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

RULES_VERSION = 1
CHOICES = {"agree": ("promote", "decline"), "outcome": ("promote_now", "hold_for_verification")}

# The gold of one decision, and whether the answer matched it.
Mark = tuple[str, bool]


def is_valid(task: Mapping[str, Any], answer: Any) -> bool:
    choices = CHOICES[task["family"]]
    if task["family"] == "outcome":
        return answer in choices
    return (
        isinstance(answer, dict)
        and answer.keys() == task["answer"].keys()
        and all(ruling in choices for ruling in answer.values())
    )


def marks(task: Mapping[str, Any], answer: Any) -> list[Mark]:
    """One for each decision in the task. A missing or malformed answer gets all of them wrong."""
    if task["family"] == "outcome":
        return [(task["answer"], answer == task["answer"])]
    valid = is_valid(task, answer)
    return [(gold, valid and answer[id] == gold) for id, gold in task["answer"].items()]


def mean_recall(counts: Iterable[tuple[int, int]]) -> Fraction:
    """From each class's right answers and total. A class that the gold lacks is left out."""
    recalls = [Fraction(right, total) for right, total in counts if total]
    return sum(recalls, Fraction()) / len(recalls)


def balanced_accuracy(marked: Iterable[Mark]) -> Fraction:
    seen = Counter(marked)
    classes = {gold for gold, _ in seen}
    return mean_recall((seen[gold, True], seen[gold, True] + seen[gold, False]) for gold in classes)


def reward(reference: Mapping[str, Any], response: Any) -> float:
    """The score of one task, given a row of a responses file."""
    is_bound = (
        isinstance(response, dict)
        and all(response.get(field) == reference[field] for field in ("id", "prompt_sha256"))
        and type(response.get("attempt")) is int
        and response["attempt"] == 1
    )
    return float(balanced_accuracy(marks(reference, response.get("answer") if is_bound else None)))
