import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from leanref.errors import InputError, TooLarge
from leanref.files.hashing import json_line, jsonl, pretty, sha256, sha256_lf
from leanref.files.reading import parse_timestamp, read_file, read_json, read_rows, read_toml

scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)
objects = st.dictionaries(st.text(), values, max_size=4)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
line_ends = st.sampled_from(["\n", "\r\n"])


@given(objects, encodings, line_ends, st.booleans())
def test_json_has_one_hash_however_it_is_saved(value, encoding, end, escaped):
    saved = json.dumps(value, indent=1, ensure_ascii=escaped).replace("\n", end).encode(encoding)
    assert pretty(read_json(saved, "f").value) == pretty(value)


@given(st.lists(objects, max_size=4), encodings, st.sampled_from(["\n", "\r\n", "\n\n \n"]), st.booleans())
def test_rows_are_the_same_however_they_are_saved(rows, encoding, end, as_array):
    text = json.dumps(rows, indent=2) if as_array else end.join(json_line(row).decode() for row in rows)
    assert jsonl(row.value for row in read_rows(text.encode(encoding), "f")) == jsonl(rows)


@given(st.binary(max_size=30) | st.text('[]{}":,\\u0dD8e-.NaN \n\x85', max_size=30).map(str.encode))
def test_anything_else_is_read_or_refused_with_its_place(data):
    for read in (read_json, read_rows):
        try:
            found = read(data, "f")
        except InputError as error:
            assert all(problem.file == "f" and problem.line for problem in error.problems)
        else:
            assert json_line([row.value for row in found] if read is read_rows else found.value)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n"))), line_ends)
def test_line_ends_do_not_enter_a_text_hash(lines, end):
    assert sha256_lf(end.join(lines)) == sha256("\n".join(lines))


def test_the_encodings_are_fixed():
    assert json_line({"b": "é", "a": [1]}) == '{"a": [1], "b": "é"}'.encode()
    assert pretty({"a": [1]}) == b'{\n  "a": [\n    1\n  ]\n}\n'


@pytest.mark.parametrize(
    ("second_line", "words"),
    [
        ('"a": 2}', 'duplicate key "a"'),
        ('"b": NaN}', "NaN is not a finite"),
        ('"b": 1e999}', "1e999 is not a finite"),
        ('"b": ' + "9" * 5000 + "}", "is not a finite"),
        ('"b": "\\ud835"}', "lone surrogate"),
        ('"b": [1,]}', "trailing comma"),
        ('"b": "\\(x\\)"}', "write each backslash"),
        ("'b': 1}", "straight double quotes"),
        ("// note\n}", "no comments"),
        ('"b": ', "ends too early"),
        ('"b": ' + "[" * 100_000, "deeper than 64"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_ambiguous_is_refused_with_its_line_and_cure(second_line, words):
    with pytest.raises(InputError, match=f"^f.json:2: .*{words}"):
        read_json(f'{{"a": 1,\n{second_line}'.encode(), "f.json")


def test_every_bad_row_is_reported():
    with pytest.raises(InputError) as raised:
        read_rows(b'{"a": NaN}\n{"a": 1}\n\n{"a": 1,}\n', "f")
    assert [problem.line for problem in raised.value.problems] == [1, 4]


def test_a_field_of_the_wrong_type_is_not_coerced():
    class Sheet(BaseModel):
        scores: list[int]

    with pytest.raises(InputError) as raised:
        read_json(b'{"scores": [\n1,\n"1",\ntrue]}', "f").parse(Sheet)
    assert str(raised.value).splitlines() == [
        'f:3: scores[1] should be a valid integer, not "1"',
        "f:4: scores[2] should be a valid integer, not true",
    ]


def test_other_encodings_and_bad_toml_name_their_line():
    with pytest.raises(InputError, match="f:2: byte 0xe9 is not valid UTF-8"):
        read_json('{\n"a": "é"}'.encode("cp1252"), "f")
    with pytest.raises(InputError, match="f:2: not valid TOML"):
        read_toml(b"a = 1\nb = = 2\n", "f")


@pytest.mark.parametrize(
    "text", ["2026-01-31T12:00:00Z", "2026-01-31 12:00:00z", "2026-01-31 13:00:00 +0100"]
)
def test_timestamps(text):
    assert parse_timestamp(text) == datetime(2026, 1, 31, 12, tzinfo=UTC)
    with pytest.raises(ValueError, match="no time zone"):
        parse_timestamp(text[:19])


def test_a_file_past_its_limit_is_not_read_to_its_end(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(TooLarge, match="limit of 64 MiB"):
        read_file(tmp_path / "huge")
