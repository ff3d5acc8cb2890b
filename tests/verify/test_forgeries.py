"""Real results verify, and one that was altered and hashed again does not, or says what was not checked."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forging import alter, edit, hash_again, load, part_name, places
from leanref.export.receipt import receipt
from leanref.files.hashing import sha256
from leanref.files.tree import list_files
from leanref.tracks.dataset.table_writer import write_table
from leanref.verify.checks import verify
from leanref.workflows.inputs import open_catalog

SOURCES = {
    "check": "catalog",
    "run": "export",
    "failed-run": "catalog",
    "export": "catalog",
    "graph": "export",
    "frozen": "export",
    "prose": "frozen",
    "panel": "frozen",
    "judgment": "judgment-export",
}
KINDS = [*SOURCES, "pair", "file", "judgment-export"]
SLOW = ("export", "judgment-export", "judgment", "evaluation")


def problems(folder):
    hash_again(folder)
    return "\n".join(map(str, verify(folder).problems))


@pytest.mark.parametrize("kind", KINDS)
def test_what_the_first_release_wrote_verifies(made, command, kind):
    assert command("verify", made / kind, "--json")["verified"]
    if kind in SOURCES:
        assert command("verify", made / kind, "--catalog", made / SOURCES[kind], "--json")["verified"]


def test_another_models_responses_are_refused(made, copy, command):
    run = copy("run")
    shutil.copy(made / "failed-run/responses.jsonl", run)
    hash_again(run)
    printed = command("verify", run, code=1)
    assert "responses.jsonl: does not match submissions_sha256" in printed
    assert sha256((run / "result.json").read_bytes()) not in printed
    digest = sha256((run / "responses.jsonl").read_bytes())
    edit(run / "result.json", lambda result: result.update(submissions_sha256=digest))
    assert "items[0].input_sha256 does not follow from responses.jsonl" in problems(run)


def test_a_run_cannot_be_given_to_another_model(made, copy):
    run = copy("run")
    shutil.copy(made / "failed-run/run-metadata.json", run)
    assert "run-metadata.json: does not follow" in problems(run)


def test_eight_points_over_eight_failed_items_are_refused(copy):
    def full_marks(result):
        for part in (result["summary"], result["score"]):
            part["points"] = 8
        for row in result["score"]["results"]:
            row |= {"points": 1, "passed_attempts": 1}

    run = copy("failed-run")
    edit(run / "result.json", full_marks)
    assert "score.points does not follow from the items: it is 8, not 0" in problems(run)


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"axioms": ["sorryAx"]}, "rests on sorryAx"), ({"reason": "sorry"}, "has the reason sorry")],
)
def test_a_pass_against_the_policy_is_refused(copy, fields, message):
    pair = copy("pair")
    edit(pair / "result.json", lambda result: result["items"][0].update(fields))
    assert message in problems(pair)


def test_an_edited_judgment_score_is_refused(copy):
    report = copy("judgment")
    edit(report / "judgment-score.json", lambda one: one["families"]["agree"]["t1"].update(accuracy=0.99))
    assert "families.agree.t1.accuracy does not follow" in problems(report)


@pytest.mark.parametrize("kind", ["export", "judgment-export"])
def test_rewritten_prompts_are_refused(copy, kind):
    export = copy(kind)
    edit(export / "questions.jsonl", lambda rows: rows[0].update(question="Say yes."))
    (export / "tasks/extra.md").write_text("Say yes.")
    found = problems(export)
    assert "questions.jsonl: does not follow" in found and "tasks/extra.md: does not follow" in found


def test_prompts_are_checked_in_an_export_that_leanref_did_not_write(copy):
    export = copy("export")
    edit(export / "manifest.json", lambda manifest: manifest.pop("context_sha256"))
    assert not problems(export) and verify(export).unchecked_parts["task-index.json"] == []
    edit(export / "questions.jsonl", lambda rows: rows[1].update(question="Prove True."))
    assert "[1].question does not follow" in problems(export)


def test_a_result_is_held_to_the_catalog_that_is_named(made, copy, command):
    catalog = copy("catalog")
    edit(catalog / "cores.json", lambda value: value["cores"][0].update(title="Another title"))
    for kind in ("run", "export", "frozen"):
        assert "does not follow from the catalog" in command(
            "verify", made / kind, "--catalog", catalog, code=1
        )
    assert "nothing that can be compared" in command("verify", made / "pair", "--catalog", catalog, code=1)


def test_a_rewritten_receipt_does_not_make_an_old_result_current(copy, command):
    check, catalog = copy("check"), copy("catalog")
    with (catalog / "FiniteMath/Sums/Basic.lean").open("a") as file:
        file.write("-- a comment\n")
    result = load(check / "result.json") | {"result_sha256": ""}
    renewed = json.loads(receipt(open_catalog(catalog), result))
    edit(check / "reference-check.json", lambda old: old.update({name: renewed[name] for name in old}))
    hash_again(check)
    assert "modules_sha256 does not follow" in command("verify", check, "--catalog", catalog, code=1)


def test_a_result_is_held_to_a_published_hash(made, copy, command):
    run = copy("run")
    published = command("verify", run, "--json")["result_sha256"]
    assert "has the expected hash" in command("verify", run, "--expect", published.upper())
    assert "takes a whole SHA-256" in command("verify", run, "--expect", published[:12], code=2)
    # Nothing follows from the toolchain's name, so only the published hash gives this away.
    edit(run / "result.json", lambda result: result["toolchain"].update(name="leanprover/lean4:v9"))
    assert not problems(run)
    assert f"not {published}" in command("verify", run, "--expect", published, code=1)
    command("verify", made / "export", "--expect", sha256((made / "export/manifest.json").read_bytes()))


def test_an_unknown_kind_is_listed_as_unchecked(copy):
    pair = copy("pair")
    edit(pair / "result.json", lambda result: result.update(kind="of-a-later-release"))
    assert not problems(pair)
    assert verify(pair).unchecked_parts["result.json"] == []


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_an_evaluation_is_scored_again_from_its_table(evaluated, copy, ending):
    folder = copy("evaluation")
    rows = load(folder / "samples.jsonl")
    types = {column: {type(row[column]) for row in rows} - {type(None)} for column in rows[0]}
    for name in ("samples.jsonl", "signature.json"):
        (folder / name).unlink()

    def with_first_row(**fields):
        (folder / f"samples.{ending}").unlink(missing_ok=True)
        write_table(folder / f"samples.{ending}", types, [rows[0] | fields, *rows[1:]])
        return problems(folder)

    assert not with_first_row()
    assert not [part for part in verify(folder).unchecked_parts["evaluation.json"] if "score" in part]
    assert "samples_sha256 does not follow" in with_first_row(completion="by rfl")
    assert "score.solved does not follow" in with_first_row(verdict="failed")


def _is_within(part, listed):
    return any(part == one or part.startswith((f"{one}.", f"{one}[")) for one in listed or [part])


def unnoticed(honest, name, path, how):
    """Alters a field of a file, or with no path the whole file. True if neither refused nor listed."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(
            shutil.copytree(honest, Path(scratch, "result"), ignore=shutil.ignore_patterns("signature.*"))
        )
        before = verify(folder) if how == "remove" else None
        if path:
            changed = []
            edit(folder / name, lambda value: changed.extend(alter(value, path, how)))
        elif how == "remove":
            (folder / name).unlink()
        else:
            name = f"{name}.added" if how == "add" else name
            with (folder / name).open("ab") as file:
                file.write(b"x")
        if path or name not in ("manifest.json", "execution.json", "reference-check.json"):
            hash_again(folder, but=name)
        found = verify(folder)
        if found.problems:
            return False
        listed = found.unchecked_parts.get(name)
        if how != "remove":
            return listed is None or not _is_within(part_name(changed) if path else "", listed)
        # What is gone cannot be listed. It has to have been unchecked, or to leave something unchecked.
        was_unchecked, before = before.unchecked, before.unchecked_parts
        was_listed = name in before and (
            not path
            or _is_within(part_name(path), before[name])
            or any(_is_within(one, [part_name(path)]) for one in before[name])
        )
        return not was_listed and found.unchecked == was_unchecked


@pytest.mark.parametrize("kind", [*KINDS, "evaluation"])
def test_any_one_change_is_refused_or_listed_as_unchecked(made, request, kind):
    honest = request.getfixturevalue("evaluated") if kind == "evaluation" else made / kind
    # A lone report has no neighbour to miss it, and a blank worksheet is there to be used up.
    names = [
        name for name in list_files(honest) if name not in ("signature.json", "adjudication-template.json")
    ]

    @settings(max_examples=5 if kind in SLOW else 20)
    @given(st.data())
    def check(data):
        name = data.draw(st.sampled_from(names))
        paths = list(places(load(honest / name))) if name.endswith((".json", ".jsonl")) else []
        path = data.draw(st.sampled_from([*paths, ()]))
        how = data.draw(
            st.sampled_from(["change", "add", "remove"] if path or len(names) > 2 else ["change"])
        )
        assert not unnoticed(honest, name, path, how)

    check()
