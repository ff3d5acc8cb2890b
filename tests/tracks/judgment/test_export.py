import json
import os
import tomllib
from collections import Counter

import pytest

from leanref.errors import InputError
from leanref.export.harbor_files import collect, verifier
from leanref.export.judgment import export_files, seen_by_a_model
from leanref.tracks.judgment.record import load_record
from leanref.tracks.judgment.tasks import build_tasks
from support import ROOT, write_files

SAMPLE = ROOT / "examples" / "judgment-record"


def many(make, count):
    claims = [make.claim("yes-1"), make.claim("no-1", "decline"), make.claim("no-2", "decline")]
    for claim, text in zip(claims, "xyz", strict=True):
        claim["claim"] = text
    return {f"vault/{name}.md": make.capture(*claims) for name in ["c", *range(count - 1)]}


def test_the_order_of_files_on_disk_changes_no_byte(monkeypatch):
    before = export_files(build_tasks(load_record(SAMPLE), seed=7), "python:3.12-slim")
    walk = os.walk
    monkeypatch.setattr(os, "walk", lambda root: [(a, b, c[::-1]) for a, b, c in walk(root)][::-1])
    assert export_files(build_tasks(load_record(SAMPLE), seed=7), "python:3.12-slim") == before
    assert export_files(build_tasks(load_record(SAMPLE), seed=8), "python:3.12-slim") != before


def test_what_a_model_sees_depends_on_no_ruling_id_or_position(make):
    def seen(*claims):
        files = make.export({"vault/c.md": make.capture(*claims)}, outcome=0)
        return {name: data for name, data in files.items() if seen_by_a_model(name)}

    one = seen(make.claim("p", "promote", "X."), make.claim("d", "decline", "Y."))
    assert one == seen(make.claim("1", "promote", "Y."), make.claim("2", "decline", "X."))
    assert any(name.startswith("harbor/") for name in one)


def test_the_promoted_candidate_lands_anywhere(make):
    rows = make.tasks(many(make, 300)).agreement
    places = Counter(id for row in rows for id, ruling in row["answer"].items() if ruling == "promote")
    assert sorted(places) == ["c1", "c2", "c3"]
    assert all(70 <= count <= 130 for count in places.values())


def test_the_default_sample_and_the_full_agreement_file(make):
    one_sided = {"vault/one-sided.md": make.capture(make.claim("a", "decline"))}
    files = export_files(make.tasks(many(make, 230) | one_sided))
    index = [json.loads(row) for row in files["tasks_index.jsonl"].splitlines()]
    sizes = Counter((row["family"], row["tier"]) for row in index)
    assert sizes == {
        ("agree", "t1"): 200,
        ("agree", "t2"): 200,
        ("outcome", "t1"): 100,
        ("outcome", "t2"): 100,
    }
    assert all(f"{row['path']}/instruction.md" in files for row in index)
    full = [json.loads(row) for row in files["agreement-full.jsonl"].splitlines()]
    assert len(full) == 230
    for row in full:
        promoted = [c["claim"] for c in row["prompt"]["candidates"] if row["answer"][c["id"]] == "promote"]
        assert promoted == ["x"]


def test_the_seed_decides_the_sample(make):
    record = load_record(make.folder(many(make, 30)))
    first, second = (
        {t.gold.capture for t in build_tasks(record, seed=s, agree=5, outcome=5).tasks} for s in (1, 2)
    )
    assert len(first) == len(second) == 5
    assert first != second


def test_an_empty_sample_is_refused_with_its_causes(make):
    with pytest.raises(InputError, match=r"the sample is empty.*lacks-both-rulings"):
        make.tasks({"vault/c.md": make.capture(make.claim("a", "decline"))})


def test_the_terms_travel(make):
    files = make.export()
    names = ["TERMS.txt", "manifest.json", "reference.json", "agreement-full.jsonl", "harbor/TERMS.txt"]
    assert all(b"No training." in files[name] for name in names)


def test_harbor_tasks_reward_the_oracle_alone(tmp_path):
    task_set = build_tasks(load_record(SAMPLE), agree=2, outcome=2)
    write_files(tmp_path, export_files(task_set, "python:3.12-slim"))

    def reward(folder, response):
        (tmp_path / "answer").write_text(response)
        collect.collect(tmp_path / "answer", tmp_path)
        return verifier.reward(folder / "tests", tmp_path)

    for task in task_set.tasks:
        folder = tmp_path / "harbor" / task.gold.id
        assert tomllib.loads((folder / "task.toml").read_text())["metadata"]["tier"] == task.gold.tier
        assert (folder / "environment/app/vault").is_dir() == (task.gold.tier == "t2")
        oracle = (folder / "solution/answer.json").read_text()
        assert reward(folder, oracle) == 1
        changes = [{"attempt": 2}, {"attempt": True}, {"prompt_sha256": "0"}, {"answer": [[]]}]
        for bad in ["", "[]", *(json.dumps(json.loads(oracle) | change) for change in changes)]:
            assert reward(folder, bad) == 0
        if task.gold.family == "agree":
            assert (
                reward(folder, json.dumps(task.prompt.response(dict.fromkeys(task.gold.answer, "promote"))))
                == 0.5
            )
