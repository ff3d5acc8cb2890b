"""An evaluation's report for a person to read."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leanref.files.hashing import pretty, sha256
from leanref.render.columns import print_columns
from leanref.render.terminal import inert
from leanref.results.evaluation import Evaluation
from leanref.tracks.dataset.rulings import WORKSHEET

_MAX_GROUPS = 50
_MAX_ANSWERS = 20
_MAX_NAMES = 8


def with_interval(value: float, interval: Sequence[float] | None, sign: str = "") -> str:
    ends = f" ({interval[0]:{sign}.3f} to {interval[1]:{sign}.3f})" if interval else ""
    return f"{value:{sign}.3f}{ends}"


def _row(title: str, score: Mapping[str, Any]) -> list[str]:
    cells = [title, str(score["problems"]), str(score["solved"])]
    for k, value in score["pass_at_k"].items():
        if value is not None:
            cells.append(with_interval(value, score["intervals"][k]))
        elif bounds := score.get("bounds", {}).get(k):
            cells.append(f"between {bounds[0]:.3f} and {bounds[1]:.3f}")
        else:
            cells.append("too few samples")
    return cells


def _rows(title: str, scores: Mapping[str, Any]) -> Iterator[list[str]]:
    yield _row(title, scores["score"])
    if scores["score_of_compiling"] not in (None, scores["score"]):
        yield _row(f"{title}, compiling", scores["score_of_compiling"])


def notes_on(report: Mapping[str, Any]) -> Iterator[str]:
    summary = report["summary"]
    if count := summary["invalid_statements"]:
        yield f"Statements that do not compile: {count:,}. Only the compiling rows leave them out."
    if count := summary["problems_without_samples"]:
        yield f"Problems with no samples: {count:,}. They count as unsolved."
    if count := summary["error"]:
        yield f"Samples with no verdict: {count:,}. They do not count as wrong; run again to retry them."
    if count := summary["passed_with_unchecked_answers"]:
        yield f"Passes with code, or with an explicit answer where no true one is known: {count:,}."
    if unconfirmed := report.get("unconfirmed_answers"):
        yield f"Answers that were neither confirmed nor refuted, and count as wrong: {len(unconfirmed):,}."
        for row in unconfirmed[:_MAX_ANSWERS]:
            values = "; ".join(" ".join(answer["value"].split()) for answer in row["answers"])
            yield f"  {row['name']}: {values[:100]}"
        yield f"To rule on them, fill in a copy of {WORKSHEET} from --output, and give it to --rulings."
    if report["first_success"]:
        yield "With --first-success, the counts of samples say nothing about how often the prover is right."
    for advisory in report["toolchain"]["advisories"]:
        yield f"advisory: Lean {advisory['fixed_in']} fixes {advisory['summary']}"


def score_table(report: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The column headings and the rows of an evaluation's table of scores."""
    rows = list(_rows("all", report))
    if report["score_with_disproofs"]:
        rows.append(_row("all, with disproofs", report["score_with_disproofs"]))
    if "score_with_unconfirmed" in report:
        rows.append(_row("all, with unconfirmed answers", report["score_with_unconfirmed"]))
    for column, groups in report["breakdown"].items():
        for label in list(groups)[:_MAX_GROUPS]:
            rows += _rows(f"{column}={label[:40]}", groups[label])
    return [
        "group",
        "problems",
        "solved",
        *(f"pass@{k} (95% interval)" for k in report["score"]["pass_at_k"]),
    ], rows


def commonest_first(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def _listed(counts: Mapping[str, int], most: int | None = None) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in commonest_first(counts)[:most])


def show_report(evaluation: Evaluation, as_json: bool) -> None:
    report, digest = evaluation.as_json(), sha256(evaluation.as_bytes())
    if as_json:
        sys.stdout.buffer.write(pretty({**report, "result_sha256": digest}))
        return
    print_columns(*score_table(report))
    if any(len(groups) > _MAX_GROUPS for groups in evaluation.breakdown.values()):
        print("... and more groups, which --json and --output have")
    print()
    for verdict in ("passed", "failed", "limit", "error", "skipped"):
        if verdict in evaluation.reasons:
            print(f"{evaluation.summary[verdict]:,} {verdict}: {_listed(evaluation.reasons[verdict])}")
    if evaluation.failures:
        print(f"Why they failed: {_listed(evaluation.failures)}")
    if names := evaluation.unknown_names:
        print(inert(f"Commonest unknown names: {_listed(names, _MAX_NAMES)}"))
    if unsolved := evaluation.unsolved:
        more = f" and {len(unsolved) - _MAX_NAMES:,} more" if len(unsolved) > _MAX_NAMES else ""
        print(inert(f"Unsolved: {', '.join(unsolved[:_MAX_NAMES])}{more}"))
    for note in notes_on(report):
        print(inert(note))
    print(f"result_sha256 {digest}")
