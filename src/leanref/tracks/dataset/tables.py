"""Reads the rows of a table in JSON Lines, JSON, CSV or Parquet, one at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from leanref.errors import InputError, Problem, TooLarge
from leanref.limits import MIB
from leanref.tracks.dataset.json_rows import json_values, require_row_size, row_too_large

_SURROGATE = re.compile("[\ud800-\udfff]")
_PARQUET_ROWS = 256
_MOST_LINES_OF_TITLE = 30
_SEPARATORS = ",;\t"

_CSV_SUFFIXES = (".csv", ".tsv")
TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", *_CSV_SUFFIXES)

_Rows = Iterator[tuple[int, Any]]
# Whether a text is the name of a column that the caller looks for.
IsColumn = Callable[[str], bool]


@dataclass(frozen=True)
class Row:
    values: dict[str, Any]
    file: str
    # The line on which the row starts. For Parquet, and for JSON that is one object, the row's number
    # instead.
    line: int

    @property
    def is_text(self) -> bool:
        """Whether the row comes from CSV, where every cell is text, so a list has to be printed into one."""
        return self.file.lower().endswith(_CSV_SUFFIXES)

    def error(self, message: str) -> InputError:
        return InputError(Problem(message, self.file, self.line))


def whole_characters(text: str) -> str:
    """Replaces each lone surrogate by U+FFFD. A model's output can stop in the middle of a character."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _header_and_above(file: TextIO, is_column: IsColumn) -> list[str]:
    """Reads the first lines of a CSV file, and blanks out a title or Excel's `sep=` above the header."""
    lines = list(islice(file, _MOST_LINES_OF_TITLE))
    for place, line in enumerate(lines):
        cells = [cell for part in re.split(f"[{_SEPARATORS}]", line) if (cell := part.strip(' "\r\n'))]
        if len(cells) > 1 and any(map(is_column, cells)):
            return ["\n"] * place + lines[place:]
    return ["\n", *lines[1:]] if lines and re.fullmatch(r"sep=.\s*", lines[0]) else lines


def _csv_rows(file: TextIO, name: str, max_mb: int, is_column: IsColumn) -> _Rows:
    start = _header_and_above(file, is_column)
    header = next((line for line in start if line.strip(f" \r\n{_SEPARATORS}")), "")
    separator = max(_SEPARATORS, key=header.count)
    csv.field_size_limit(max(csv.field_size_limit(), max_mb * MIB))
    # Lean's indentation matters, so spaces after a separator are dropped only if the header has them too.
    padded = f"{separator} " in header
    reader = csv.reader(chain(start, file), delimiter=separator, skipinitialspace=padded, strict=True)
    columns: list[str] = []
    number = 1
    try:
        for cells in reader:
            first_line, number = number, reader.line_num + 1
            require_row_size("".join(cells), max_mb, name, first_line)
            if not any(map(str.strip, cells)):
                continue
            if not columns:
                columns = [cell.strip() for cell in cells]
                if twice := [one for one in columns if one and columns.count(one) > 1]:
                    raise InputError(Problem(f"two columns are named {twice[0]!r}", name, first_line))
            elif len(cells) < len(columns) - columns.count("") or any(cells[len(columns) :]):
                cause = f"has {len(cells)} cells, but the first row names {len(columns)} columns"
                cure = (
                    "that row should be the header, and a cell with a separator or a line break needs quotes"
                )
                raise InputError(Problem(f"{cause}; {cure}", name, first_line))
            else:
                yield first_line, {key: cell for key, cell in zip(columns, cells, strict=False) if key}
    except csv.Error as error:
        if "field limit" in str(error):
            raise row_too_large(max_mb, name, number) from None
        raise InputError(Problem(f"not valid CSV: {error}; check the row's quotes", name, number)) from None


