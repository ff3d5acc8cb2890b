"""Writes rows as JSON Lines, CSV or Parquet, without holding them all."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from leanref.files.hashing import json_line
from leanref.files.spreadsheets import cell

_GROUP_BYTES = 4_000_000

Rows = Iterable[Mapping[str, Any]]
# For each column, in order, the Python types of its values, not counting None.
Types = Mapping[str, set[type]]


def _write_json_lines(path: Path, _: Types, rows: Rows) -> None:
    with path.open("xb") as file:
        file.writelines(json.dumps(row, ensure_ascii=False).encode() + b"\n" for row in rows)


def _write_csv(path: Path, types: Types, rows: Rows) -> None:
    with path.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell, types))
        writer.writerows([cell(row.get(column)) for column in types] for row in rows)


def _groups(rows: Rows) -> Iterator[list[Mapping[str, Any]]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        if (size := size + len(json_line(row))) >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _write_parquet(path: Path, types: Types, rows: Rows) -> None:
    import pyarrow
    import pyarrow.parquet

    def kind(found: set[type]) -> Any:
        if found == {bool}:
            return pyarrow.bool_()
        if found and found <= {int, float}:
            return pyarrow.float64() if float in found else pyarrow.int64()
        return pyarrow.string()

    def array(values: list[Any], kind: Any) -> Any:
        if kind == pyarrow.string():
            values = [one if isinstance(one, str | None) else json_line(one).decode() for one in values]
        return pyarrow.array(values, kind)

    schema = pyarrow.schema([(column, kind(found)) for column, found in types.items()])
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for group in _groups(rows):
            arrays = [array([row.get(field.name) for row in group], field.type) for field in schema]
            writer.write_table(pyarrow.table(arrays, schema=schema))


def type_of(value: Any) -> type:
    """A whole number that a float could not hold counts as text, so that no digit of it is lost."""
    return str if type(value) is int and abs(value) > 2**53 else type(value)


def write_table(path: Path, types: Types, rows: Rows) -> None:
    """Writes the rows in the format that the path's extension names."""
    writers = {".jsonl": _write_json_lines, ".csv": _write_csv, ".parquet": _write_parquet}
    writers[path.suffix](path, types, rows)
