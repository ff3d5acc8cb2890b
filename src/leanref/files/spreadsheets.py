"""Escapes values for CSV files, so that a spreadsheet never runs one as a formula."""

import json
import re
from typing import Any

# Matches text that starts like a formula, even after apostrophes. Such text always gains one more apostrophe,
# so `text_of` can undo the escaping by removing exactly one.
_FORMULA = re.compile(r"'*\s*[=+@-]")


def cell(value: Any) -> Any:
    """Lists and objects become JSON. Text that a spreadsheet would run as a formula gets an apostrophe."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def text_of(written: str) -> str:
    """Undoes the escaping of `cell`, and so returns the original text."""
    return written.removeprefix("'") if _FORMULA.match(written) else written
