import re

import pytest
from playwright.sync_api import expect

from dashboard_support import BROKEN_PROOF, chosen, graph_run, prose_run, sample_archive
from leanref.limits import MIB
from leanref_service.large import LARGE_BYTES
from queues import serving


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
