"""A result of any track, reduced to what a comparison needs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from leanref.errors import InputError, Problem
from leanref.lean.verdict import UNCONFIRMED
from leanref.scoring.comparison import WITH_UNCONFIRMED, Metric, Standing
from leanref.scoring.counts import Count
from leanref.tracks.judgment import scorer
from leanref.tracks.judgment.interval import tally
from leanref.tracks.lean.conditions import lean_conditions

Report = Mapping[str, Any]
_PROFILES = ("retrieval_profile", "prompt_profile", "attempt_policy")


def _points(rows: Sequence[Report]) -> Metric:
    return Metric(
        {row["id"]: [(row["points"], row["max_points"])] for row in rows},
        {row["id"] for row in rows if row["points"] == row["max_points"]},
    )


def _run_policy(report: Report) -> dict[str, Any]:
    metadata = report.get("run_metadata", {})
    rules = {"scorer_rules_version": report.get("scorer_rules_version")}
    return {name: metadata.get(name) for name in _PROFILES} | rules


def _evaluation(name: str, report: Report, ks: Sequence[int]) -> Standing:
    counts = {
        row["name"]: Count(row["samples"], row["passed"], unconfirmed=row.get("unconfirmed", 0))
        for row in report["results"]
    }
    invalid = {row["name"] for row in report["invalid_statements"]}
    reported, metrics = sorted(map(int, report["score"]["pass_at_k"])), {}
    fewest = min(count.samples for count in counts.values() if count.samples)
    for k in ks or reported:
        if k > fewest or (report["first_success"] and k not in reported):
            cause = (
                "was run with --first-success" if k <= fewest else f"has a problem with only {fewest} samples"
            )
            raise InputError(Problem(f"{cause}, so it gives no pass@{k}", name))
        variants = {
            "": counts,
            **(
                {" of compiling": {task: counts[task] for task in counts if task not in invalid}}
                if invalid
                else {}
            ),
            WITH_UNCONFIRMED: {task: count.with_unconfirmed() for task, count in counts.items()},
        }
        for suffix, kept in variants.items():
            metrics[f"pass@{k}{suffix}"] = Metric(
                {task: [(count.estimate(k) or 0, 1)] for task, count in kept.items()},
                {task for task, count in kept.items() if count.passed},
            )
    conditions = {part: report[part] for part in ("policy", "environment")}
    conditions["environment"] |= {"statements_that_do_not_compile": sorted(invalid)}
    tasks = {row["name"]: row["sha256"] for row in report["results"]}
    return Standing(name, "dataset", tasks, conditions, metrics, report["summary"]["error"])


def _lean(name: str, report: Report) -> Standing:
    items, conditions = report["items"], lean_conditions(report)
    conditions["policy"] |= _run_policy(report)
    if score := report.get("score"):
        tasks = {item["core_id"]: item["binding_sha256"] for item in items}
        metrics = {score["metric"]: _points(score["results"])}
    else:
        if not all(item["target_sha256"] for item in items):
            raise InputError(Problem("has snippets without targets, so it is no run on fixed tasks", name))
        tasks = {item["id"]: item["target_sha256"] for item in items}
        proved = {
            item["id"] for item in items if item["verdict"] == "passed" and item["reason"] != "disproof"
        }
        hopeful = proved | {item["id"] for item in items if item["reason"] == UNCONFIRMED}
        metrics = {
            f"passed{suffix}": Metric({task: [(task in solved, 1)] for task in tasks}, solved)
            for suffix, solved in (("", proved), (WITH_UNCONFIRMED, hopeful))
        }
    return Standing(name, "lean", tasks, conditions, metrics, report["summary"]["error"])


def _by_points(name: str, report: Report, track: str, hash_of: Callable[[Report], str]) -> Standing:
    tasks = {row["id"]: hash_of(row) for row in report["results"]}
    return Standing(
        name, track, tasks, {"policy": _run_policy(report)}, {"points": _points(report["results"])}
    )


def _judgment(name: str, report: Report) -> Standing:
    tallies: dict[str, dict[str, Any]] = {}
    for row in report["results"]:
        marks = scorer.marks({"family": row["family"], "answer": row["gold"]}, row["answer"])
        metric = f"{row['family']} {row['tier']} balanced accuracy"
        tallies.setdefault(metric, {})[row["id"]] = tally(marks, scorer.CHOICES[row["family"]])
    right = {row["id"] for row in report["results"] if row["score"] == 1}
    metrics = {metric: Metric(found, right & found.keys()) for metric, found in sorted(tallies.items())}
    tasks = {row["id"]: row["binding_sha256"] for row in report["results"]}
    return Standing(name, "judgment", tasks, {"policy": _run_policy(report)}, metrics)


def standing(name: str, report: Report, ks: Sequence[int] = ()) -> Standing:
    """`report` is a result's main file; for a Lean job, with its execution, as `--json` shows it."""
    try:
        if report.get("kind") == "evaluation":
            return _evaluation(name, report, ks)
        if "dataset" in report:  # A `grade-dataset` job.
            if not report["dataset"]["score"]:
                raise InputError(Problem("has no score, since none of its statements compiles", name))
            return _evaluation(name, {**report["dataset"], **lean_conditions(report)}, ks)
        if ks:
            raise InputError(Problem("is no result of `leanref eval`, so --k does not apply", name))
        if report.get("kind") == "grade-lean":
            return _lean(name, report)
        if report.get("track") == "judgment":
            return _judgment(name, report)
        if "question_bindings" in report:
            return _by_points(name, report, "graph", lambda row: report["question_bindings"][row["id"]])
        if "judgments_automatically_verified" in report:
            return _by_points(name, report, "prose", lambda row: row["binding_sha256"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(Problem(f"is not a result as leanref writes it ({error!r})", name)) from None
    raise InputError(Problem("is not the result of grading a run", name))
