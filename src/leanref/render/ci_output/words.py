"""How an item and its diagnostics are put into words."""

from collections.abc import Mapping
from typing import Any

from leanref.jobs.blocked import titled, unlisted_culprits

Json = Mapping[str, Any]


def title(item: Json) -> str:
    return titled(item["id"], item.get("declaration"))


def culprit_items(view: Json) -> list[dict[str, Any]]:
    """The culprits whose errors no item shows, in the form of items."""
    found = unlisted_culprits(view)
    return [{**culprit, "id": name, "verdict": "failed", "reason": None} for name, culprit in found.items()]


def unblocked(view: Json) -> list[Json]:
    """The entries that are reported in full: items that nothing blocks, and culprits that no item shows."""
    return [*culprit_items(view), *(item for item in view["items"] if not item.get("blocked_by"))]


def short(text: str, limit: int = 4000) -> str:
    return text if len(text) <= limit else text[:limit] + " …"


def outcome(item: Json) -> str:
    return f"{item['verdict']} ({item['reason']})" if item.get("reason") else str(item["verdict"])


def place(diagnostic: Json) -> str:
    """A diagnostic's `file:line:column`, leaving off the parts that are not known."""
    if not diagnostic.get("file"):
        return ""
    parts = [diagnostic["file"], diagnostic.get("line"), diagnostic.get("column")]
    return ":".join(map(str, parts[: parts.index(None)] if None in parts else parts))


def described(diagnostic: Json) -> str:
    return ": ".join(filter(None, (place(diagnostic), diagnostic["severity"], diagnostic["message"])))


def causes(item: Json) -> list[Json]:
    """The diagnostics that say why an item did not pass. To Lean, `sorry` is only a warning."""
    diagnostics = item.get("diagnostics") or []
    for severity in ("error", "warning"):
        if found := [diagnostic for diagnostic in diagnostics if diagnostic["severity"] == severity]:
            return found
    return []


def details(item: Json) -> str:
    lines = [described(diagnostic) for diagnostic in item.get("diagnostics") or []]
    if item.get("reason") == "axiom":
        lines.append(f"axioms used: {', '.join(item.get('axioms') or [])}")
    return "\n".join(lines)
