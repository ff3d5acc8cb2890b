"""Grading a run of answers on the sample catalog."""

import json

import pytest

from catalogs import load
from checking import outcome, run, said
from leanref.catalog.snapshot import snapshot_catalog
from leanref.catalog.wording import DEFAULTS
from leanref.errors import InputError
from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.grade_lean import GradeLean
from support import SAMPLE, leanref, write_files

CORES = {core.id: core.row for core in load(SAMPLE).cores.values() if core.lean_enabled}
SLOT = DEFAULTS["lean.slot"]
METADATA = {
    "run_id": "test",
    "model": "the references themselves",
    "model_version": "1",
    "created_at": "2026-01-01T00:00:00Z",
    "track": "lean",
    "prompt_profile": "catalog-question",
    "attempt_policy": "first-attempt",
    "retrieval_profile": "closed-book",
    "tools": [],
    "seed": None,
    "decoding": {},
}


def rows(*answers):
    return [
        {
            "id": id,
            "binding_sha256": CORES[id]["binding_sha256"],
            "track": "lean",
            "attempt": attempt,
            "response": text,
        }
        for id, attempt, text in answers
    ]


def graded(responses, **metadata):
    objects = MemoryObjects()
    request = GradeLean(
        catalog=snapshot_catalog(SAMPLE, objects).save(),
        submissions=objects.put(jsonl(responses)),
        run_metadata=objects.put(pretty({**METADATA, **metadata})),
    )
    return run(request, objects)


def test_each_reference_answers_its_own_task_and_no_other():
    ids = list(CORES)
    own = [(id, 1, CORES[id]["lean_reference"]) for id in ids]
    others = [
        (id, 2, CORES[other]["lean_reference"]) for id, other in zip(ids, ids[1:] + ids[:1], strict=True)
    ]
    result = graded(rows(*own, *others), samples=2)
    assert {item["id"]: item["verdict"] for item in result["items"]} == {
        f"{id}#{attempt}": verdict for id in ids for attempt, verdict in [(1, "passed"), (2, "failed")]
    }
    assert [result["score"][key] for key in ("metric", "points", "is_subset")] == ["pass@2", len(ids), False]


def simplest():
    """A core whose reference is its task and a proof, and that proof."""
    for id, core in CORES.items():
        signature = core["lean_task"].removesuffix(SLOT)
        if (
            core["imports"]
            and core["lean_reference"].startswith(f"{signature} := by\n")
            and "\nexample" in signature
        ):
            return id, core, core["lean_reference"].removeprefix(f"{signature} := by\n")
    raise AssertionError


def test_an_answer_may_take_any_usual_form():
    id, core, tactics = simplest()
    whole = core["lean_reference"]
    forms = [
        whole.replace("\nexample", "\ntheorem sogBenchTarget"),
        f"Here it is:\n\n```lean4\n{whole}```\nDone.".replace("\n", "\r\n"),
        whole[whole.index("\nexample") :],
        tactics,
        tactics.strip(),
        f"by\n{tactics}",
        f"```\n:= by\n{tactics}```",
        f"(by\n{tactics})",
    ]
    result = graded(
        rows(*((id, n, text) for n, text in enumerate(forms, 1))), task_ids=[id], samples=len(forms)
    )
    assert [outcome(item) for item in result["items"]] == ["passed"] * len(forms), list(
        map(said, result["items"])
    )
    assert [item["input_sha256"] for item in result["items"]] == list(map(sha256, forms))


def test_the_source_module_can_be_neither_imported_nor_read():
    id, core, _ = simplest()
    module = core["source_file"].removesuffix(".lean").replace("/", ".")
    citing = core["lean_task"].replace(SLOT, f" := by apply {core['declaration']} <;> assumption\n")
    looking = core["lean_reference"] + '#eval do return (← System.FilePath.readDir "/proc/self/fd").size\n'
    answers = [(id, 1, f"import {module}\n{citing}"), (id, 2, citing), (id, 3, looking)]
    imported, cited, looked = graded(rows(*answers), task_ids=[id], samples=3)["items"]
    assert (outcome(imported), outcome(cited)) == ("compile-error", "compile-error")
    assert f"{module} may not be imported" in said(imported)
    # Modules enter a sandbox only as open files. These are the three streams, the reply and the listing.
    assert said(looked) == "5"


def test_missing_answers_count_and_a_subset_says_so(tmp_path):
    first, second, third = list(CORES)[:3]
    responses = rows((first, 1, CORES[first]["lean_reference"]), (second, 1, " "))
    files = {
        "r.jsonl": json.dumps(responses).encode("utf-16"),
        "m.json": pretty({**METADATA, "task_ids": [first, second, third]}),
    }
    write_files(tmp_path, files)
    arguments = ("--submissions", "r.jsonl", "--run-metadata", "m.json", "--output", "out")
    printed = leanref("grade-lean", "--catalog", SAMPLE, *arguments, cwd=tmp_path, code=0).stdout
    assert "first-attempt: 1 of 3 tasks (a subset of the catalog)" in printed
    score = json.loads((tmp_path / "out" / "result.json").read_text())["score"]
    assert score["missing_or_empty_count"] == 2
    assert sum(level["max_points"] for level in score["breakdown"]["by_level"].values()) == 3
    assert (tmp_path / "out" / "responses.jsonl").read_bytes() == jsonl(responses)
    (text,) = map(json.loads, (tmp_path / "out" / "graded.jsonl").read_text().splitlines())
    assert text == {"id": first, "source": CORES[first]["lean_reference"]}
    leanref("verify", tmp_path / "out", code=0)


def test_a_later_attempt_needs_samples():
    with pytest.raises(InputError, match="only first attempts count"):
        graded(rows((next(iter(CORES)), 2, "rfl")))
