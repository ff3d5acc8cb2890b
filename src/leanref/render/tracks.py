"""The results of the tracks without Lean, as lines for a person to read."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from leanref.files.hashing import sha256
from leanref.jobs.kind import Result

_GRAPH_MARKS = {
    "self_test": "This is a self-test with the reference answers. It measures no model.",
    "is_subset": "This is a declared subset, not the full suite.",
    "legacy_graph_binding_used": "Some rows quote the older binding_sha256, which can reveal the answer.",
}


def graph_lines(result: Result) -> Iterator[str]:
    yield "{run_id} ({track}): {points}/{max_points} points, {submitted} submitted".format(**result.summary)
    yield from (text for mark, text in _GRAPH_MARKS.items() if result.summary[mark])
    yield "Graph distance is neither mathematical depth nor necessity."


def frozen_lines(result: Result) -> Iterator[str]:
    yield "Froze {run_id}: {selected_cores} cores, {missing_or_empty_count} missing or empty".format(
        **result.summary
    )
    yield f"manifest_sha256 {sha256(result.files[result.main])}"


def prose_score_lines(result: Result) -> Iterator[str]:
    yield (
        "{run_id} ({track}, {retrieval_profile}): {points}/{max_points} points "
        "on {selected_cores} selected cores, {missing_or_empty_count} missing or empty"
    ).format(**result.summary)
    if agreement := json.loads(result.files[result.main]).get("criterion_agreement"):
        kappa = "undefined" if agreement["cohens_kappa"] is None else f"{agreement['cohens_kappa']:.3f}"
        yield "The graders agreed on {agreed}/{compared} criteria; kappa is ".format(**agreement) + kappa
    yield "Judgments are attested, not verified."


def judgment_export_lines(counts: Mapping[str, Any]) -> Iterator[str]:
    yield f"{counts['captures']} captures with {counts['candidates']} candidates"
    for family, size in counts["sampled"].items():
        yield f"{family}: {size} of {counts['qualifying'][family]} qualifying captures, in two tiers"
    yield f"removed {counts['frontmatter_fields_removed']} frontmatter fields that bear a verdict"
    yield from (f"left out {count} × {cause}" for cause, count in counts["dropped"].items())


def judgment_lines(result: Result) -> Iterator[str]:
    report = json.loads(result.files[result.main])
    yield "family   tier  tasks  missing  malformed  balanced  accuracy  best constant: balanced, accuracy"
    for name, family in report["families"].items():
        for tier in ("t1", "t2"):
            if scores := family[tier]:
                best = scores["best_constant"]
                yield (
                    f"{name:8} {tier:4} {scores['tasks']:6} {scores['missing']:8} {scores['malformed']:10}"
                    f" {scores['balanced_accuracy']:9.3f} {scores['accuracy']:9.3f}"
                    f"  {best['answer']}: {best['balanced_accuracy']:.3f}, {best['accuracy']:.3f}"
                )
    for name, family in report["families"].items():
        if paired := family["tier_difference"]:
            change = paired["balanced_accuracy"]
            ends = change["interval"]
            spread = f"95% interval {ends[0]:+.3f} to {ends[1]:+.3f}" if ends else "no interval"
            basis = f"{spread}, {paired['captures']} captures"
            yield f"{name} t2 - t1: {change['difference']:+.3f} balanced ({basis})"
    for tier, table in report["disagreement"].items():
        if table["captures"]:
            yield (
                f"{tier}, {table['captures']} captures in both families: {table['both_right']} right in both,"
                f" {table['agree_only']} in agree only, {table['outcome_only']} in outcome only,"
                f" {table['both_wrong']} in neither"
            )
    yield from (f"limit: {limit}" for limit in report["limits"])
    yield f"terms: {report['record']['terms']}"
    yield f"result_sha256 {sha256(result.files[result.main])}"
