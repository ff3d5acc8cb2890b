"""Values on their way into a CSV file."""

import json
import re
from typing import Any

# Text that already has such an apostrophe gets one more, so that the one added can be told apart.
_FORMULA = re.compile(r"'*\s*[=+@-]")


def cell(value: Any) -> Any:
    """Lists and objects become JSON. Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def text_of(written: str) -> str:
    """The text that `cell` was given."""
    return written.removeprefix("'") if _FORMULA.match(written) else written
