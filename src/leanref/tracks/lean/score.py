"""Scores a run of Lean proofs on a catalog. Grading and `verify` both use this code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from leanref.results.lean import RunScore, TaskScore
from leanref.scoring.counts import Count
from leanref.scoring.totals import POOLING, breakdown, totals

Row = Mapping[str, Any]


def answers_by_item(selected: Iterable[str], samples: int, responses: Iterable[Row]) -> dict[str, Row]:
    """The responses, sorted by their items' ids. An unanswered task gets an item too, so that it counts."""
    rows = list(responses)
    unanswered = set(selected).difference(row["id"] for row in rows)
    rows += ({"id": name, "attempt": 1, "response": None} for name in unanswered)
    by_id = {row["id"] if samples == 1 else f"{row['id']}#{row['attempt']}": row for row in rows}
    return dict(sorted(by_id.items()))


def labels_of(core: Row) -> dict[str, str]:
    return {"family": core["family"], "level": core["track_levels"]["lean"]}


def score_run(
    labels: Mapping[str, Row], answers: Mapping[str, Row], items: Iterable[Row], samples: int, is_subset: bool
) -> RunScore:
    """Scores a run. `labels` has each selected task's `family` and `level`, and `items` has the verdicts."""
    counts, responses = defaultdict[str, Count](Count), defaultdict[str, list[str]](list)
    for item in items:
        answer = answers[item["id"]]
        counts[answer["id"]].add(item)
        responses[answer["id"]] += [] if answer["response"] is None else [answer["response"]]
    results = [
        TaskScore(
            id=task,
            **labelled,
            attempts=len(responses[task]),
            nonempty=any(text.strip() for text in responses[task]),
            passed_attempts=counts[task].passed,
            points=min(counts[task].passed, 1),
            max_points=1,
        )
        for task, labelled in labels.items()
    ]
    limits = [
        POOLING,
        "Missing answers, and answers that hit a limit, count as wrong.",
        "The run's metadata is the submitter's word: how the answers were produced was not checked.",
    ]
    if is_subset:
        limits.insert(0, "A subset of the catalog's Lean tasks: not a score on the whole catalog.")
    if unjudged := sum(count.no_verdict for count in counts.values()):
        limits.insert(0, f"{unjudged} answers got no verdict, so the score is only a lower bound.")
    rows, metric = [row.as_json() for row in results], "first-attempt" if samples == 1 else f"pass@{samples}"
    return RunScore(
        metric=metric,
        is_subset=is_subset,
        **totals(rows),
        breakdown=breakdown(rows),
        results=results,
        limits=limits,
    )


def summary_of(metadata: Row, score: RunScore) -> dict[str, Any]:
    """What a run adds to its result's summary."""
    named = {key: metadata[key] for key in ("run_id", "model", "track", "retrieval_profile")}
    return named | score.model_dump(include={"metric", "is_subset", "points", "max_points"})
