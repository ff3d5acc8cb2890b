import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard_support import BROKEN_PROOF, chosen, graph_run, prose_run, sample_archive
from leanref.client import Client
from leanref.limits import MIB
from leanref.settings import load_settings
from leanref.store import Store
from leanref_service.large import LARGE_BYTES
from queues import serving
from releases import unpack


def job_of(site, page):
    page.wait_for_url("**/ui/jobs/*")
    return site.admin.job(page.url.rpartition("/")[2])


def submit(page):
    page.get_by_role("button", name="Submit").click()


def test_a_refusal_keeps_the_chosen_archive_and_the_job_names_it(site, sign_in):
    page = sign_in("/ui/submit?what=catalog", "upload")
    page.locator("select").select_option(site.catalog)
    page.get_by_label("Or a new catalog").set_input_files(chosen("broken.zip", sample_archive(BROKEN_PROOF)))
    expect(page.locator("select")).to_have_value("")
    page.get_by_label("Labels").fill("my+key=1")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("the label “my+key” needs a key of at most 63 letters")
    page.get_by_label("Labels").fill("key=1")
    submit(page)
    job = site.admin.wait(job_of(site, page).id)
    broken = site.admin.upload_catalog(sample_archive(BROKEN_PROOF))
    assert job.progress.failed == 4
    expect(page.locator("#sent")).to_contain_text(f"on FiniteMath 1.0.0 {broken[:8]} · broken.zip")

    page.goto("/ui/submit?what=lean")
    expect(page.locator("select")).to_have_value("")
    expect(page.locator(f"option[value='{broken}']")).to_contain_text("4 failed, 9 passed · broken.zip")


def test_with_no_script_a_refusal_offers_no_other_catalog(site, sign_in):
    page = sign_in(f"/ui/submit?what=graph&catalog={site.catalog}", "upload", java_script_enabled=False)
    responses, metadata = graph_run(lambda *_: None)

    def send(archive, labels):
        page.get_by_label("Or a new catalog").set_input_files(archive)
        page.get_by_label("Responses").set_input_files(chosen("a.jsonl", responses))
        page.get_by_label("Run metadata").set_input_files(chosen("run.json", metadata))
        page.get_by_label("Labels").fill(labels)
        submit(page)

    send(chosen("catalog.7z", b"7z\xbc\xaf\x27\x1c\xff"), "")
    expect(page.get_by_role("alert")).to_contain_text("catalog.7z: is not a zip or tar archive")
    expect(page.locator("select")).to_have_value("")
    send(chosen("broken.zip", sample_archive(BROKEN_PROOF)), "oops")
    expect(page.get_by_role("alert")).to_contain_text("“oops” should be written key=value")
    expect(page.locator("select")).to_have_value(site.admin.upload_catalog(sample_archive(BROKEN_PROOF)))
    expect(page.get_by_text("Choose these again: a.jsonl, run.json.")).to_be_visible()


@pytest.mark.parametrize("script", [True, False])
def test_a_pasted_proof_sent_twice_makes_one_job(site, sign_in, script):
    page = sign_in("/ui/submit?what=proof", "submit", java_script_enabled=script)
    page.get_by_role("link", name="Fill in an example").click()
    page.get_by_label("Labels").fill(f"twice={script}")
    if script:
        page.get_by_role("button", name="Submit").dblclick()
    else:  # The first click's request arrives, but the second's replaces it in the browser.
        fields = {
            one.get_attribute("name"): one.input_value() for one in page.locator("#submit [name]").all()
        }
        assert page.request.post(page.url, multipart=fields).ok
        submit(page)
    job = site.admin.wait(job_of(site, page).id)
    assert job.progress.passed == 1
    assert [one.id for one in site.admin.jobs(labels={"twice": str(script)})] == [job.id]


@pytest.mark.parametrize("script", [True, False])
def test_pasted_text_outlasts_a_refusal_and_the_way_back(sign_in, script):
    page = sign_in("/ui/submit?what=proof", "submit", java_script_enabled=script)
    target = page.get_by_label("Or paste the target")
    target.fill(text := "\ntheorem t : 1 < 2 := sorry -- </textarea>")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("choose a file or paste text for “Solution”")
    expect(target).to_have_value(text)
    page.get_by_label("Or paste the solution").fill("a solution")
    page.get_by_role("link", name="Workers").first.click()
    page.wait_for_url("**/workers")
    if script:  # Without it, the way back leads to the answer to a POST, which a browser does not keep.
        page.go_back()
        expect(target).to_have_value(text)
        expect(page.get_by_label("Or paste the solution")).to_have_value("a solution")


