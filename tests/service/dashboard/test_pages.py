import json
import re
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from dashboard_support import chosen, graph_run, prose_run, sample_archive
from leanref.settings import load_settings
from leanref.store import Store
from support import ROOT, leanref


@pytest.fixture(scope="module")
def frozen(site):
    return site.run("prose-freeze", prose_run())


@pytest.fixture(scope="module")
def graph(site):
    def spoil(answers, rows):
        target = rows["fm-g001"]["targets"][0]
        answers["fm-g001"]["nodes"][0:1] = [target, "<i>Stranger</i>"]
        answers["fm-g002"] = ["not", "an", "object"]
        del answers["fm-g003"]

    return site.run("graph-grade", graph_run(spoil, run_id="r" * 150, model="m" * 150))


@pytest.fixture(scope="module")
def judgment(site, tmp_path_factory):
    export, run = (tmp_path_factory.mktemp("judgment") / name for name in ("export", "run"))
    leanref("judgment", "export", "--record", ROOT / "examples/judgment-record", "--output", export, code=0)
    subprocess.run([sys.executable, ROOT / "examples/answer_judgment.py", export, run], check=True)
    files = [(run / name).read_bytes() for name in ("responses.jsonl", "run.json")]
    return site.run(
        "judgment-grade", files, reference=site.admin.upload((export / "reference.json").read_bytes())
    )


@pytest.mark.parametrize("scope", ["read", "submit", "upload", "grade", "admin"])
def test_pages_obey_the_scopes_of_the_api(site, frozen, graph, scope):
    gold, grades = scope in ("upload", "grade", "admin"), scope in ("grade", "admin")
    allowed = {
        **dict.fromkeys(
            [
                "/",
                "/ui/jobs",
                "/ui/batches",
                "/ui/workers",
                "/ui/runs",
                "/ui/catalogs",
                f"/ui/jobs/{frozen.id}",
            ],
            True,
        ),
        "/ui/submit": scope != "read",
        f"/ui/jobs/{frozen.id}/files/rubric-packet.json": gold,
        f"/ui/jobs/{frozen.id}/files.zip": gold,
        f"/ui/jobs/{graph.id}/graph?task=fm-g001": gold,
        f"/ui/runs/{graph.id}": True,
        f"/ui/runs/{graph.id}?task=fm-g001": gold,
        "/ui/grading": grades,
        **{f"/ui/grading/{frozen.id}{path}": grades for path in ("", "/tasks/1", "/sheet")},
    }
    http = site.visitor(scope)
    found = {path: http.get(path).status_code for path in allowed}
    assert found == {path: 200 if may else 403 for path, may in allowed.items()}
    assert {"fm-g001" in http.get(f"/ui/{kind}/{graph.id}").text for kind in ("jobs", "runs")} == {gold}
    assert http.post(f"/ui/jobs/{graph.id}/cancel").status_code == (200 if scope == "admin" else 403)
    assert (http.post("/ui/submit?what=graph").status_code == 403) == (scope == "read")
    for path in ("tasks/1?role=grader", "finish", "score", "discard", "take-over"):
        assert (http.post(f"/ui/grading/{frozen.id}/{path}").status_code == 403) != grades


