"""Prints to stdout: aligned columns for people, and JSON for scripts."""

import json
from collections.abc import Sequence
from typing import Any

from leanref.render.terminal import inert


def print_columns(head: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(head), *([inert(" ".join(str(cell or "-").split())) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))
