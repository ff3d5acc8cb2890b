"""The steps of an evaluation that need Lean: checking the statements, then grading the samples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from leanref.errors import Fault, InputError
from leanref.results.lean import LeanResult, first_error
from leanref.tracks.dataset.failures import explained
from leanref.tracks.dataset.job_score import STATEMENT_FAULTS, item_id
from leanref.tracks.dataset.problems import DatasetProblem
from leanref.workflows.evaluation.graders import Grader, Pair
from leanref.workflows.evaluation.ledger import Ledger

# A callback that is given the number done and the total.
OnProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class Statements:
    """The problems whose samples cannot be graded, keyed by their index in the dataset."""

    # The error of each statement that does not compile here.
    invalid: dict[int, str]
    # The item of each statement that hit a limit. It may well compile, so its samples get no verdict.
    too_slow: dict[int, dict[str, Any]]

    def first_usable(self, problems: Sequence[DatasetProblem]) -> int:
        return next(
            place for place in range(len(problems)) if not (place in self.invalid or place in self.too_slow)
        )


def _against_itself(problems: Sequence[DatasetProblem], place: int) -> Pair:
    """A pair that tests a statement by offering the target as its own solution.

    It fails for its `sorry` if the statement compiles, and is an `invalid-target` if not.
    """
    target = problems[place].target
    return target.pair(item_id(problems[place].name, 0), target.text, "file")


def check_statements(
    problems: Sequence[DatasetProblem], grader: Grader, on_progress: OnProgress
) -> Statements:
    invalid: dict[int, str] = {}
    too_slow: dict[int, dict[str, Any]] = {}
    reasons, done = set(), 0
    places = {item_id(problem.name, 0): place for place, problem in enumerate(problems)}

    def note(item: dict[str, Any]) -> None:
        nonlocal done
        if item["reason"] == "target-limit":
            too_slow[places[item["id"]]] = item
        elif item["verdict"] == "error":
            place, cause = places[item["id"]], first_error(item) or item["reason"]
            if item["reason"] not in STATEMENT_FAULTS:
                raise Fault(f"the statement of {problems[place].name} could not be checked: {cause}")
            invalid[place] = cause
            reasons.add(item["reason"])
        on_progress(done := done + 1, len(problems))

    on_progress(0, len(problems))
    grader.grade((_against_itself(problems, place) for place in range(len(problems))), note)
    if too_slow and len(invalid) + len(too_slow) == len(problems):
        place = min(too_slow)
        raise Fault(f"no statement can be checked. {problems[place].name}: {first_error(too_slow[place])}")
    if len(invalid) == len(problems):
        cure = "check --environment, and see --header"
        message = (
            f"none of the {len(problems):,} statements compiles; {cure}. {problems[0].name}: {invalid[0]}"
        )
        raise Fault(message) if "environment" in reasons else InputError(message)
    return Statements(dict(sorted(invalid.items())), too_slow)


def describe_conditions(
    problems: Sequence[DatasetProblem], statements: Statements, grader: Grader
) -> dict[str, Any]:
    place = statements.first_usable(problems)
    result = grader.result(_against_itself(problems, place))
    if (item := result["items"][0])["verdict"] == "error":
        raise Fault(
            f"the statement of {problems[place].name} compiled once but not twice: {first_error(item)}"
        )
    return {name: result[name] for name in ("toolchain", "driver_sha256")} | LeanResult.model_validate(
        result
    ).conditions(result["execution"]).as_json()


def _rounds(most: int) -> Iterator[tuple[int, int]]:
    """The ranges of sample numbers that `--first-success` grades in turn.

    The ranges grow, so that many samples need few rounds, and under a quarter of the work comes after a
    success.
    """
    first = 1
    while first <= most:
        last = first + max(0, first // 4 - 1)
        yield first, last
        first = last + 1


def grade_samples(
    problems: Sequence[DatasetProblem],
    statements: Statements,
    ledger: Ledger,
    grader: Grader,
    on_progress: OnProgress,
    *,
    first_success: bool,
) -> None:
    for place, item in statements.too_slow.items():
        for number, _ in ledger.ungraded(place, 1, ledger.counts[place]):
            ledger.record(place, number, item)
    waiting = [
        place for place, count in enumerate(ledger.counts) if count and place not in statements.invalid
    ]
    done, total = 0, sum(map(ledger.count_ungraded, waiting))

    # By id, the pairs that are being graded, each with its problem's place and its sample's number.
    sent: dict[str, tuple[int, int, Pair]] = {}

    def pairs(first: int, last: int) -> Iterator[Pair]:
        for place in waiting:
            for number, completion in ledger.ungraded(place, first, last):
                pair = problems[place].target.pair(item_id(problems[place].name, number), completion)
                sent[pair["id"]] = place, number, pair
                yield pair

    def note(item: dict[str, Any]) -> None:
        nonlocal done
        place, number, pair = sent.pop(item["id"])
        ledger.record(place, number, explained(item, pair))
        on_progress(done := done + 1, total)

    on_progress(0, total)
    most = max(ledger.counts)
    for first, last in _rounds(most) if first_success else [(1, most)]:
        grader.grade(pairs(first, last), note)
        solved = {place for place in waiting if ledger.has_passed(place, first, last)}
        total -= sum(map(ledger.count_ungraded, solved))
        waiting = [place for place in waiting if place not in solved and ledger.counts[place] > last]
