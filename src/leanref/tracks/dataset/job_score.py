"""Scores a `grade-dataset` job from its items. The item NAME#N is the Nth sample of the problem NAME."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from leanref.files.hashing import sha256
from leanref.results.parts import pick
from leanref.scoring.counts import Count, score, score_with_unconfirmed

SAMPLES = "samples.jsonl"
# The id suffix of an item that is not a sample. It only tests whether an unanswered problem compiles.
STATEMENT_ONLY = "#0"
# The reasons that blame a problem's statement. `environment` is an import of a library that is not there.
STATEMENT_FAULTS = ("invalid-target", "environment")


def item_id(problem: str, number: int) -> str:
    """An id has at most 1,000 characters, so a very long name gives way to its hash."""
    return f"{problem if len(problem) <= 900 else sha256(problem)}#{number}"


def dataset_score(problems: Mapping[str, str], items: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The part of a `leanref eval` report that comparing runs needs. `problems` maps names to hashes."""
    by_problem = defaultdict(list)
    for item in items:
        by_problem[item["id"].rpartition("#")[0]].append(item)
    counts, invalid = {name: Count() for name in problems}, []
    for name, count in counts.items():
        own = by_problem[name]
        is_blamed = any(item["verdict"] == "error" and item["reason"] in STATEMENT_FAULTS for item in own)
        if is_invalid := is_blamed and not any(item["verdict"] == "passed" for item in own):
            invalid.append(name)
        for item in own:
            if not item["id"].endswith(STATEMENT_ONLY):
                count.add({**item, "verdict": "skipped"} if is_invalid else item)
    ks = sorted({1, min((count.samples for count in counts.values() if count.samples), default=1)})
    return {
        "first_success": False,
        "summary": {
            "problems": len(counts),
            "invalid_statements": len(invalid),
            "problems_without_samples": sum(not count.samples for count in counts.values()),
            "samples": sum(count.samples for count in counts.values()),
            "error": sum(count.no_verdict for count in counts.values()),
        },
        "score": score(counts.values(), ks) if len(invalid) < len(counts) else None,
        **score_with_unconfirmed(counts.values(), ks),
        "invalid_statements": [{"name": name} for name in invalid],
        "results": [
            {"name": name, "sha256": digest, **counts[name].row()} for name, digest in problems.items()
        ],
    }


def summary_of(found: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a dataset's score that any reader may see. `found` comes from a job or an evaluation."""
    counts = pick(found["summary"], "problems", "invalid_statements", "problems_without_samples", "samples")
    return counts | pick(found, *found.keys() & {"score", "score_with_unconfirmed"})
