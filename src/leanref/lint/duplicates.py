"""Finds the tasks that state the same as an earlier task."""

from collections.abc import Iterator, Mapping

from leanref.lint.findings import Finding, LintReport


def duplicates(reports: Mapping[str, LintReport]) -> Iterator[Finding]:
    """`reports` are by id, in the order of the catalog or the dataset."""
    first: dict[str, str] = {}
    for name, report in reports.items():
        if (asked := report.statement) and (earlier := first.setdefault(asked.sha256, name)) != name:
            message = f"it states the same as {earlier}"
            yield Finding(id=name, rule="duplicate", message=message, about=[earlier], evidence=asked.text)