def test_signing_in_and_out(site):
    token = site.service.token("read", name="to-revoke")
    with httpx.Client(base_url=site.service.url, trust_env=False) as http:
        assert (
            http.get("/ui/jobs?state=queued")
            .headers["location"]
            .endswith("next=%2Fui%2Fjobs%3Fstate%3Dqueued")
        )
        assert "unknown or revoked" in http.post("/ui/sign-in", data={"token": "wrong é"}).text
        reply = http.post("/ui/sign-in", data={"token": f" {token}\n", "next": "//elsewhere.invalid/"})
        assert reply.headers["location"] == "/ui/" and "HttpOnly" in reply.headers["set-cookie"]
        assert http.get("/ui/").status_code == 200
        assert http.post("/ui/sign-out", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        http.post("/ui/sign-out")
        assert http.get("/ui/").status_code == 303
        http.post("/ui/sign-in", data={"token": token})
        with Store(load_settings(home=site.service.home)) as store:
            store.tokens.revoke("to-revoke")
        assert http.get("/ui/").status_code == 303


def test_a_wrong_token_says_that_the_earlier_sign_in_still_holds(site, sign_in):
    page = sign_in("/ui/", token=site.service.token("read", name="first-in"))
    page.goto("/ui/sign-in")
    page.get_by_label("Token").fill("wrong")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("You are still signed in as first-in")


def test_odd_addresses_get_a_page_and_no_fault(site, frozen, graph):
    http = site.visitor("admin")
    expected = {
        "/ui/nothing": 404,
        "/ui/jobs/%00": 404,
        "/ui/batches/none": 404,
        f"/ui/grading/{graph.id}": 404,
        f"/ui/grading/{frozen.id}/tasks/9": 404,
        f"/ui/grading/{frozen.id}/tasks/x": 422,
        f"/ui/jobs/{frozen.id}/graph?task=x": 404,
        f"/ui/jobs/{frozen.id}/files/none": 404,
        f"/ui/jobs/{graph.id}?page={'9' * 18}": 200,
        f"/ui/jobs?state=%00&kind=%27&label=%3D&before={'9' * 40}": 200,
        "/ui/?span=century": 200,
        "/ui/runs/board?dataset=%00": 404,
        "/ui/runs/compare": 422,
        f"/ui/runs/compare?run={frozen.id}&run={graph.id}": 422,
        f"/ui/runs/compare?run={graph.id}&run={graph.id}&metric=pass@x&solved=%00&page=9": 200,
        f"/ui/runs/compare?run={graph.id}&run={graph.id}&task=%00": 404,
        f"/ui/runs/compare?run={graph.id}": 200,
        f"/ui/runs/{frozen.id}": 422,
        f"/ui/runs/{graph.id}?failure=%00&solved=x&search=%00&page=9": 200,
        f"/ui/runs/{graph.id}?task=none": 404,
        f"/ui/submit?what=proof&again={graph.id}": 404,
        "/ui/catalogs/%00": 404,
        f"/ui/catalogs/{graph.result_sha256}": 404,
        f"/ui/catalogs/{site.catalog}?check={graph.id}": 404,
        f"/ui/catalogs/{site.catalog}?only=%00&search=%00": 200,
    }
    replies = {path: http.get(path) for path in expected}
    assert {path: reply.status_code for path, reply in replies.items()} == expected
    assert all("content-security-policy" in reply.headers for reply in replies.values())


def test_jobs_are_filtered_and_a_new_batch_appears_without_a_reload(site, sign_in, frozen, graph):
    page = sign_in("/ui/jobs", "read")
    page.get_by_label("Kind").select_option("graph-grade")
    page.get_by_label("Label").fill("sweep=one")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_text("No job matches")).to_be_visible()
    page.get_by_role("link", name="Queued").focus()
    body = {"kind": "graph-grade", "catalog": site.catalog, "self_test": True, "labels": {"sweep": "one"}}
    site.admin.submit_batch([body] * 2)
    expect(page.locator("tbody .badge.completed")).to_have_count(2)
    expect(page.get_by_role("link", name="Queued")).to_be_focused()
    page.get_by_role("link", name="Batches").click()
    expect(page.locator("tbody tr").first).to_contain_text("2 completed")
    expect(page.locator("tbody tr").first).to_contain_text(
        re.compile("FiniteMath.*graph-grade.*sweep=one", re.S)
    )
    page.locator("tbody a").first.click()
    expect(page.get_by_text("2 of 2 items done")).to_be_visible()


def test_a_run_is_submitted_by_uploading_its_files(site, sign_in):
    responses, metadata = prose_run()
    page = sign_in("/ui/submit", "upload")

    def submit(responses):
        page.get_by_label("Or a new catalog").set_input_files(chosen("catalog.zip", sample_archive()))
        page.get_by_label("Responses").set_input_files(chosen("my answers.jsonl", responses))
        page.get_by_label("Run metadata").set_input_files(chosen("run.json", metadata))
        page.get_by_role("button", name="Submit").click()

    submit(responses.replace(b"fm-002", b"fm-999"))
    expect(page.get_by_role("alert")).to_contain_text("my answers.jsonl:2:")
    submit(responses.decode().replace("\n", "\r\n").encode("utf-16"))
    expect(page.locator("#state")).to_have_text("completed")
    expect(page.locator("#record")).to_contain_text(
        site.run("prose-freeze", (responses, metadata)).result_sha256
    )


