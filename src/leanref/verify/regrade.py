"""Compares recorded verdicts with those of a second run, for `verify --regrade`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from leanref.errors import InputError, Problem
from leanref.results.parts import agreeing, pick
from leanref.results.stored import EVALUATION, RESULT
from leanref.results.subject import ResultToVerify
from leanref.tracks.dataset.problems import DatasetProblem
from leanref.tracks.dataset.verify import SampleTable, problems_of, table_of
from leanref.workflows.evaluation.graders import Grader, Pair
from leanref.workflows.evaluation.grading import OnProgress, check_statements, describe_conditions

Fields = Mapping[str, Any]

# The fields of an item that identify what was given to the checker.
_INPUTS = ("input_sha256", "target_sha256", "binding_sha256")
# Verdicts that do not say whether a proof is right.
_UNDECIDED = ("limit", "error")


@dataclass(frozen=True)
class Difference:
    id: str
    recorded: str
    now: str
    # `verdict`: the same checker decided otherwise. `checker`: a different checker decided otherwise.
    # `undecided`: one of the two runs hit a limit or an error. `detail`: a different checker gave the same
    # verdict, but with another reason or other axioms.
    cause: Literal["verdict", "checker", "undecided", "detail"]


@dataclass(frozen=True)
class Regraded:
    items: int
    # Each part of the checker that has changed, such as the toolchain, with its recorded and current values.
    checker_changes: dict[str, list[Any]]
    differences: list[Difference]

    @property
    def undecided(self) -> bool:
        return any(one.cause == "undecided" for one in self.differences)


def _describe_verdict(item: Fields, other: Fields) -> str:
    words = item["verdict"] + (f" ({item['reason']})" if item["reason"] else "")
    if (item["verdict"], item["reason"]) == (other["verdict"], other["reason"]):
        return f"{words} with the axioms [{', '.join(item['axioms'])}]"
    return str(words)


def _outcome(item: Fields) -> tuple[str, bool]:
    """All of an item that a score depends on."""
    return item["verdict"], item["reason"] == "disproof"


def differences_of(name: str, recorded: Fields, now: Fields, is_same_checker: bool) -> Iterator[Difference]:
    if all(recorded.get(field, now[field]) == now[field] for field in ("verdict", "reason", "axioms")):
        return
    words = name, _describe_verdict(recorded, now), _describe_verdict(now, recorded)
    if any(item["verdict"] in _UNDECIDED or item["reason"] == "crash" for item in (recorded, now)):
        yield Difference(*words, "undecided")
    elif is_same_checker:
        yield Difference(*words, "verdict")
    else:
        yield Difference(*words, "detail" if _outcome(recorded) == _outcome(now) else "checker")


def changes_between(recorded: Fields, now: Fields) -> dict[str, list[Any]]:
    return {part: [recorded[part], now[part]] for part in now if recorded[part] != now[part]}


def record_findings(subject: ResultToVerify, regraded: Regraded) -> Regraded:
    parts = " and ".join(regraded.checker_changes)
    explanations = {
        "verdict": "by the same checker, so the recorded verdict is not one that it gives",
        "checker": f"by a checker with another {parts}; only the recorded one can confirm the old verdict",
    }
    for one in regraded.differences:
        change = f"{one.id} is recorded as {one.recorded}, and is now {one.now}"
        if one.cause in explanations:
            subject.problems.append(Problem(f"{change} {explanations[one.cause]}", subject.main))
        else:
            subject.gaps.append(change)
    same = regraded.items - len(regraded.differences)
    checker = f"a checker with another {parts}" if parts else "the same checker"
    subject.record(f"{same:,} of {regraded.items:,} verdicts, by grading again with {checker}")
    return regraded


def _checker_of(result: Fields) -> dict[str, Any]:
    dependencies = {item.get("dependencies_sha256") for item in result["items"]} - {None}
    return {
        "driver": result["driver_sha256"],
        "toolchain": result["toolchain"]["name"],
        "set of dependencies": sorted(dependencies),
    }


def _require_same_inputs(recorded: Fields, fresh: Fields) -> None:
    now = {item["id"]: item for item in fresh["items"]}
    other = {item["id"] for item in recorded["items"]} ^ now.keys()
    # Release 0.1.0 left data files out of `modules_sha256`, so that hash must match only if the driver is the
    # same. Otherwise it still counts as checked wherever it does match.
    inputs = (*_INPUTS, "modules_sha256") if recorded["driver_sha256"] == fresh["driver_sha256"] else _INPUTS
    for item in recorded["items"]:
        if any(item[name] != now.get(item["id"], item).get(name) for name in inputs if name in item):
            other.add(item["id"])
        if item.get("solution_modules") != now.get(item["id"], item).get("solution_modules"):
            other.add(item["id"])
        # A task that meets a limit has no meaning recorded.
        if len({item.get("meaning_sha256"), now.get(item["id"], {}).get("meaning_sha256")} - {None}) > 1:
            other.add(item["id"])
    problems = [
        Problem(f"{name} was checked with other inputs than those given", RESULT) for name in sorted(other)
    ]
    policy = fresh["policy"]
    for name in (name for name, value in recorded["policy"].items() if policy.get(name) != value):
        problems.append(Problem(f"policy.{name} is not what the inputs given call for", RESULT))
    if problems:
        raise InputError(problems)


def compare_results(subject: ResultToVerify, fresh: Fields) -> Regraded:
    """Compares the recorded result with `fresh`, the `result.json` of the second run."""
    recorded = subject.fields(RESULT)
    _require_same_inputs(recorded, fresh)
    changes = changes_between(_checker_of(recorded), _checker_of(fresh))
    found = [
        difference
        for item, now in zip(recorded["items"], fresh["items"], strict=True)
        for difference in differences_of(item["id"], item, now, not changes)
    ]
    subject.covers(RESULT, agreeing(recorded, fresh))
    return record_findings(subject, Regraded(len(fresh["items"]), changes, found))


def _checker_of_evaluation(report: Fields) -> dict[str, Any]:
    return {
        "driver": report["driver_sha256"],
        "toolchain": report["toolchain"]["name"],
        "set of dependencies": report["environment"]["dependencies_sha256"],
    }


def _statement(is_invalid: bool) -> Fields:
    return {
        "verdict": "a statement that " + ("does not compile" if is_invalid else "compiles"),
        "reason": None,
        "axioms": [],
    }


def _regrade_samples(
    table: SampleTable,
    problems: Sequence[DatasetProblem],
    grader: Grader,
    is_same: bool,
    on_progress: OnProgress,
) -> tuple[int, list[Difference]]:
    waiting: dict[str, Fields] = {}
    found: list[Difference] = []
    done = 0
    total = sum(sample.item is not None and sample.item["verdict"] != "skipped" for sample in table.samples())

    def pairs() -> Iterator[Pair]:
        for sample in table.samples():
            if sample.item and sample.item["verdict"] != "skipped":
                name = f"{sample.problem}#{sample.number}"
                waiting[name] = pick(sample.item, "verdict", "reason")
                yield problems[sample.problem].target.pair(name, sample.completion)

    def note(item: dict[str, Any]) -> None:
        nonlocal done
        place, _, number = item["id"].partition("#")
        found.extend(
            differences_of(f"{problems[int(place)].name}#{number}", waiting.pop(item["id"]), item, is_same)
        )
        on_progress(done := done + 1, total)

    grader.grade(pairs(), note)
    return total, sorted(found, key=lambda one: one.id)


def regrade_evaluation(subject: ResultToVerify, grader: Grader, on_progress: OnProgress) -> Regraded:
    report, problems, path = subject.fields(EVALUATION), problems_of(subject), table_of(subject)
    statements = check_statements(problems, grader, on_progress)
    conditions = describe_conditions(problems, statements, grader)
    changes = changes_between(_checker_of_evaluation(report), _checker_of_evaluation(conditions))
    was_invalid, found = {row["name"] for row in report["invalid_statements"]}, list[Difference]()
    for place, problem in enumerate(problems):
        recorded, now = _statement(problem.name in was_invalid), _statement(place in statements.invalid)
        found += differences_of(problem.name, recorded, now, not changes)
    count, differing = _regrade_samples(
        SampleTable(path, problems), problems, grader, not changes, on_progress
    )
    subject.covers(EVALUATION, agreeing(report, conditions))
    if not found and not differing:
        left = set(subject.unchecked_parts[path.name]) - {"[].verdict", "[].reason"}
        subject.covers_all_but(path.name, left)
    return record_findings(subject, Regraded(len(problems) + count, changes, found + differing))
