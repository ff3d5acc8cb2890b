"""Turns a graded item into an agent's feedback: Lean's messages, at their places in the agent's own text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from leanref.files.hashing import json_line, lean_text
from leanref.lean.verdict import UNCONFIRMED
from leanref.limits import KIB
from leanref.results.episodes import Step
from leanref.results.lean import first_error
from leanref.results.stored import Json
from leanref.wire import Budget, Message

# The bytes of indented JSON that a reply needs besides its messages, and a message besides its text.
_REPLY_BYTES, _MESSAGE_BYTES = 450, 120
_SHORTEST_BYTES = 60
_GAP = "\n[…]\n"
_SEVERITIES = get_args(Message.model_fields["severity"].annotation)
# The reasons that mean a text did not compile. A text that fails for any other reason did compile.
_NOT_COMPILED = ("compile-error", "incomplete", "crash", "unreadable")
# The errors whose messages the agent may see, because none of its code had a part in them. Any other error
# costs no check, so showing its message could give the agent free output from its own code.
_ERRORS_SHOWN = ("invalid-target", "target-limit", "environment", "toolchain")
_ANSWER_NOTE = "The proof is complete. Only `submit` compares an answer with the true one."
_FAULT_NOTE = "leanref could not grade this, through no fault of the text. "


class Places:
    """Maps positions in the graded text back to the text that the agent sent.

    The graded text may have the task's lines before the agent's, and may indent the agent's lines
    differently.
    """

    def __init__(self, sent: str, graded: str) -> None:
        self._sent, self._graded = lean_text(sent).split("\n"), graded.split("\n")
        waiting = defaultdict[str, list[int]](list)
        for index, line in enumerate(self._sent):
            waiting[line.strip()].append(index)
        self._origins: dict[int, int] = {}
        # Lines are matched from the end, so that a line which is in the task too is taken for the agent's
        # copy.
        for index in reversed(range(len(self._graded))):
            if (line := self._graded[index].strip()) and waiting[line]:
                self._origins[index] = waiting[line].pop()

    def of(self, found: Mapping[str, Any]) -> dict[str, int]:
        if not (line := found.get("line")):
            return {}
        column = found.get("column") or 0
        if self._sent == self._graded:
            return {"line": line, "column": column}
        if (origin := self._origins.get(line - 1)) is None:
            return {}
        theirs, ours = self._sent[origin], self._graded[line - 1]
        shift = (len(theirs) - len(theirs.lstrip())) - (len(ours) - len(ours.lstrip()))
        return {"line": origin + 1, "column": max(0, column + shift)}


def _size(text: str) -> int:
    return len(json_line(text))


def _shortened(text: str, most: int) -> str:
    """Shortens a message to `most` bytes by cutting out its middle, since Lean puts the goal at the end."""
    kept = min(len(text), most)
    while (
        _size(short := text if kept == len(text) else f"{text[: kept // 2]}{_GAP}{text[-(kept // 2) :]}")
        > most
    ):
        kept = kept * 9 // 10
    return short


def cut(messages: Sequence[Message], room: int) -> tuple[list[Message], bool]:
    """Returns the messages that fit in `room` bytes, errors first, and whether anything was left out."""
    ordered, kept = sorted(messages, key=lambda one: _SEVERITIES.index(one.severity)), list[Message]()
    later = sum(_size(one.text) + _MESSAGE_BYTES for one in ordered)
    for message in ordered:
        later -= _size(message.text) + _MESSAGE_BYTES
        # One long message leaves up to half of the room to those after it.
        most = room - min(later, room // 2) - _MESSAGE_BYTES
        if most < min(_SHORTEST_BYTES, _size(message.text)):
            break
        kept.append(message.model_copy(update={"text": _shortened(message.text, most)}))
        room -= _size(kept[-1].text) + _MESSAGE_BYTES
    return kept, kept != ordered


def _messages(item: Mapping[str, Any], places: Places, own_file: str) -> list[Message]:
    def place(found: Mapping[str, Any]) -> dict[str, Any]:
        return {"line": None, "column": None} | (
            places.of(found) if found.get("file", own_file) == own_file else {}
        )

    said = [
        Message(severity=one["severity"], text=one["message"], **place(one)) for one in item["diagnostics"]
    ]
    return said + [Message(severity="goal", text=one["goal"], **place(one)) for one in item["sorries"]]


def _note(text: str) -> Message:
    return Message(severity="info", line=None, column=None, text=text)


def outcome_of(item: Mapping[str, Any], step: Step, graded: str | None, budget: Budget) -> Json:
    """The fields that a step gains by running. `graded` is the text that its `source` was taken to mean."""
    verdict, reason, action = item["verdict"], item["reason"], step.action
    messages, more = _messages(item, Places(step.source, graded or ""), item["id"]), {}
    if verdict == "error" and reason not in _ERRORS_SHOWN:
        cure = "It stays submitted, and is graded again." if action == "submit" else "It cost no check."
        messages, more = [_note(_FAULT_NOTE + cure)], {"fault": first_error(item)}
    elif action == "scratch" and graded and verdict in ("passed", "failed") and reason not in _NOT_COMPILED:
        # The scratch text compiled, so its only errors are the judge's, about a target that it did not set
        # out to prove.
        verdict, reason, messages = "compiled", None, [one for one in messages if one.severity != "error"]
    elif action == "check" and item.get("answers") and reason in (None, UNCONFIRMED):
        messages = [_note(_ANSWER_NOTE), *(one for one in messages if one.severity != "error")]
    elif action == "submit":
        more = {name: item[name] for name in ("answers", "answer_id", "meaning_sha256") if item.get(name)}
    room = budget.feedback_kb * KIB - _REPLY_BYTES - _size(step.task)
    messages, is_cut = cut(messages, room)
    outcome = {"verdict": verdict, "reason": reason, "seconds": item.get("cpu_seconds", 0), "is_cut": is_cut}
    return {**outcome, "messages": [one.model_dump() for one in messages], **more}
