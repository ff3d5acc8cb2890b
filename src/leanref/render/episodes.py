"""The report of a run of episodes, for a person to read."""

import sys
from collections.abc import Iterator

from leanref.files.hashing import pretty, sha256
from leanref.render.columns import print_columns
from leanref.render.evaluation import score_table
from leanref.render.terminal import print_lines
from leanref.results.episodes import EpisodeReport


def _notes(report: EpisodeReport) -> Iterator[str]:
    summary = report.summary
    yield "Episodes: {episodes:,}, of which {submitted:,} submitted and {passed:,} passed.".format(**summary)
    yield "Checks used: {checks:,}, of which {scratch:,} on scratch text.".format(**summary)
    shares = report.solved_by_checks
    rises = (checks for checks, share in enumerate(shares) if share > (shares[checks - 1] if checks else 0))
    if solved := ", ".join(f"{shares[checks]:.3f} within {checks}" for checks in rises):
        yield f"Solved, by checks used: {solved}"
    if count := summary["invalid_statements"]:
        yield f"Tasks found not to compile: {count:,}. They count as unsolved."
    if count := summary["no_verdict"]:
        yield f"Submissions with no verdict: {count:,}. They are not scored; `episodes close` tries again."
    if count := len(report.unconfirmed_answers):
        yield f"Answers that were neither confirmed nor refuted, and count as wrong: {count:,}."
    if not report.closed:
        yield "The run is still open. Episodes with no submission count as unsolved so far."
    for advisory in report.toolchain.advisories if report.toolchain else ():
        yield f"advisory: Lean {advisory['fixed_in']} fixes {advisory['summary']}"


def show_episodes(report: EpisodeReport, as_json: bool) -> None:
    fields, digest = report.as_json(), sha256(report.as_bytes())
    if as_json:
        sys.stdout.buffer.write(pretty({**fields, "result_sha256": digest}))
        return
    print_columns(
        *score_table({**fields, "score_of_compiling": None, "score_with_disproofs": None, "breakdown": {}})
    )
    print_lines("", *_notes(report), f"result_sha256 {digest}")