def test_a_proof_is_named_edited_and_sent_again_under_the_same_rules(site, sign_in):
    token, text = site.service.token("submit"), "{}theorem lone_claim : 1 < 2 := by\n  {}\n"
    body = {"kind": "grade-lean", "target": text.format("import Mathlb\n", "sorry"), "labels": {"try": "a b"}}
    body |= {"solution": text.format("", "omega"), "solution_name": "mine/Lone.lean", "timeout": 77}
    with Client(site.service.url, token) as client:
        first = client.wait(client.submit(body).id)
    page = sign_in("/ui/jobs", token=token)
    page.get_by_role("link", name="Proof of lone_claim").click()
    expect(page.locator(".diagnostic")).to_contain_text("This environment has no module Mathlb")
    listed = site.visitor("read").get("/ui/jobs").text
    assert "mine/Lone.lean" in listed and "lone_claim" not in listed
    assert site.visitor("submit").get(f"/ui/submit?what=proof&again={first.id}").status_code == 403

    page.get_by_role("link", name="Edit and send again").click()
    expect(page.get_by_label("Or paste the solution")).to_have_value(body["solution"])
    expect(page.locator(".notice.info")).to_contain_text("also keeps its timeout")
    page.get_by_label("Or paste the target").fill(target := text.format("", "sorry"))
    submit(page)
    second = site.admin.wait(job_of(site, page).id)
    assert (second.progress.passed, second.labels) == (1, body.pop("labels"))
    with Store(load_settings(home=site.service.home)) as store:
        assert json.loads(store.objects.get(store.jobs.get(second.id).request_sha256)) == body | {
            "target": target
        }
    # The first has the same name, and nothing to do with why this one was checked.
    expect(page.locator("#items dd", has_text="used")).to_have_text("Not used: it was checked for this job")


def test_a_run_that_is_sent_again_keeps_the_files_that_are_not_replaced(site, sign_in):
    first = site.run("graph-grade", graph_run(lambda answers, _: answers.pop("fm-g001"), model="resent"))
    page = sign_in(f"/ui/jobs/{first.id}", "admin")
    page.get_by_role("link", name="Edit and send again").click()
    page.get_by_label("Responses").set_input_files(chosen("mended.jsonl", graph_run(lambda *_: None)[0]))
    submit(page)
    summary = site.admin.wait(job_of(site, page).id).summary
    assert (summary["model"], summary["points"]) == ("resent", first.summary["points"] + 1)


def test_an_export_without_its_project_is_offered_only_where_no_lean_runs(site, sign_in, tmp_path):
    exports = (found.parent for found in unpack("fe8f31b", tmp_path).rglob("reference.jsonl"))
    archive = Path(shutil.make_archive(tmp_path / "export", "zip", min(exports)))
    digest = site.admin.upload_catalog(archive.read_bytes())
    page = sign_in(f"/ui/catalogs/{digest}", "upload")
    expect(page.locator("h1")).to_contain_text("export")
    expect(page.get_by_role("link", name="Check", exact=True)).to_have_count(0)
    for what, offered in {"prose": 1, "graph": 1, "lean": 0, "catalog": 0, "lint": 0}.items():
        page.goto(f"/ui/submit?what={what}")
        expect(page.locator(f"option[value='{digest}']")).to_have_count(offered)


def test_files_that_cannot_be_sent_are_named_before_anything_is(sign_in, tmp_path):
    page = sign_in("/ui/submit?what=catalog", "upload")
    with (path := tmp_path / "with-lake.zip").open("wb") as file:
        file.truncate(65 * MIB)
    page.locator("[name=archive]").set_input_files(path)
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("with-lake.zip: 65.0 MiB is more than the 64 MiB")
    path.unlink()
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("with-lake.zip has changed since it was chosen")


def test_refusals_speak_of_the_form(home):
    with serving(home, max_request_mb=1) as api:
        responses, metadata = prose_run()
        run = {"archive": ("c.zip", sample_archive()), "submissions": ("a.jsonl", responses)}
        run["run_metadata"] = ("run.json", metadata)
        proof = {"target_text": "example : True := sorry", "solution_text": "x"}
        for what, files, fields, said in [
            ("catalog", {"archive": ("c.zip", bytes(2 * MIB))}, {}, "Leave .lake and .git out"),
            ("catalog", {"archive": ("c.zip", sample_archive()[:999])}, {}, "c.zip: this is not a whole tar"),
            ("catalog", {}, {"catalog": ""}, "choose a catalog"),
            ("catalog", {}, {"catalog": "0" * 64}, "no longer has that catalog"),
            ("catalog", run, {"folder": "x"}, "with “Folder in the archive” under More options"),
            ("prose", run, {"plan_sha256": "abc"}, "“The plan’s hash” should be 64"),
            ("prose", {**run, "submissions": ("a.jsonl", b"")}, {}, "“Freeze it even with no answer”"),
            ("proof", {}, {**proof, "labels": "a=1 a=2"}, "“a” is given twice"),
            ("proof", {}, {**proof, "environment": "none"}, "no environment is named"),
            ("proof", {}, {"target_text": "x"}, "choose a file or paste text for “Solution”"),
            ("proof", {"target": ("T.lean", b"x")}, proof, "both a file and pasted text"),
        ]:
            reply = api.post(f"/ui/submit?what={what}", files=files, data=fields)
            assert (reply.is_client_error, said in reply.text) == (True, True), reply.text
            assert not re.search(r"\?folder|--allow|\^\[|about:blank", reply.text)
        assert sum(api.get("/v1/counts").json().values()) == 0


def test_an_archive_that_unpacks_large_is_read_in_a_process_of_its_own(home, monkeypatch):
    archive = sample_archive(("cores.json", '"cores"', " " * LARGE_BYTES + '"cores"'))
    with serving(home) as api:
        monkeypatch.setattr("leanref_service.catalogs.snapshot_catalog", None)
        reply = api.post("/ui/submit?what=catalog", files={"archive": ("c.zip", archive)})
        assert len(archive) < MIB and "FiniteMath 1.0.0" in reply.text and "/ui/jobs/" in reply.url.path
