"""Reads the completions in a cell of a sample file, in any of the shapes that inference tools write."""

import json
import re
from typing import Any

from leanref.syntax.code_blocks import is_remark
from leanref.tracks.dataset.columns import value_in
from leanref.tracks.dataset.tables import Row, whole_characters

_MODEL = ("assistant", "model", "gpt", "ai")
_OTHER_ROLES = ("user", "human", "system", "developer", "tool", "function", "function_call", "observation")
# Where a message has its text: OpenAI's and most others', Gemini's, and ShareGPT's.
_TEXT_KEYS = ("content", "text", "parts", "value")
_PRINTED_LIST = re.compile(r"""\s*+(?:\[\s*+(?:["'\[\]{]|(?:None|null|nan)[\s,\]])|\{\s*+["'])""")
_PRINTED_NOTHING = ("None", "null", "nan", "NaN", "<NA>")


def _role(message: Any) -> str | None:
    role = message.get("role", message.get("from")) if isinstance(message, dict) else None
    return role.casefold() if isinstance(role, str) else None


def _is_conversation(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_role, value))


def _is_parts(value: Any) -> bool:
    """Whether `value` is a list of the parts of one reply, such as its reasoning and its text."""
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(one, dict) and "type" in one for one in value)
    )


def _joined(parts: list[Any]) -> str:
    said = [
        one for one in parts if one.get("type") not in ("reasoning", "thinking") and not one.get("thought")
    ]
    return "".join(completion_text(part) or "" for part in said)


def _last_attempt(conversation: list[Any]) -> str | None:
    """The model's last message that attempts the task. Its very last one is often only a closing remark."""
    texts = [completion_text(message) for message in conversation if _role(message) in _MODEL]
    # An empty reply if every role is known. An unknown role might be the model's, so that gives None.
    if not texts:
        return "" if all(_role(message) in _OTHER_ROLES for message in conversation) else None
    return next((text for text in reversed(texts) if text is None or not is_remark(text)), texts[-1])


def completion_text(value: Any) -> str | None:
    """The text of a completion, which may be a chat message or a conversation. None if it is neither."""
    if value is None or isinstance(value, str):
        return whole_characters(value or "")
    if _is_conversation(value):
        return _last_attempt(value)
    if _is_parts(value):
        return _joined(value)
    if not isinstance(value, dict):
        return None
    if (key := next((key for key in ("message", *_TEXT_KEYS) if key in value), None)) is None:
        return "" if "tool_calls" in value else None
    content = value[key]
    is_list_of_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return _joined(content) if is_list_of_parts else completion_text(content)


def _choices(value: Any) -> list[Any]:
    if isinstance(value, dict):
        # A batch's response holds a body, which holds the choices. vLLM calls them outputs.
        key = next((key for key in ("body", "choices", "outputs", "output") if key in value), None)
        return _choices(value[key]) if key else [value]
    # Messages that are all the model's are the choices of one request, and not a conversation.
    if _is_conversation(value):
        return value if all(_role(message) in _MODEL for message in value) else [value]
    return value if isinstance(value, list) and not _is_parts(value) else [value]


def _require_reply(row: Row, response: Any) -> None:
    """Refuses a batch request that failed. It says nothing of the model, so it must not count as wrong."""
    status = response.get("status_code", 200) if isinstance(response, dict) else 200
    if status != 200 or ("custom_id" in row.values and row.values.get("error")):
        cause = json.dumps(row.values.get("error") or f"status {status}")[:120]
        raise row.error(f"this request failed ({cause}); send it again, or remove its row")


def completions_in(row: Row, column: str) -> list[str]:
    value = row.values.get(column)
    if isinstance(value, str) and value.strip() in _PRINTED_NOTHING:
        value = None
    elif isinstance(value, str) and _PRINTED_LIST.match(value):
        if (parsed := value_in(value)) is None and row.is_text:
            raise row.error(f"{column} begins as a list, but is not a whole one; was the cell cut short?")
        value = value if parsed is None else parsed
    _require_reply(row, value)
    if column not in row.values:
        raise row.error(f"{column} is missing")
    texts = list(map(completion_text, _choices(value)))
    if None in texts:
        shown = json.dumps(value)[:40]
        if _is_conversation(value):
            raise row.error(f"{column} has no text from the model, whose role should be assistant: {shown}")
        raise row.error(f"{column} should be text or a list of texts, not {shown}")
    return [text or "" for text in texts]
