import json
import shutil

import pytest

from leanref.catalog.admission import (
    admitted_ids,
    core_statuses,
    core_subjects,
    read_reviews,
    require_admitted,
)
from leanref.catalog.reviews.records import new_record
from leanref.files.hashing import pretty, sha256, sha256_lf
from leanref.tracks.graph import admission as graph_admission
from leanref.tracks.graph.tasks import graph_tasks
from support import SAMPLE, leanref, leanref_json, write_files
from tracks_support import edit_json, export, load, refusal


def states(folder):
    catalog = load(folder)
    return core_statuses(catalog) | graph_admission.graph_statuses(catalog, graph_tasks(catalog))


def stale(folder):
    return {id: list(status.changed) for id, status in states(folder).items() if status.state == "stale"}


def record(folder, id, verdict, **options):
    catalog = load(folder)
    name, data = new_record(
        catalog.tree, core_subjects(catalog)[id], verdict, "test-reviewer", "model", **options
    )
    write_files(folder, {name: data})
    return states(folder)[id]


def retitle(folder, title="Another title"):
    edit_json(folder / "cores.json", lambda value: value["cores"][0].update(title=title))


def test_the_samples_reviews_are_current_and_model_labelled(sample):
    """After an edit to the sample, read the items again and record new reviews."""
    assert {id: status.refusal for id, status in states(SAMPLE).items() if not status.admitted} == {}
    assert {review.reviewer_kind for review in read_reviews(sample)} == {"model"}


def test_an_edit_makes_only_its_own_review_stale_until_it_is_undone(folder, sample):
    retitle(folder)
    assert stale(folder) == {"fm-001": ["title"]}
    assert admitted_ids(load(folder)) == sample.cores.keys() - {"fm-001"}
    assert refusal(require_admitted, load(folder), ["fm-001", "fm-002", "x"]).splitlines() == [
        "fm-001 is not admitted (state: stale; changed since its review: title)",
        "unknown id 'x'",
    ]
    retitle(folder, sample.cores["fm-001"].row["title"])
    assert stale(folder) == {}


def test_an_edit_to_an_imported_file_names_it(folder):
    with (folder / "FiniteMath/Iteration/Basic.lean").open("a") as file:
        file.write("-- a comment\n")
    cores = dict.fromkeys(["fm-010", "fm-011", "fm-012", "fm-013"], ["file FiniteMath/Iteration/Basic.lean"])  # noqa: RUF024
    assert stale(folder) == cores | {id: ["context"] for id in ("fm-g001", "fm-g002", "fm-g003")}


def test_graph_reviews_follow_the_curriculum_and_the_rules_version(folder, monkeypatch):
    edit_json(folder / "curriculum.json", lambda value: value.update(graph_policy="Another."))
    monkeypatch.setattr(graph_admission, "RULES_VERSION", 2)
    assert stale(folder) == {f"fm-g00{n}": ["curriculum.json", "the scoring rules"] for n in range(1, 7)}


