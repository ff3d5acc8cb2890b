"""How an item and its diagnostics are put into words."""

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]


def outcome(item: Json) -> str:
    return f"{item['verdict']} ({item['reason']})" if item.get("reason") else str(item["verdict"])


def place(diagnostic: Json) -> str:
    """As Lean prints it, with as much as is known."""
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