def _parquet_rows(path: Path, max_mb: int) -> _Rows:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=MIB, pre_buffer=False) as file:
            batches = file.iter_batches(_PARQUET_ROWS, use_threads=False)
            for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
                # As JSON would have it: times and decimals as text, and null for NaN.
                text = json.dumps(row, default=_as_text, ensure_ascii=False)
                require_row_size(text, max_mb, str(path), number)
                yield number, json.loads(text, parse_constant=lambda _: None)
    except (MemoryError, pyarrow.ArrowCapacityError):
        cause = "is too large to unpack in the memory allowed; write it as JSON Lines, or in several files"
        raise TooLarge(Problem(cause, str(path))) from None
    except (pyarrow.ArrowException, UnicodeDecodeError) as error:
        raise InputError(Problem(f"not valid Parquet: {error}", str(path))) from None


def _as_text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _rows_within(whole: dict[str, Any], is_column: IsColumn) -> list[Any] | None:
    """The rows of a table that is written as one object, as pandas and many scripts do."""

    def are_rows(values: Any) -> bool:
        is_table = isinstance(values, list) and values and all(isinstance(one, dict) for one in values)
        return bool(is_table) and any(map(is_column, values[0]))

    values, has_columns = list(whole.values()), any(map(is_column, whole))
    lists = [key for key in whole if are_rows(whole[key]) and (key in ("results", "data") or not has_columns)]
    if len(lists) == 1:
        return list(whole[lists[0]])
    with suppress(KeyError, TypeError, ValueError):  # Then it is not of that shape.
        if not has_columns:
            if are_rows(values) and all(key.isdecimal() for key in whole):
                return values
            return [dict(zip(map(str, whole["columns"]), row, strict=True)) for row in whole["data"]]
        if all(isinstance(one, dict) and one.keys() == values[0].keys() for one in values):
            return [{column: whole[column][index] for column in whole} for index in values[0]]
        if all(isinstance(one, list) for one in values):
            return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def _json_rows(file: TextIO, name: str, max_mb: int, is_column: IsColumn) -> _Rows:
    values = json_values(file, name, max_mb)
    first = list(islice(values, 2))
    if len(first) == 1 and isinstance(first[0][1], dict) and (rows := _rows_within(first[0][1], is_column)):
        return enumerate(rows, 1)
    return chain(first, values)


def _rows(path: Path, max_mb: int, is_column: IsColumn) -> _Rows:
    name, suffix = str(path), path.suffix.lower()
    with path.open("rb") as raw:
        start = raw.peek(4)[:4]
        if start == b"PAR1" or suffix == ".parquet":
            yield from _parquet_rows(path, max_mb)
            return
        if start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
            cause = "is compressed or a workbook; give JSON Lines, JSON, CSV or Parquet"
            raise InputError(Problem(cause, name))
        text = io.TextIOWrapper(raw, json.detect_encoding(start), newline="")
        try:
            yield from (_csv_rows if suffix in _CSV_SUFFIXES else _json_rows)(text, name, max_mb, is_column)
        except UnicodeDecodeError as error:
            cause = f"byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()}"
            raise InputError(Problem(f"{cause}; save the file as UTF-8", name, _bad_line(raw))) from None


def _bad_line(raw: BinaryIO) -> int | None:
    """Finds the first line that is not valid UTF-8. Decoding runs ahead of the rows, so it cannot tell."""
    if not raw.seekable():
        return None
    raw.seek(0)
    lines = enumerate(raw, 1)
    return next((number for number, line in lines if line.decode(errors="ignore").encode() != line), None)


def read_table(path: Path, max_mb: int, is_column: IsColumn = lambda _: False) -> Iterator[Row]:
    """Yields a table's rows. Parquet is known by its first bytes or extension, and CSV by its extension.

    Any other file is read as JSON. `is_column` recognises the name of a wanted column, which helps to find
    the table among other content, such as a title or the settings of a run.
    """
    try:
        for line, value in _rows(path, max_mb, is_column):
            if not isinstance(value, dict):
                found = json.dumps(value)[:40]
                raise InputError(
                    Problem(f"a row should be an object with columns, not {found}", str(path), line)
                )
            yield Row(value, str(path), line)
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror or error}", str(path))) from None
