import re

from playwright.sync_api import expect

from dashboard_support import prose_run
from leanref.files.tree import MemoryObjects
from leanref_service.dashboard.excerpts import Excerpts, Line

GOOD = "theorem good : 1 + 1 = 2 := rfl\n"
BAD = "-- <b>α</b>\ntheorem bad : 1 = 1 := by\n  exact /- 𝑛 -/ missing\n"


def check(**sources):
    return {"kind": "check-lean", "files": [{"id": id, "source": text} for id, text in sources.items()]}


def test_one_job_is_cancelled_and_the_next_followed_from_queued_to_completed(site, sign_in, request):
    # From the cache it needs no sandbox, so the slow ones cannot take the last before it.
    site.finished(check(quick=GOOD))
    slow = site.admin.submit(
        check(quick=GOOD, **{f"slow{n}": f"#eval IO.sleep 50000{n}\n" for n in range(8)})
    )
    request.addfinalizer(lambda: site.admin.cancel(slow.id))
    operator = sign_in(f"/ui/jobs/{slow.id}", "admin")
    expect(operator.locator("#state")).to_have_text("running")
    expect(operator.locator(".item summary")).to_contain_text("quick")
    job = site.admin.submit(check(a_good=GOOD, z_bad=BAD))
    page = sign_in(f"/ui/jobs/{job.id}", "upload")
    expect(page.locator("#state")).to_have_text("queued")
    expect(page.get_by_role("button", name="Cancel job")).to_have_count(0)
    page.evaluate("window.sameDocument = true")

    operator.on("dialog", lambda dialog: dialog.accept())
    operator.get_by_role("button", name="Cancel job").press("Enter")
    expect(operator.locator("#state")).to_have_text("cancelled")
    assert site.admin.job(slow.id).state == "cancelled"

    site.admin.wait(job.id)
    expect(page.locator("#state")).to_have_text("completed")
    assert page.evaluate("window.sameDocument")
    assert page.locator(".item summary code").all_inner_texts() == ["z_bad", "a_good"]
    failure = page.locator(".item").first
    expect(failure.locator(".here").first).to_have_attribute("data-line", "3")
    expect(failure.locator("mark").first).to_have_text("missing")
    for text in ("-- <b>α</b>", "compile-error", "Peak memory", "Time"):
        expect(failure).to_contain_text(text)
    expect(page.locator(".item").last).to_contain_text("Axioms")
    expect(page.locator("#record")).to_contain_text(site.admin.job(job.id).result_sha256)

    redacted = site.visitor("read").get(f"/ui/jobs/{job.id}").text
    assert "compile-error" in redacted and "missing" not in redacted and "theorem" not in redacted


def test_a_long_job_is_paged_filtered_and_searched(site):
    job = site.finished(check(**{f"good{n:02}": GOOD for n in range(60)}, wrong=BAD))
    http = site.visitor("read")

    def ids(query):
        return re.findall(r"</span><code>(\w+)</code>", http.get(f"/ui/jobs/{job.id}?{query}").text)

    assert ids("") + ids("page=2") == ["wrong", *(f"good{n:02}" for n in range(60))]
    assert len(ids("")) == 50
    assert ids("verdict=failed") == ids("search=COMPILE") == ["wrong"]
    assert ids("search=good59") == ["good59"]


def test_lean_files_are_checked_by_uploading_them(site):
    files = [("files", ("A é.lean", GOOD.encode("utf-16"))), ("files", ("B.lean", BAD.encode()))]
    reply = site.visitor("upload").post("/ui/submit?what=files", files=files, data={"labels": "by=form"})
    job = site.admin.wait(reply.url.path.rpartition("/")[2])
    verdicts = {item["id"]: item["verdict"] for item in site.admin.result(job.id)["items"]}
    assert (verdicts, job.labels) == ({"A é.lean": "passed", "B.lean": "failed"}, {"by": "form"})


def test_a_submitter_uploads_a_lean_run_and_sees_its_score_and_only_its_own_diagnostics(site):
    responses, metadata = prose_run({"fm-001": "exact my_own_mistake", "fm-002": ""}, track="lean", samples=2)
    files = {"submissions": ("a.jsonl", responses.replace(b"natural-language", b"lean"))}
    files["run_metadata"] = ("run.json", metadata)
    http = site.visitor("submit")
    address = http.post("/ui/submit?what=lean", files=files, data={"catalog": site.catalog}).url.path
    site.admin.wait(address.rpartition("/")[2])
    text = http.get(address).text
    for shown in ("Score, pass@2, on a subset", "0 / 2", "By family", "never pooled", "<mark>my_own_mistake"):
        assert shown in text
    assert "my_own_mistake" not in site.visitor("submit").get(address).text


def test_one_proof_is_graded_by_uploading_it_with_its_target(site):
    files = {
        "target": ("T.lean", GOOD.replace("rfl", "sorry").encode()),
        "solution": ("S.lean", GOOD.encode()),
    }
    http = site.visitor("submit")
    address = http.post("/ui/submit?what=proof", files=files).url.path
    site.admin.wait(address.rpartition("/")[2])
    assert "1 passed" in http.get(address).text


def test_an_excerpt_counts_lines_as_lean_does_and_needs_no_place():
    objects = MemoryObjects()
    excerpts = Excerpts({"A.lean": objects.put("a\u2028b\r\nc def\r\n".encode("utf-8-sig"))}, objects)
    found = excerpts.around({"file": "A.lean", "line": 2, "column": 2})
    assert found == [Line(1, "a\u2028b"), Line(2, "c ", "def", "")]
    for diagnostic in ({}, {"file": "A.lean"}, {"file": "A.lean", "line": 99}, {"file": "B.lean", "line": 1}):
        assert excerpts.around(diagnostic) == []
