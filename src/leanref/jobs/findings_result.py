"""Builds the result of a lint or audit job from its items' reports, and applies the waivers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from leanref.files.tree import Objects
from leanref.jobs.kind import Outcome, Result
from leanref.jobs.lean_items import LeanItem
from leanref.jobs.lean_result import lean_result
from leanref.lean.checker import Checked
from leanref.lint.findings import Finding, LintReport, Reported
from leanref.lint.waivers import Waiver, Waivers

_SEVERITIES = {"findings": "error", "unchecked": "warning", "notes": "info"}


def with_report(item: LeanItem, item_id: str, checked: Checked, objects: Objects) -> Outcome:
    """An item's outcome with its report. Waivers are applied later, so editing one needs no new check."""
    outcome = item.outcome(item_id, checked, objects)
    if not isinstance(checked.verdict, Reported):
        return outcome
    return replace(outcome, data={**outcome.data, "report": checked.verdict.report.model_dump()})


def report_of(outcome: Outcome) -> LintReport | None:
    """An item's report, or None if it stopped before any rule ran. Its verdict then says why."""
    return LintReport.model_validate(outcome.data["report"]) if "report" in outcome.data else None


def _diagnostic(finding: Finding, severity: str) -> dict[str, Any]:
    message = "\n".join(filter(None, [f"{finding.rule}: {finding.message}", finding.evidence]))
    return {"severity": severity, "message": message, "file": finding.file, "line": finding.line}


def _apply_waivers(report: LintReport, waivers: Waivers) -> dict[str, list[Finding]]:
    """Sorts a report into four lists. A waiver covers a finding, and also a rule that went unchecked."""
    lists: dict[str, list[Finding]] = {"findings": [], "unchecked": [], "waived": [], "notes": report.notes}
    for name, found in (("findings", report.findings), ("unchecked", report.unchecked)):
        for finding in found:
            reason = waivers.reason_for(finding)
            lists["waived" if reason else name].append(finding.model_copy(update={"waiver": reason}))
    return lists


def _judged(outcome: Outcome, report: LintReport, lists: Mapping[str, Iterable[Finding]]) -> Outcome:
    added = [_diagnostic(one, severity) for name, severity in _SEVERITIES.items() for one in lists[name]]
    outcome = replace(outcome, data={**outcome.data, "diagnostics": [*outcome.data["diagnostics"], *added]})
    if "report" not in outcome.data:
        return outcome
    if lists["findings"]:
        return replace(outcome, verdict="failed", reason="findings")
    if lists["unchecked"]:
        return replace(outcome, verdict="limit", reason=Reported.of(report).reason)
    return replace(outcome, verdict="passed", reason=None)


def findings_result(
    head: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    reports: Mapping[str, LintReport],
    waivers: Waivers,
    was_tried: Callable[[Waiver], bool],
    inputs: Callable[[str], Mapping[str, Any]],
    source: Callable[[str], str | None],
) -> Result:
    """`reports` are keyed by item, and each finding has its id. `inputs` and `source` go to `lean_result`."""
    lists: dict[str, list[Finding]] = {"findings": [], "unchecked": [], "waived": [], "notes": []}
    judged = []
    for outcome in sorted(outcomes, key=lambda outcome: outcome.id):
        report = reports.get(outcome.id, LintReport())
        own = _apply_waivers(report, waivers)
        judged.append(_judged(outcome, report, own))
        for name, found in own.items():
            lists[name] += found
    lists["findings"] += waivers.stale(was_tried)
    summary = {**head.get("summary", {}), **{name: len(found) for name, found in lists.items()}}
    dumped = {name: [finding.model_dump() for finding in found] for name, found in lists.items()}
    return lean_result({**head, **dumped, "summary": summary}, judged, inputs, lambda _, found: found, source)