def test_a_checkout_with_crlf_stays_admitted(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert states(folder) == states(SAMPLE)


def test_the_latest_verdict_decides_and_earlier_ones_are_kept(folder):
    shutil.rmtree(folder / "reviews")
    assert states(folder)["fm-001"].state == "pending"
    assert (
        record(folder, "fm-001", "repair-required", repair_requests=["Retitle."]).state == "repair-required"
    )
    retitle(folder)
    assert record(folder, "fm-001", "accept").state == "accepted-after-repair"
    assert not record(folder, "fm-001", "reject").admitted
    assert len(list((folder / "reviews/fm-001").iterdir())) == 3


def test_contradictory_verdicts_and_drafts_are_refused(folder):
    assert "while repairs are requested" in refusal(record, folder, "fm-001", "accept", repair_requests=["x"])
    assert "says what to mend" in refusal(record, folder, "fm-001", "repair-required")
    edit_json(folder / "cores.json", lambda value: value["cores"][0].update(draft=True, steps=[]))
    assert "cannot be reviewed: it is a draft, without steps" in refusal(record, folder, "fm-001", "accept")


def test_a_record_edited_to_name_the_author_admits_nothing(folder, sample):
    edit_json(folder / "reviews/fm-001/1.json", lambda value: value.update(reviewer=sample.author["id"]))
    assert "its reviewer is the author" in states(folder)["fm-001"].refusal


def test_the_commands_gate_ci_and_refuse_the_author(folder, sample):
    retitle(folder)
    shown = leanref("catalog", "status", "--catalog", folder, "--require-admitted", code=1).stdout
    assert "fm-001   stale" in shown and "changed since its review: title" in shown
    review = (
        "catalog",
        "review",
        "fm-001",
        "--catalog",
        folder,
        "--verdict",
        "accept",
        "--reviewer-kind",
        "model",
    )
    refused = leanref(*review, "--reviewer", f" {sample.author['id'].upper()}", code=2)
    assert "an author cannot review their own work" in refused.stderr
    leanref(*review, "--reviewer", "test-reviewer", code=0)
    item = leanref_json("catalog", "status", "--catalog", folder, "--require-admitted", code=0)["items"][0]
    assert (item["state"], item["reviewer"], item["reviewer_kind"]) == ("accepted", "test-reviewer", "model")


def test_an_exports_summary_counts_only_under_its_manifest(folder, tmp_path):
    shutil.rmtree(folder / "reviews/fm-001")
    exported = write_files(tmp_path / "export", export(folder))
    assert {id for id, status in states(exported).items() if not status.admitted} == {"fm-001"}
    edit_json(
        exported / "editorial-review.json",
        lambda value: value["items"]["fm-001"].update(editorial="accepted"),
    )
    assert "editorial-review.json: does not" in refusal(states, exported)
    edit_json(exported / "manifest.json", lambda value: value["files"].pop("editorial-review.json"))
    assert "editorial-review.json: does not match its hash" in refusal(states, exported)


@pytest.fixture
def unreviewed(folder):
    shutil.rmtree(folder / "reviews")
    return folder


def write_round(folder, name, verdict="accept", actor="agent:b", repair=False, **extra):
    """A round on fm-001, in the benchmark's form."""
    core = load(folder).cores["fm-001"]
    row = {"context_sha256": core.context_sha256, "verdict": verdict, "repair_requests": []}
    row["proposed_binding_sha256" if repair else "binding_sha256"] = core.row["binding_sha256"]
    frozen = (
        {"cases": {core.id: {"proposed_after": core.row}}} if repair else {"mathematical_cores": [core.row]}
    )
    packet = pretty({"author_identity": "agent:a", **frozen})
    report = pretty(
        {"actor_identity": actor, "input_packet_sha256": sha256(packet), "items": {core.id: row}, **extra}
    )
    names = ("repair-input", "repair-review") if repair else ("reviewer-input", "source-review")
    write_files(folder / "reviews" / name, {f"packets/{names[0]}.json": packet, f"{names[1]}.json": report})
    return sha256(report)


def test_the_benchmarks_rounds_admit_and_go_stale(unreviewed):
    digest = write_round(unreviewed, "formal-3")
    entry = states(unreviewed)["fm-001"].entry
    assert (entry["editorial"], entry["reviewer_kind"], entry["report_sha256"]) == (
        "accepted",
        "model",
        digest,
    )
    retitle(unreviewed)
    assert stale(unreviewed) == {"fm-001": ["title"]}


def test_a_repair_needs_a_further_actor(unreviewed):
    write_round(unreviewed, "formal-3", "repair-required")
    retitle(unreviewed)
    write_round(unreviewed, "formal-3", repair=True)
    assert "a repair needs a sound first review, by someone else" in states(unreviewed)["fm-001"].refusal
    write_round(unreviewed, "formal-3", actor="agent:c", repair=True)
    assert states(unreviewed)["fm-001"].state == "accepted-after-repair"


def test_a_round_by_the_author_or_with_a_changed_input_admits_nothing(unreviewed):
    write_round(unreviewed, "formal-3", actor="agent:a")
    assert "its reviewer is also the author" in states(unreviewed)["fm-001"].refusal
    write_round(unreviewed, "formal-3")
    edit_json(unreviewed / "reviews/formal-3/packets/reviewer-input.json", lambda value: value.update(x=1))
    assert "is missing or was changed" in states(unreviewed)["fm-001"].refusal


def test_two_rounds_on_one_core_need_one_to_supersede(unreviewed):
    digest = write_round(unreviewed, "prose-1", "reject")
    write_round(unreviewed, "formal-3", actor="agent:c")
    assert "one round has to supersede the other" in refusal(states, unreviewed)
    write_round(unreviewed, "formal-3", actor="agent:c", supersedes_prose_report_sha256=digest)
    assert states(unreviewed)["fm-001"].state == "accepted"


def test_the_benchmarks_graph_rounds_are_read(unreviewed):
    row = graph_tasks(load(unreviewed))["fm-g001"].row
    packet = pretty(
        {"items": [row], "policy_sha256_lf": sha256_lf((unreviewed / "curriculum.json").read_text())}
    )
    for name, verdict, old in (("graph-1", "reject", []), ("graph-2", "accept", ["graph-1"])):
        items = {"fm-g001": {"binding_sha256": row["binding_sha256"], "verdict": verdict}}
        report = {
            "actor_identity": "b",
            "input_packet_sha256": sha256(packet),
            "items": items,
            "supersedes_rounds": old,
        }
        write_files(
            unreviewed / "reviews" / name, {"input.json": packet, "source-review.json": json.dumps(report)}
        )
    assert states(unreviewed)["fm-g001"].state == "accepted"
