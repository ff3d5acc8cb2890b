"""Builds the report of a regrading: what became of each answer, and of the score."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from leanref.results.regrading import CarriedAnswer, Figure, Regrading, RunOrigin, Side, State
from leanref.scoring.comparison import metrics_of
from leanref.scoring.standing import Standing

# By task and attempt.
Verdicts = Mapping[tuple[str, int], str]
_OF_LIBRARIES = ("toolchain", "dependencies_sha256")


def _state(before: str, after: str, *, is_changed: bool) -> State:
    if is_changed:
        return "re-proved" if after == "passed" else "lost"
    # A proof of an unchanged task is still lost if a lemma that it used is gone. A sample that was skipped
    # after another's success is not lost.
    return "lost" if before == "passed" and after in ("failed", "limit") else "kept"


def _answers(
    origin: RunOrigin, changed: set[str], before: Verdicts, after: Verdicts
) -> Iterator[CarriedAnswer]:
    for (task, attempt), verdict in before.items():
        now = after.get((task, attempt))
        state = _state(verdict, now, is_changed=task in changed) if now else "removed"
        yield CarriedAnswer(task=task, attempt=attempt, state=state, before=verdict, after=now)
    for task in origin.new:
        yield CarriedAnswer(task=task, attempt=None, state="new", before=None, after=None)


def side_of(run: Standing, result_sha256: str, version: str | None) -> Side:
    measured = {name: metric.estimate for name in metrics_of([run]) if (metric := run.metric(name))}
    return Side(
        result_sha256=result_sha256,
        version=version,
        tasks=len(run.tasks),
        solved=sum(bool(count.passed) for count in run.samples.values()),
        no_verdict=run.no_verdict,
        metrics={name: Figure(score=one.value, interval=one.interval) for name, one in measured.items()},
    )


def has_other_libraries(before: Standing, after: Standing) -> bool:
    then, now = before.conditions["environment"], after.conditions["environment"]
    return any(then.get(name) != now.get(name) for name in _OF_LIBRARIES)


def _other_conditions(before: Standing, after: Standing) -> Iterator[str]:
    def shown(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)[:200]

    for part, now in after.conditions.items():
        then = before.conditions[part]
        for key in sorted({*then, *now}):
            if (then.get(key) or None) != (now.get(key) or None):
                yield f"The {part} differs: {key} was {shown(then.get(key))}, and is {shown(now.get(key))}."


def regrading(
    origin: RunOrigin,
    runs: tuple[Standing, Standing],
    verdicts: tuple[Verdicts, Verdicts],
    after: Side,
    changed: set[str],
    notes: Sequence[str] = (),
) -> Regrading:
    """Builds the report. `runs` and `verdicts` are each a pair: before regrading, and after."""
    answers = list(_answers(origin, changed, *verdicts))
    counts = Counter(answer.state for answer in answers)
    restated = [f"Answers that were put under their task's new text: {len(origin.restated):,}."]
    unanswered = [f"New tasks have no answers, and count as unsolved: {len(origin.new):,}."]
    return Regrading(
        before=side_of(runs[0], origin.result_sha256, origin.version),
        after=after,
        summary={state: counts[state] for state in get_args(State)},
        answers=answers,
        notes=[
            *notes,
            *unanswered * bool(origin.new),
            *restated * bool(origin.restated),
            *_other_conditions(*runs),
        ],
    )
