import json
from pathlib import Path

import pytest

from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.sealing import seal
from leanref.tracks.prose.freeze import freeze, plan_files
from leanref.tracks.prose.frozen import load_frozen, read_frozen_folder
from leanref.tracks.prose.report import score_report
from leanref.verify.checks import verify
from support import write_files
from tracks_support import (
    ANSWERS,
    FORMS,
    PROSE_RUN,
    edit_json,
    export,
    filled,
    frozen_files,
    load,
    prose_rows,
    refusal,
)

SEALED = [
    "run-metadata.json",
    "prompts.jsonl",
    "responses.jsonl",
    "rubric-packet.json",
    "registered-plan.json",
]
STORED = Path(__file__).parent / "data" / "frozen-run-v1"


@pytest.fixture(scope="module")
def full(sample):
    plan = plan_files(sample, pretty(PROSE_RUN))["plan.json"]
    return frozen_files(sample, plan=(plan, sha256(plan)), attachments={"logs/a b.txt": b"\xff\x00raw"})


def test_responses_are_kept_unedited_and_prompts_follow_the_selection(sample):
    files = frozen_files(sample)
    assert load_frozen(files).responses == ANSWERS
    assert [json.loads(row)["id"] for row in files["prompts.jsonl"].splitlines()] == PROSE_RUN["task_ids"]
    assert json.loads(files["manifest.json"])["files"].keys() == set(SEALED[:4])
    assert json.loads(files["adjudication-template.json"])["items"].keys() == {"fm-001", "fm-005"}


def test_an_export_freezes_to_the_same_bytes_as_its_source(sample, tmp_path):
    assert frozen_files(load(write_files(tmp_path, export()))) == frozen_files(sample)


def test_every_problem_of_both_files_is_listed_with_its_line(sample):
    good = prose_rows(sample)[0]
    other = {**good, "id": "fm-003", "binding_sha256": sample.cores["fm-003"].row["binding_sha256"]}
    rows = [good, {**good, "id": "nope"}, other, good, {**good, "id": "fm-005"}, {**good, "attempt": 2}]
    metadata = {**PROSE_RUN, "model": "REPLACE_WITH_MODEL", "task_ids": ["fm-001", "fm-005", "fm-001", "x"]}
    assert refusal(freeze, sample, pretty(metadata), jsonl(rows)).splitlines() == [
        "run_metadata:5: model still holds the placeholder 'REPLACE_WITH_MODEL'; write the real value",
        "run_metadata:14: duplicate id 'fm-001' in task_ids",
        "run_metadata:15: unknown id 'x' in task_ids",
        "submissions:2: unknown id 'nope'",
        "submissions:3: unselected id 'fm-003': it is not in the run's task_ids",
        "submissions:4: duplicate id 'fm-001': attempt 1 is already on line 1",
        "submissions:5: stale binding_sha256 for fm-005: "
        "the response was written for another version of the task",
        "submissions:6: attempt 2 for fm-001: only first attempts count",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task_ids": []}, "task_ids is empty"),
        ({"task_ids": None}, "task_ids should be a valid list"),
        ({"created_at": "2026-01-31T12:00:00"}, "has no time zone; add Z"),
        ({"seed": True}, "seed should be a valid integer"),
        ({"model": " "}, "model: must not be blank"),
        ({"track": "lean"}, "track should be 'natural-language'"),
        ({"retrieval_profile": ["closed-book", "open-library"]}, "retrieval_profile should be"),
        ({"decoding": {"stop": ["REPLACE_WITH_X"]}}, "decoding.stop.0 still holds the placeholder"),
        ({"split": "hidden-test"}, "these tasks are public-dev, and cannot be relabelled as unseen"),
    ],
)
def test_bad_metadata_is_refused(sample, change, message):
    assert message in refusal(freeze, sample, pretty(PROSE_RUN | change), b"")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"attempt": 1', b'"attempt": 1, "attempt": 1', 'duplicate key "attempt"; keep one'),
        (b'"attempt": 1', b'"attempt": NaN', "NaN is not a finite JSON number"),
        (b'"attempt": 1', b'"attempt": true', "attempt should be a valid integer"),
        (b"Swap", b"\\ud800", "lone surrogate"),
        (b'"}', b'",}', "trailing comma; remove it"),
        (b"natural-language", b"lean", "track should be 'natural-language'"),
        (b'"Swap the sums."', b"null", "response should be a valid string"),
    ],
)
def test_a_bad_row_is_refused_at_its_line(sample, old, new, message):
    first, second, _ = jsonl(prose_rows(sample)).splitlines(keepends=True)
    found = refusal(freeze, sample, pretty(PROSE_RUN), first + second.replace(old, new))
    assert found.startswith("submissions:2: ") and message in found


