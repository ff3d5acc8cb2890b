"""The steps of an evaluation that need Lean: checking the statements, then grading the samples."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from leanref.datasets.problems import DatasetProblem
from leanref.errors import Fault, InputError
from leanref.evaluation.graders import Grader, Pair
from leanref.evaluation.ledger import Ledger, first_error
from leanref.runs.conditions import lean_conditions

# Hears how many are done, and of how many.
OnProgress = Callable[[int, int], None]


def _against_itself(problems: Sequence[DatasetProblem], place: int) -> Pair:
    """It fails for its `sorry` if the statement compiles, and is an `invalid-target` if not."""
    target = problems[place].target
    return target.pair(str(place), target.text, "file")


def check_statements(
    problems: Sequence[DatasetProblem], grader: Grader, on_progress: OnProgress
) -> dict[int, str]:
    """By place, why each statement that does not compile here does not."""
    invalid: dict[int, str] = {}
    reasons, done = set(), 0

    def note(item: dict[str, Any]) -> None:
        nonlocal done
        if item["verdict"] == "error":
            place, cause = int(item["id"]), first_error(item) or item["reason"]
            # `environment` is an import of a library that is not there.
            if item["reason"] not in ("invalid-target", "environment"):
                raise Fault(f"the statement of {problems[place].name} could not be checked: {cause}")
            invalid[place] = cause
            reasons.add(item["reason"])
        on_progress(done := done + 1, len(problems))

    on_progress(0, len(problems))
    grader.grade((_against_itself(problems, place) for place in range(len(problems))), note)
    if len(invalid) == len(problems):
        cure = "check --environment, and see --header"
        message = (
            f"none of the {len(problems):,} statements compiles; {cure}. {problems[0].name}: {invalid[0]}"
        )
        raise Fault(message) if "environment" in reasons else InputError(message)
    return dict(sorted(invalid.items()))


def describe_conditions(
    problems: Sequence[DatasetProblem], invalid: Collection[int], grader: Grader
) -> dict[str, Any]:
    place = next(place for place in range(len(problems)) if place not in invalid)
    result = grader.result(_against_itself(problems, place))
    if (item := result["items"][0])["verdict"] == "error":
        raise Fault(
            f"the statement of {problems[place].name} compiled once but not twice: {first_error(item)}"
        )
    return {name: result[name] for name in ("toolchain", "driver_sha256")} | lean_conditions(result)


def _rounds(most: int) -> Iterator[tuple[int, int]]:
    """Ranges of sample numbers that grow, so that many samples need few rounds and waste under a quarter."""
    first = 1
    while first <= most:
        last = first + max(0, first // 4 - 1)
        yield first, last
        first = last + 1


def grade_samples(
    problems: Sequence[DatasetProblem],
    invalid: Collection[int],
    ledger: Ledger,
    grader: Grader,
    on_progress: OnProgress,
    *,
    first_success: bool,
) -> None:
    waiting = [place for place, count in enumerate(ledger.counts) if count and place not in invalid]
    done, total = 0, sum(map(ledger.count_ungraded, waiting))

    def note(item: dict[str, Any]) -> None:
        nonlocal done
        ledger.record(item)
        on_progress(done := done + 1, total)

    on_progress(0, total)
    most = max(ledger.counts)
    for first, last in _rounds(most) if first_success else [(1, most)]:
        pairs = (
            problems[place].target.pair(str(attempt), completion)
            for place in waiting
            for attempt, completion in ledger.ungraded(place, first, last)
        )
        grader.grade(pairs, note)
        solved = {place for place in waiting if ledger.has_passed(place, first, last)}
        total -= sum(map(ledger.count_ungraded, solved))
        waiting = [place for place in waiting if place not in solved and ledger.counts[place] > last]
