"""JUnit XML: one test case for each item."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from leanref.jobs.blocked import Blocked, blocked_lines
from leanref.render.ci_output.words import Json, causes, culprit_items, details, outcome
from leanref.render.terminal import inert

# JUnit's `error` is a test that could not be judged, which is what ours means too.
_TAGS = {"passed": None, "failed": "failure", "limit": "failure"}


def _text(text: str) -> str:
    """Escapes what XML forbids, and disarms the tag by which GitLab and Jenkins would attach a file."""
    return re.sub("[\ufffe\uffff]", "\ufffd", inert(text)).replace("[[ATTACHMENT|", "[[ ATTACHMENT|")


def _case(item: Json, blocked: Blocked | None, unshown: dict[str, Json]) -> Element:
    """One item's test case. If its culprit is not a case, the first case that it blocks shows the errors."""
    seconds = item.get("seconds") or 0
    case = Element("testcase", name=_text(item["id"]), classname="leanref", time=f"{seconds:.3f}")
    if blocked:
        errors = [details(unshown.pop(name)) for name in blocked.by if name in unshown]
        result = SubElement(case, "failure", type=item["reason"], message=_text(blocked.cause))
        result.text = _text("\n".join([blocked.cause, *errors]))
    elif tag := _TAGS.get(item["verdict"], "error"):
        cause = next(iter(causes(item)), {})
        if cause.get("file"):
            case.set("file", _text(cause["file"]))
            if cause.get("line"):
                case.set("line", str(cause["line"]))
        headline = ": ".join([outcome(item), *cause.get("message", "").splitlines()[:1]])
        result = SubElement(case, tag, type=item.get("reason") or item["verdict"], message=_text(headline))
        result.text = _text("\n".join(filter(None, [item.get("declaration"), details(item) or headline])))
    elif text := details(item):
        SubElement(case, "system-out").text = _text(text)
    return case


def junit(view: Json) -> bytes:
    # `--fail-on-changed-statement` can fail a run whose items all pass, so those failures get cases too.
    items = view["items"] + [
        {
            "id": f"{id} statement",
            "verdict": "failed",
            "reason": "changed-statement",
            "diagnostics": [{"severity": "error", "message": why}],
        }
        for id, why in view.get("baseline", {}).get("refused", {}).items()
    ]
    tags = Counter(_TAGS.get(item["verdict"], "error") for item in items)
    totals = {
        "name": "leanref",
        "tests": str(len(items)),
        "failures": str(tags["failure"]),
        "errors": str(tags["error"]),
        "time": f"{sum(item.get('seconds') or 0 for item in items):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped="0")
    SubElement(SubElement(suite, "properties"), "property", name="result_sha256", value=view["result_sha256"])
    blocked = {id: group for group in blocked_lines(view) for id in group.ids}
    unshown: dict[str, Json] = {culprit["id"]: culprit for culprit in culprit_items(view)}
    suite.extend([_case(item, blocked.get(item["id"]), unshown) for item in items])
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"