def test_a_graph_task_is_drawn_with_both_answers_marked(site, sign_in, graph):
    page = sign_in(f"/ui/jobs/{graph.id}", "grade")
    expect(page.locator(".tile").first).to_contain_text("3 / 6")
    assert page.locator("#items .badge").all_inner_texts()[:4] == [
        "wrong nodes",
        "malformed",
        "missing",
        "right",
    ]
    expect(page.get_by_role("row", name="malformed")).to_contain_text('not ["not", "an", "object"]')
    expect(page.get_by_text("neither mathematical depth nor necessity")).to_be_visible()
    expect(page.get_by_role("heading", name="By family")).to_be_visible()
    page.get_by_role("link", name="fm-g001").click()
    expect(page.get_by_text("Not in the graph")).to_be_visible()
    task = site.admin.result(graph.id)["report"]["frozen_graph_items"][0]
    marked = {
        tone: page.locator(f".diagram .{tone} title").all_text_contents() for tone in ("good", "warn", "bad")
    }
    expected = task["answer"]["nodes"]
    assert marked == {"good": expected[1:], "warn": expected[:1], "bad": task["targets"]}
    assert page.locator(".diagram > path").count() == len(task["context"]["edges"])
    assert page.locator("main i").count() == 0
    for id in ("fm-g002", "fm-g003", "fm-g006"):
        assert page.goto(f"/ui/jobs/{graph.id}/graph?task={id}").status == 200


def test_the_judgment_report_shows_both_families_their_disagreement_tiers_and_baselines(
    site, sign_in, judgment
):
    report = site.admin.result(judgment.id)["report"]
    page = sign_in(f"/ui/jobs/{judgment.id}", "grade")
    for name, family in report["families"].items():
        card = page.locator("section", has=page.get_by_role("heading", name=name.capitalize(), exact=True))
        shown = card.get_by_role("row", name="Balanced accuracy").locator("td").all_inner_texts()
        assert shown == [f"{family[tier]['balanced_accuracy']:.1%}" for tier in ("t1", "t2")]
        expect(card.get_by_role("row", name="Baseline")).to_have_count(2)
        difference = family["tier_difference"]["balanced_accuracy"]["difference"]
        expect(card.locator("footer")).to_contain_text(f"{abs(difference) * 100:.1f} points")
    differing = [one for tier in report["disagreement"].values() for one in tier["differing"]]
    assert differing and page.locator("#items details tbody tr").count() == len(differing)
    for sentence in (report["record"]["terms"], *report["limits"]):
        expect(page.locator("main")).to_contain_text(sentence)
    expect(page.locator("#tasks tbody tr")).to_have_count(min(len(report["results"]), 50))
    worst = min(report["results"], key=lambda row: row["score"])
    page.locator("#tasks tbody a").first.click()
    expect(page.locator("h1")).to_have_text(worst["id"])
    assert json.loads(page.locator(".listing").first.inner_text()) == worst["gold"]


def test_a_reader_sees_rounded_figures(sign_in, judgment):
    text = sign_in(f"/ui/jobs/{judgment.id}", "read").locator("#result").inner_text()
    shares = [value for name, value in judgment.summary.items() if name.endswith("accuracy")]
    assert any(len(str(share)) > 6 for share in shares)
    assert re.findall(r"\d+\.\d+%?", text) == [f"{share:.1%}" for share in shares]


def test_no_page_is_wider_than_a_phone(site, sign_in, frozen, graph, judgment):
    page = sign_in("/ui/", "admin", viewport={"width": 360, "height": 700}, color_scheme="dark")
    paths = ["", "jobs", "batches", "workers", "submit", "grading", f"jobs/{graph.id}/graph?task=fm-g001"]
    paths += [f"jobs/{job.id}" for job in (frozen, graph, judgment)]
    paths += [f"runs/{job.id}" for job in (graph, judgment)]
    paths += ["runs", "catalogs", f"catalogs/{site.catalog}", "submit?what=dataset&example=1"]
    paths += ["runs/board?catalog=FiniteMath", f"runs/compare?run={graph.id}&run={graph.id}&task=fm-g001"]
    for path in [*paths, f"grading/{frozen.id}", f"grading/{frozen.id}/tasks/1"]:
        assert page.goto(f"/ui/{path}").status == 200
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(json.loads(f"[{background[4:-1]}]")) < 40
