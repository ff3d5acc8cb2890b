"""Reading and writing tables."""

import csv
import io
import json
import tempfile
from pathlib import Path

import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leanref.errors import InputError, TooLarge
from leanref.tracks.dataset.json_rows import json_values
from leanref.tracks.dataset.table_writer import type_of, write_table
from leanref.tracks.dataset.tables import read_table
from support import write_files
from tracks_support import FORMS

ROWS = [{"name": "a", "text": '  x, "y";\n\tℝ 𝓝\u2028'}, {"name": "b", "text": "z"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def read(folder, name, content):
    return [row.values for row in read_table(write_files(folder, {name: content}) / name, 1)]


def as_csv(delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([ROWS[0], *(row.values() for row in ROWS)])
    return text.getvalue()


@pytest.mark.parametrize("form", ["bom", "utf-16", "crlf", "blank-lines", "no-final-newline"])
@pytest.mark.parametrize("text", [LINES, json.dumps(ROWS, indent=2), json.dumps(ROWS)])
def test_json_as_people_save_it(tmp_path, form, text):
    assert read(tmp_path, "t.json", FORMS[form](text.encode())) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_csv_as_spreadsheets_save_it(tmp_path, delimiter, encoding):
    empty = f"{delimiter}\r\n"
    assert read(tmp_path, "T.CSV", (empty + as_csv(delimiter) + empty).encode(encoding)) == ROWS


def test_csv_with_excel_s_hint_and_padded_cells(tmp_path):
    assert read(tmp_path, "t.csv", 'sep=;\na; b\n1; "  x"\n') == [{"a": "1", "b": "  x"}]


class Trickle(io.StringIO):
    """Gives a few characters at a time, so that every place is the end of what has been read."""

    def read(self, size):
        return super().read(3)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
TABLES = st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=3), max_size=3)


@settings(max_examples=40)
@given(TABLES, st.booleans(), st.sampled_from([None, 1]))
def test_json_is_read_alike_wherever_a_read_ends(rows, is_array, indent):
    text = "\n".join(json.dumps(value, indent=indent) for value in ([rows] if is_array else rows))
    found = list(json_values(Trickle(text), "t", 1))
    assert [value for _, value in found] == rows
    assert all("{" in text.split("\n")[line - 1] for line, _ in found)


@given(
    st.lists(st.sampled_from([*'[]{}",:\\\n;a1', '"a":', "\0", "PAR1"])), st.sampled_from([".json", ".csv"])
)
def test_anything_gives_rows_or_an_error_that_names_the_file(pieces, suffix):
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert all(isinstance(row, dict) for row in read(Path(folder), f"t{suffix}", "".join(pieces)))
        except InputError as error:
            assert f"t{suffix}" in str(error)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.jsonl", LINES + '{"name": "c",}\n', "t.jsonl:3: trailing comma"),
        ("t.jsonl", LINES + '{"name": "c", "name": "d"}\n', 't.jsonl:3: duplicate key "name"'),
        ("t.jsonl", LINES + '{"name": ', "t.jsonl:3: the JSON ends too early"),
        ("t.jsonl", LINES + '"c"\n', "t.jsonl:3: a row should be an object"),
        ("t.jsonl", LINES.encode() + b'{"name": "\xe9"}\n', "t.jsonl:3: byte 0xe9 is not valid UTF-8"),
        ("t.json", '[{"a": 1},\n{"a": 2}', "t.json:2: the JSON ends too early"),
        ("t.json", "[" * 100_000, "nested deeper"),
        ("t.csv", 'a,b\n"1\n2",3\n4,5,6\n', "t.csv:4: has 3 cells"),
        ("t.csv", 'a,b\n1,"2\n3,4\n', "t.csv:2: not valid CSV"),
        ("t.csv", "a,a\n1,2\n", "two columns are named 'a'"),
        ("t.parquet", "version https://git-lfs", "not valid Parquet"),
    ],
    ids=range(11),
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.parquet"])
@pytest.mark.parametrize(("character", "count"), [("x", 550_000), ("ℝ", 200_000), ("x", 2_500_000)])
def test_a_row_past_the_limit_is_refused(tmp_path, name, character, count):
    rows = [{"a": "short", "b": ""}, {"a": character * count, "b": character * count}]
    write_table(tmp_path / name, {"a": {str}, "b": {str}}, rows)
    with pytest.raises(TooLarge, match=f"{name}:[23]: a row is larger than the limit of 1 MiB"):
        list(read_table(tmp_path / name, 1))
    assert [row.values for row in read_table(tmp_path / name, 5)] == rows


def test_parquet_that_does_not_fit_in_memory_is_called_too_large(tmp_path, monkeypatch):
    def exhaust(*_, **__):
        raise pyarrow.ArrowMemoryError("malloc of size 1073741824 failed")

    write_table(tmp_path / "t.parquet", {"a": {str}}, [{"a": "x"}])
    monkeypatch.setattr(pyarrow.parquet.ParquetFile, "iter_batches", exhaust)
    with pytest.raises(TooLarge, match="too large to unpack"):
        list(read_table(tmp_path / "t.parquet", 1))


@settings(max_examples=25)
@given(st.lists(st.fixed_dictionaries({"a": st.text(), "n": st.none() | st.integers(-9, 9)}), min_size=1))
def test_what_is_written_is_read_back(rows):
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, "t.jsonl"), Path(folder, "t.parquet")):
            write_table(path, {"a": {str}, "n": {int}}, rows)
            assert [row.values for row in read_table(path, 1)] == rows


def test_mixed_columns_and_formulas_stay_text(tmp_path):
    rows = [{"=a": value} for value in ("=1+1", [1], 2**70, 0.5)]
    types = {"=a": {type_of(row["=a"]) for row in rows}}
    for name, column, first in (("t.csv", "'=a", "'=1+1"), ("t.parquet", "=a", "=1+1")):
        write_table(tmp_path / name, types, rows)
        assert [row.values[column] for row in read_table(tmp_path / name, 1)] == [
            first,
            "[1]",
            str(2**70),
            "0.5",
        ]
