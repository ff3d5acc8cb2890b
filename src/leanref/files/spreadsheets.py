"""Values on their way into a CSV file."""

import json
from typing import Any


def cell(value: Any) -> Any:
    """Lists and objects become JSON. Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
