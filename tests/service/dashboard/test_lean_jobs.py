import json
import re

from playwright.sync_api import expect

from dashboard_support import lean_run
from leanref.files.tree import MemoryObjects
from leanref.settings import load_settings
from leanref.store import Store
from leanref_service.dashboard.excerpts import ExcerptLine, Excerpts
from queues import add, claim, passed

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
    expect(operator.locator(".item summary")).to_contain_text("quick")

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


def test_an_open_item_stays_open_as_others_finish(site, sign_in):
    """No worker takes this job. The test finishes its items, and so says when each arrives."""
    with Store(load_settings(home=site.service.home)) as store:
        request = json.dumps(check(item0=GOOD, item1=GOOD, item2=GOOD)).encode()
        job = add(store, 3, environment="nowhere", request=request)
        lease = claim(store, environments=["nowhere"])
        outcome = {"verdict": "failed", "reason": "sorry", "data": {"axioms": ["sorryAx"]}}
        store.queue.record(lease, passed(lease, 1), {})
        page = sign_in(f"/ui/jobs/{job.id}", "upload")
        page.locator(".item summary").click()
        store.queue.record(lease, {1: {"id": "item1", **outcome}}, {})
        expect(page.locator(".item summary code")).to_have_text(["item0", "item1"])
        expect(page.locator(".item[open] summary code")).to_have_text(["item0"])
        expect(page.locator(".item summary").first).to_be_focused()
        store.jobs.cancel(job)
    expect(page.locator("#state")).to_have_text("cancelled")
    expect(page.locator(".item summary code")).to_have_text(["item1", "item0"])


def test_a_lean_run_shows_every_reader_its_score_and_only_its_sender_its_diagnostics(site, sign_in):
    answers = {
        "fm-001": ["exact my_own_mistake", "theorem other : True := trivial"],
        "fm-002": [""],
        "fm-003": [],
    }
    responses, metadata = lean_run(answers)
    files = {"submissions": ("a.jsonl", responses), "run_metadata": ("run.json", metadata)}
    http = site.visitor("submit")
    address = http.post("/ui/submit?what=lean", files=files, data={"catalog": site.catalog}).url.path
    site.admin.wait(address.rpartition("/")[2])
    text = http.get(address).text
    for shown in ("Score, pass@2, on a subset", "0 / 3", "By family", "never pooled", "<mark>my_own_mistake"):
        assert shown in text
    assert "my_own_mistake" not in site.visitor("submit").get(address).text
    page = sign_in(address, "read")
    expect(page.locator(".tile")).to_contain_text(["Score, pass@2, on a subset0 / 30.0%"])
    expect(page.locator(".item .badge")).to_have_text(["failed", "failed", "unanswered", "unanswered"])
    expect(page.locator("#head .card .badge")).to_have_text(["2 failed", "2 unanswered"])
    assert "missing-target" not in page.locator(".item").last.inner_text()


def test_an_excerpt_counts_lines_as_lean_does_and_needs_no_place():
    objects = MemoryObjects()
    excerpts = Excerpts({"A.lean": objects.put("a\u2028b\r\nc def\r\n".encode("utf-8-sig"))}, objects)
    found = excerpts.around({"file": "A.lean", "line": 2, "column": 2})
    assert found == [ExcerptLine(1, "a\u2028b"), ExcerptLine(2, "c ", "def", "")]
    for diagnostic in ({}, {"file": "A.lean"}, {"file": "A.lean", "line": 99}, {"file": "B.lean", "line": 1}):
        assert excerpts.around(diagnostic) == []