def test_the_exported_example_is_refused_until_it_is_filled_in(sample):
    found = refusal(freeze, sample, export()["examples/prose-run.json"], b"").splitlines()
    assert len(found) == 5 and all("still holds the placeholder" in line for line in found)


def test_freezing_needs_current_admission(folder):
    edit_json(folder / "cores.json", lambda value: value["cores"][0].update(question="Prove something else."))
    found = refusal(frozen_files, load(folder))
    assert "fm-001 is not admitted (state: stale; changed since its review: question)" in found


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_files_as_people_save_them_freeze_alike(sample, form):
    assert freeze(sample, form(pretty(PROSE_RUN)), form(jsonl(prose_rows(sample)))) == frozen_files(sample)


def test_an_array_stands_for_json_lines(sample):
    assert freeze(sample, pretty(PROSE_RUN), pretty(prose_rows(sample))) == frozen_files(sample)


def test_a_run_that_could_not_be_opened_again_is_not_frozen(sample, monkeypatch):
    row = prose_rows(sample)[0]
    deep = jsonl([row | {"extra": json.loads("[" * 63 + "]" * 63)}])
    assert "nested deeper than 64 levels" in refusal(freeze, sample, pretty(PROSE_RUN), deep)
    monkeypatch.setenv("LEANREF_MAX_REQUEST_MB", "1")
    long = jsonl([row | {"response": "x" * (2**20 - 1000)}])
    assert "rubric-packet.json: would be larger than" in refusal(freeze, sample, pretty(PROSE_RUN), long)


def test_a_plan_binds_the_run(sample, full):
    plan = full["registered-plan.json"]
    assert load_frozen(full).packet["registered_plan_sha256"] == sha256(plan)
    assert "does not have the hash that was kept" in refusal(frozen_files, sample, plan=(plan, "0" * 64))
    fewer = pretty(PROSE_RUN | {"task_ids": ["fm-001"]})
    found = refusal(freeze, sample, fewer, b"", (plan, sha256(plan)))
    assert (
        found == "plan: is not the plan of this run: it differs in prompt_sha256, run_metadata, task_bindings"
    )


def test_attachments_are_hashed_outside_the_sealed_set(sample):
    files = frozen_files(sample, attachments={"receipt.bin": b"\xff"})
    assert files["manifest.json"] == frozen_files(sample)["manifest.json"]
    assert json.loads(files["attachments.json"])["files"] == {"attachments/receipt.bin": sha256(b"\xff")}


@pytest.mark.parametrize("name", [*SEALED, "manifest.json", "attachments.json", "attachments/logs/a b.txt"])
def test_one_changed_byte_names_its_file(full, tmp_path, name):
    data = full[name]
    for position in range(0, len(data), max(1, len(data) // 40)):
        changed = {**full, name: data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]}
        assert name in refusal(load_frozen, changed), position
    assert name in "\n".join(map(str, verify(write_files(tmp_path, changed)).problems))


def test_every_byte_of_the_manifest_is_checked_even_without_attachments(sample):
    files = frozen_files(sample)
    data = files["manifest.json"]
    for position in range(0, len(data), 7):
        changed = data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]
        assert "manifest.json" in refusal(load_frozen, {**files, "manifest.json": changed})


def test_a_new_manifest_does_not_hide_an_edited_response(sample):
    files = frozen_files(sample)
    files["responses.jsonl"] = files["responses.jsonl"].replace(b"Swap", b"Drop")
    resealed = seal({name: files[name] for name in SEALED[:4]}, json.loads(files["manifest.json"]))
    assert "responses.jsonl: is not what rubric-packet.json implies" in refusal(load_frozen, resealed)


def test_worksheets_may_lie_beside_the_run_but_links_may_not(full, tmp_path):
    run = write_files(tmp_path / "run", {**full, "mine.json": "{", "adjudication-template.json": "edited"})
    assert not verify(run).problems
    (run / "prompts.jsonl").rename(tmp_path / "elsewhere")
    (run / "prompts.jsonl").symlink_to(tmp_path / "elsewhere")
    assert "prompts.jsonl: is a symbolic link" in refusal(read_frozen_folder, run)


def test_another_kind_of_folder_is_not_taken_for_a_run(tmp_path):
    assert "has no rubric-packet.json" in refusal(read_frozen_folder, write_files(tmp_path, seal({"a": b""})))


def test_a_run_frozen_by_the_first_version_still_opens():
    """Never regenerate this folder: it stands for what users have stored."""
    assert not verify(STORED).problems
    run = load_frozen(read_frozen_folder(STORED))
    assert run.manifest_sha256 == "2c18be1e2d1f2c44e0916492c1c6f8555fd82dc623843cfc9df48a80904735ed"
    report = score_report(run, pretty(filled(run)))
    assert (report["points"], report["max_points"]) == (4, 16)
