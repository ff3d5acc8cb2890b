"""Classifies why a sample failed, for statistics. It reads Lean's messages, and no verdict depends on it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from leanref.files.hashing import lean_text
from leanref.lean.verdict import NO_ANSWER
from leanref.results.lean import errors_of, first_error
from leanref.results.stored import Json
from leanref.syntax.responses import readings

_MOST_ERRORS = 10
_LONGEST = 4000
_UNKNOWN = re.compile(r"(?:[Uu]nknown (?:identifier|constant)|does not contain) [`'](\S+?)[`'](?:[,.]?\s|$)")
# Patterns for the start of an error. The first kind that matches any of a sample's errors wins, because an
# error of an earlier kind tends to cause those of later kinds.
_KINDS = {
    "cut-off": r"unexpected end of input|unterminated ",
    "syntax": r"unexpected (?:token|identifier|syntax)|expected |unknown tactic|missing end of",
    "unknown-name": r"[Uu]nknown (?:identifier|constant|namespace)|Invalid field `",
    "type-error": r"(?:Application t|T|t)ype mismatch|failed to synthesize|[Ff]unction expected",
    "failed-tactic": r"(?!unsolved goals)",
    "unsolved-goals": "",
}
_BY_REASON = {
    "statement-mismatch": "changed-statement",
    "missing-target": "changed-statement",
    "incomplete": "cut-off",
}


def _kind(item: Mapping[str, Any], text: str | None, completion: str) -> str | None:
    if item["verdict"] != "failed":
        return "limit" if item["verdict"] == "limit" else None
    if text is None and item["reason"] == "missing-target":  # It stopped before it gave any proof.
        return "cut-off" if completion.strip() else "empty"
    if item["reason"] != "compile-error":
        return _BY_REASON.get(item["reason"], item["reason"])
    messages = [found["message"] for found in errors_of(item)]
    return next(
        (kind for kind, start in _KINDS.items() if any(re.match(start, one) for one in messages)), "syntax"
    )


def failure_of(item: Mapping[str, Any], completion: str) -> str | None:
    """The kind of failure for an item of a job's result, which does not keep the text that was graded."""
    return _kind(item, None if first_error(item) == NO_ANSWER else completion, completion)


def _error(place: Mapping[str, Any], message: str) -> Json:
    """Splits an error into its message and its goals, which Lean puts last: hypotheses, then lines with ⊢."""
    goal = re.search(r"^(?:case .*|\S[^\n:]* : .*|⊢ .*)$", message, re.MULTILINE) if "⊢" in message else None
    said, goals = (message[: goal.start()], message[goal.start() :]) if goal else (message, None)
    return {
        "line": place.get("line"),
        "column": place.get("column"),
        "message": said.strip()[:_LONGEST],
        "goals": goals and goals[:_LONGEST],
    }


def explained(item: Mapping[str, Any], pair: Mapping[str, Any]) -> Json:
    """The item with the `text` that was graded, its `errors` with their places there, and its `failure`."""
    texts = readings(lean_text(pair["target"]), lean_text(pair["source"]))
    text = next(iter(texts[item.get("reading", 0) :]), None) if item["reason"] != "unreadable" else None
    errors = [_error(found, found["message"]) for found in errors_of(item)]
    if item["reason"] == "sorry":
        errors += (_error(sorry, f"sorry\n{sorry['goal']}") for sorry in item.get("sorries", ()))
    return {
        **item,
        "text": text,
        "errors": errors[:_MOST_ERRORS],
        "failure": _kind(item, text, pair["source"]),
    }


def unknown_names(errors: Iterable[Mapping[str, Any]]) -> set[str]:
    return {found[1] for error in errors if (found := _UNKNOWN.search(error["message"]))}
