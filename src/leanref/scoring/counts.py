"""Counts the verdicts of each problem's samples, and computes pass@k from the counts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from leanref.lean.verdict import UNCONFIRMED
from leanref.results.evaluation import ProblemScore
from leanref.scoring import intervals
from leanref.scoring.pass_at_k import pass_at_k


@dataclass(slots=True)
class Count:
    """How many samples one problem has, and how many of them had each outcome."""

    samples: int = 0
    passed: int = 0
    disproved: int = 0
    no_verdict: int = 0
    # Samples that failed only because their answer could be neither confirmed nor refuted.
    unconfirmed: int = 0

    @classmethod
    def of(cls, items: Iterable[Mapping[str, Any]]) -> "Count":
        count = cls()
        for item in items:
            count.add(item)
        return count

    @classmethod
    def of_row(cls, row: ProblemScore) -> "Count":
        return cls(row.samples, row.passed, row.disproved, row.no_verdict, row.unconfirmed)

    def row(self) -> dict[str, int]:
        """The counts as a report stores them. `unconfirmed` is left out when it is zero."""
        return {name: number for name, number in asdict(self).items() if number or name != "unconfirmed"}

    def add(self, item: Mapping[str, Any]) -> None:
        self.samples += 1
        self.passed += item["verdict"] == "passed" and item["reason"] != "disproof"
        self.disproved += item["reason"] == "disproof"
        self.no_verdict += item["verdict"] == "error"
        self.unconfirmed += item["reason"] == UNCONFIRMED

    def with_unconfirmed(self) -> "Count":
        return Count(self.samples, self.passed + self.unconfirmed, self.disproved, self.no_verdict)

    def with_disproofs(self) -> "Count":
        return Count(self.samples, self.passed + self.disproved, 0, self.no_verdict)

    def estimate(self, k: int) -> float | None:
        """The problem's pass@k, from the samples that have a verdict.

        Returns None if missing verdicts leave fewer than k samples, and none of those passed.
        """
        judged = self.samples - self.no_verdict
        if self.no_verdict and judged < k:
            return 1.0 if self.passed else None
        return pass_at_k(judged, self.passed, k)


def score(counts: Collection[Count], ks: Sequence[int]) -> dict[str, Any]:
    """The score as a report stores it. A pass@k is None if some problem has too few samples or verdicts."""
    found: dict[str, Any] = {"problems": len(counts), "solved": sum(count.passed > 0 for count in counts)}
    values, ranges, bounds = (dict[str, Any].fromkeys(map(str, ks)) for _ in range(3))
    for k in ks:
        if any(0 < count.samples < k for count in counts):
            continue
        known = [value for count in counts if (value := count.estimate(k)) is not None]
        if len(known) == len(counts):
            estimate = intervals.score([[(value, 1)] for value in known])
            values[str(k)], ranges[str(k)] = estimate.value, estimate.interval
        bounds[str(k)] = [
            sum(pass_at_k(one.samples, one.passed + one.no_verdict * right, k) for one in counts)
            / len(counts)
            for right in (0, 1)
        ]
    found |= {"pass_at_k": values, "intervals": ranges}
    return found | ({"bounds": bounds} if any(count.no_verdict for count in counts) else {})


def score_with_unconfirmed(counts: Collection[Count], ks: Sequence[int]) -> dict[str, Any]:
    """The report's field for the score that would result if every unconfirmed answer were right.

    The dictionary is empty if no answer is unconfirmed.
    """
    if not any(count.unconfirmed for count in counts):
        return {}
    return {"score_with_unconfirmed": score([count.with_unconfirmed() for count in counts], ks)}
