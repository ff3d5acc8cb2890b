"""Sample files in the shapes that inference tools, pandas and spreadsheets write."""

import json

import pytest

from leanref.errors import InputError
from leanref.settings import load_settings
from leanref.tracks.dataset.problems import DatasetLayout, read_dataset
from leanref.tracks.dataset.samples import SampleFile
from support import write_files

NAMES = ["a", "b", "b_1", "7"]
USER = {"role": "user", "content": "Prove it."}
BLOCK = "So:\n```lean\nrfl\n```"


def said(content, role="assistant"):
    return {"role": role, "content": content}


def request(custom_id, *texts, **changes):
    choices = [{"index": n, "message": said(text), "finish_reason": "stop"} for n, text in enumerate(texts)]
    response = {"status_code": 200, "request_id": "r", "body": {"id": "c", "choices": choices}}
    return {"id": "batch_req_1", "custom_id": custom_id, "response": response, "error": None} | changes


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    problems = lines(*({"name": name, "statement": "theorem t : True"} for name in NAMES))
    dataset = read_dataset(
        write_files(tmp_path, {"p.jsonl": problems}) / "p.jsonl", DatasetLayout(), load_settings()
    )

    def read(files, *given):
        folder = write_files(tmp_path / "samples", files)
        found = SampleFile([folder / name for name in given or files], dataset, None, None)
        return [(NAMES[row.problem], text) for row in found for text in row.completions]

    return read


@pytest.mark.parametrize(
    "rows",
    [
        [request("a", "x", "y")],
        [request("a-0", "x"), request("a_sample_1", "y")],
        [{"name": "a", "choices": [{"text": "x"}, {"message": said("y")}]}],
        [{"name": "a", "response": {"outputs": [{"text": "x"}, {"text": "y"}]}}],
        [
            {"name": "a", "conversations": [{"from": "human", "value": "?"}, {"from": "gpt", "value": one}]}
            for one in "xy"
        ],
        [
            {"name": "a", "messages": [USER, said("x", "Assistant")]},
            {"name": "a", "messages": [USER, said("y", "model")]},
        ],
        [
            {"name": "a", "output": [{"type": "reasoning", "text": "z"}, {"type": "text", "text": one}]}
            for one in "xy"
        ],
        [
            {"problem_id": f"a_g{one}", "name": f"a_g{one}", "origin_problem_id": "a", "model_output": one}
            for one in "xy"
        ],
        [{"id": 7, "problem": "a", "completion": one} for one in "xy"],
        [{"id": "a", "problem": "Show that it holds.", "completion": one} for one in "xy"],
        [{"name": {"0": "a", "1": "a"}, "completion": {"1": "y", "0": "x"}}],
        [{"name": ["a", "a"], "completion": ["x", "y"]}],
        [{"columns": ["name", "completion"], "index": [0, 1], "data": [["a", "x"], ["a", "y"]]}],
        [{str(n): {"name": "a", "completion": one} for n, one in enumerate("xy")}],
        [{"name": "my run", "results": [{"name": "a", "completion": one} for one in "xy"]}],
        [{"a": {"completions": ["x", "y"]}}],
        [{"name": "a", "samples": [{"id": 1, "text": "x"}, {"id": 2, "text": "y"}]}],
    ],
)
def test_json_of_each_tool(read, rows):
    assert read({"s.json": lines(*rows)}) == [("a", "x"), ("a", "y")]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        ("['x' 'y']", ["x", "y"]),
        ("[\"h' None\"\n 'a\\nb' None]", ["h' None", "a\nb", ""]),
        (' [ "x", "y" ]', ["x", "y"]),
        ("[None, 'y', nan]", ["", "y", ""]),
        ("None", [""]),
        ("[{'role': 'user', 'content': '?'}\n {'role': 'assistant', 'content': 'x'}]", ["x"]),
        ("{'text': 'x'}", ["x"]),
        ("[1, 2].length", ["[1, 2].length"]),
    ],
)
def test_a_list_in_a_cell_of_csv_below_a_title(read, cell, texts):
    quoted = cell.replace('"', '""')
    table = f'Samples\nRun 3, of "May";\n\nname,completion\na,"{quoted}"\n'
    assert read({"s.csv": table}) == [("a", text) for text in texts]


@pytest.mark.parametrize(
    ("last", "chosen"),
    [
        ("It was accepted, so I am done.", BLOCK),
        ("<think>Good.</think>Done", BLOCK),
        (None, BLOCK),
        *((text, text) for text in ("omega", "Nat.le_refl n", "Better:\n```\nsimp\n```", "<think>Or")),
    ],
)
def test_a_conversation_gives_its_last_attempt(read, last, chosen):
    messages = [USER, said("decide"), USER, said(BLOCK), said("ok", "tool"), said(last)]
    assert read({"s.jsonl": lines({"name": "a", "messages": messages})}) == [("a", chosen)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.jsonl", lines(request("a", response=None, error={"code": "expired"})), "1: this request failed"),
        ("s.jsonl", lines(request("a", response={"status_code": 429, "body": {}})), "status 429"),
        ("s.jsonl", lines(request("b_0", "x"), request("b_1", "y")), "2: 'b_1' could be a problem, or a"),
        ("s.jsonl", lines({"name": "a", "messages": [USER, said("x", "prover")]}), "no text from the model"),
        ("s.jsonl", lines({"id": 7, "problem": "typo", "completion": "x"}), "no problem is named 'typo'"),
        ("s.csv", "name,completion\na,['x' 'y' ... 'z']\n", "2: completion begins as a list, but"),
        ("s.csv", "Title\nname,completion\na,['x' 'y\n", "3: completion begins as a list, but"),
    ],
    ids=range(7),
)
def test_what_would_change_the_score_is_refused(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read({name: content})


def test_several_files_and_folders_are_read_in_order_and_once(read):
    files = {
        "parts/10.csv": "problem,output\na,y\n",
        "parts/2.jsonl": lines({"name": "a", "completion": "x"}),
        "parts/log.txt": "done",
        "more.json": lines({"b": ["z"]}),
    }
    assert read(files, "parts", "more.json") == [("a", "x"), ("a", "y"), ("b", "z")]
    with pytest.raises(InputError, match=r"2\.jsonl: is given twice"):
        read({}, "parts", "parts/2.jsonl")
