"""Handing over a Lean job's result: printing it, writing it, and the exit code that it calls for."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leanref.client import Client
from leanref.files.hashing import pretty
from leanref.files.sealing import seal
from leanref.files.writing import write_file, write_folder
from leanref.jobs.kind import Result
from leanref.jobs.view import view as view_of
from leanref.render import ci_output
from leanref.render.findings import show_findings
from leanref.render.lean_report import show
from leanref.wire import Job


def exit_code(view: Mapping[str, Any]) -> int:
    errors = {item["reason"] for item in view["items"] if item["verdict"] == "error"}
    if errors:
        return 2 if errors <= {"invalid-target", "lakefile"} else 3
    # Some findings fail no item: a stale waiver, for one.
    if view.get("baseline", {}).get("refused") or view.get("summary", {}).get("findings"):
        return 1
    # For a run the score is the outcome, and wrong answers are part of it.
    return 0 if "score" in view or all(item["verdict"] == "passed" for item in view["items"]) else 1


def job_exit_code(client: Client, job: Job, result: Mapping[str, Any] | None = None) -> int:
    """The code with which the command that made an ended job would have exited."""
    if job.state != "completed":
        return 2 if job.bad_input else 3
    if job.progress.failed or job.progress.limit or job.progress.error:
        return exit_code(result or client.result(job.id))
    return 1 if (job.summary or {}).get("findings") else 0


def deliver(
    result: Result,
    as_json: bool,
    output: Path | None,
    junit: Path | None,
    root: Path | None,
    more: Mapping[str, Any],
) -> int:
    """Prints a result, writes the outputs that were asked for, and returns the exit code.

    Diagnostics name files relative to `root`. `more` has fields that are shown, but not stored.
    """
    view = {**view_of(result), **more}
    if as_json:
        sys.stdout.buffer.write(pretty(view))
    else:
        (show_findings if "findings" in view else show)(view)
    # An annotation marks a line of the repository, and a model's answer is not in it.
    if root and view["kind"] != "grade-lean":
        ci_output.report_to_github(view, root)
    if junit:
        write_file(junit, ci_output.junit(view), replace=True)
    if output:
        write_folder(output, seal(result.files))
    return exit_code(view)
