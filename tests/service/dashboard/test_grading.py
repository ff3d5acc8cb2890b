import json
import zipfile

import pytest
from playwright.sync_api import expect

from dashboard_support import Site, attest, mark, prose_run, save
from leanref.client import Client
from services import running_service
from support import leanref


def grade(page, name, first, second):
    with page.expect_navigation():
        page.get_by_role("link", name="Start grading").click()
    assert page.locator("input:checked").count() == 0
    assert [box.input_value() for box in page.locator("textarea").all()] == [""] * 4
    assert "reason of" not in page.content()
    mark(page, first, f"reason of {name}")
    save(page, "Save and next")
    mark(page, second, f"reason of {name}")
    save(page, "Save and review")
    attest(page, name)


def fetch(page, link, path):
    with page.expect_download() as download:
        page.get_by_role("link", name=link).click()
    download.value.save_as(path)
    return path


def test_two_graders_and_a_resolver_take_a_run_to_the_report_that_the_command_gives(site, sign_in, tmp_path):
    frozen = site.run("prose-freeze", prose_run())
    address = f"/ui/grading/{frozen.id}"
    first = sign_in(address, "grade")
    grade(first, "test-a", (1, 1, 1, 0), (1, 0, 0, 0))
    expect(first.get_by_text("Your grade is finished")).to_be_visible()

    second = sign_in(address, "grade")
    grade(second, "test-b", (1, 1, 1, 0), (1, 0, 1, 0))
    expect(second.get_by_text("The graders differ on 1 criterion")).to_be_visible()

    third = sign_in(address, "grade")
    with third.expect_navigation():
        third.get_by_role("link", name="Start resolving").click()
    expect(third.locator("fieldset")).to_have_count(1)
    expect(third.locator("fieldset")).to_contain_text("Second grader: 1. reason of test-b")
    assert third.locator("input:checked").count() == 0
    third.locator("[name=score-3][value='1']").check()
    third.get_by_label("Reason for criterion 3").fill("ruling\non two lines")
    save(third, "Save and review")
    attest(third, " TEST-A ")
    expect(third.get_by_role("alert")).to_contain_text("a panel needs different people")
    attest(third, "test-c")
    expect(third.locator(".tile").first).to_contain_text("5 / 12")
    expect(third.locator(".tile").last).to_contain_text("7 / 8")
    expect(third.get_by_text("attested by the people named, not verified")).to_be_visible()
    report = fetch(third, "prose-score.json", tmp_path / "page.json")

    third.goto(f"/ui/jobs/{frozen.id}")
    zipfile.ZipFile(fetch(third, "All as a zip file", tmp_path / "run.zip")).extractall(tmp_path / "run")
    third.goto(address)
    leanref(
        *("prose", "score-panel", "--packet", tmp_path / "run", "--output", tmp_path / "command.json"),
        *("--adjudication", fetch(first, "Download your worksheet", tmp_path / "a.json")),
        *("--second-adjudication", fetch(second, "Download your worksheet", tmp_path / "b.json")),
        *("--resolution", fetch(third, "Download your resolution", tmp_path / "c.json")),
        code=0,
    )
    assert (tmp_path / "command.json").read_bytes() == report.read_bytes()


HOSTILE = r"""</div></textarea></pre><script>window.ran = 1</script><img src=/x onerror="window.ran = 1">
<a href="/ui/jobs">link</a> [link](/ui/jobs)
<style>body { display: none }</style> <meta http-equiv=refresh content="0;/">
\(\href{javascript:window.ran=1}{click}\) $\text{<img src=/x onerror="window.ran=1"></math><a href=/>x</a>}$
\[\style{position:fixed}{x} \phantom{hidden words}\] {{ 7 * 7 }} \(x^2\)"""


def test_a_hostile_response_is_inert(site, sign_in):
    frozen = site.run("prose-freeze", prose_run({"fm-001": HOSTILE}, model="<b>m</b>"))
    page = sign_in(f"/ui/grading/{frozen.id}/tasks/1", "grade")
    shown = page.locator("#response .written")
    expect(shown.locator("tex-formula.drawn")).to_have_count(2)
    tags = set(shown.locator("*").evaluate_all("nodes => nodes.map(node => node.localName)"))
    assert tags == {"p", "br", "tex-formula", "math", "mtext", "msup", "mi", "mn"}
    for text in ("<script>window.ran = 1</script>", r"\href{javascript:", "hidden words", "{{ 7 * 7 }}"):
        expect(shown).to_contain_text(text)
    assert page.locator("#response [href], #response [src], #response [style]").count() == 0
    page.get_by_text("Raw response").click()
    assert page.locator("#response pre").inner_text() == HOSTILE
    assert page.evaluate("window.ran") is None
    policy = page.reload().headers["content-security-policy"]
    assert (
        policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        and "unsafe" not in policy
    )
    page.goto("/ui/grading")
    expect(page.get_by_role("cell").get_by_text("<b>m</b>", exact=True)).to_be_visible()


def test_a_draft_is_saved_as_it_is_typed_and_outlasts_a_restart(sign_in, tmp_path):
    with running_service(tmp_path) as service:
        frozen = Site.of(service).run("prose-freeze", prose_run())
        address, token = f"/ui/grading/{frozen.id}/tasks/1", service.token("grade")
        page = sign_in(address, token=token, url=service.url)
        # By keyboard alone.
        page.locator("[name=score-1][value='0']").focus()
        page.keyboard.press("Space")
        page.keyboard.press("Tab")
        page.keyboard.type("\nnot shown é")
        expect(page.locator("#saved")).to_have_text("Draft saved")
        page.reload()
        expect(page.get_by_label("Reason for criterion 1")).to_have_value("\nnot shown é")
    page.get_by_label("Reason for criterion 2").fill("typed while it is down")
    expect(page.locator("#saved")).to_contain_text("Not saved")
    with running_service(tmp_path) as service:
        page = sign_in(address, token=token, url=service.url)
        expect(page.locator("[name=score-1][value='0']")).to_be_checked()
        expect(page.get_by_label("Reason for criterion 1")).to_have_value("\nnot shown é")
        expect(page.locator("#marked")).to_have_text("1")


@pytest.fixture
def address(site):
    return f"/ui/grading/{site.run('prose-freeze', prose_run({'fm-001': 'An answer.'})).id}"


def fill(http, address, reason="private reason"):
    fields = {
        f"{name}-{number}": value
        for number in range(1, 5)
        for name, value in [("score", "1"), ("reason", reason)]
    }
    return http.post(f"{address}/tasks/1?role=grader", data=fields)


def finish(http, address, name, **fields):
    return http.post(f"{address}/finish", data={"role": "grader", "name": name, "attest": "on", **fields})


def test_finishing_needs_every_mark_a_name_and_the_attestation(site, address):
    http = site.visitor("grade")
    fill(http, address, reason=" ")
    assert "needs a 0 or 1 and a reason; see fm-001" in finish(http, address, "test-a").text
    fill(http, address)
    assert "needs your attestation" in finish(http, address, "test-a", attest="").text
    assert "give your name" in finish(http, address, " ").text
    assert http.post(f"{address}/tasks/1?role=grader", data={"score-1": "2"}).status_code == 422
    assert http.post(f"{address}/tasks/1?role=grader", data={"reason-1": "x" * 10_001}).status_code == 422
    assert finish(http, address, "test-a").status_code == 200
    assert fill(http, address, "changed").status_code == 409
    assert http.post(f"{address}/discard").status_code == 409
    assert "changed" not in http.get(f"{address}/sheet").text


def test_a_second_grader_reaches_the_first_ones_marks_by_no_route(site, address):
    token = site.service.token("grade")
    first, second, api = site.visitor("grade"), site.visitor(token=token), Client(site.service.url, token)
    scores = api.counts(kind="prose-score")
    fill(first, address)
    finish(first, address, "test-a")
    for path in ("", "/tasks/1", "/sheet"):
        text = second.get(address + path).text
        assert "private reason" not in text and "test-a" not in text and " checked" not in text
    assert second.post(f"{address}/tasks/1?role=resolver", data={"score-1": "0"}).status_code == 409
    assert second.post(f"{address}/score").status_code == 409
    fill(second, address, "another reason")
    assert "would show them your marks" in first.post(f"{address}/score").text
    assert api.counts(kind="prose-score") == scores

    # With no dispute, the second grade is the last.
    job = finish(second, address, "test-b").url.path.rpartition("/")[2]
    assert api.wait(job).summary["graders"] == 2
    assert first.post(f"{address}/score").url.path == f"/ui/jobs/{job}"


def test_one_grade_can_be_scored_alone_and_then_nobody_joins(site, address):
    first, late = site.visitor("grade"), site.visitor("grade")
    fill(late, address)
    late.post(f"{address}/discard")
    fill(first, address)
    finish(first, address, "test-a")
    job = site.admin.wait(first.post(f"{address}/score").url.path.rpartition("/")[2])
    assert (job.summary["points"], job.summary["graders"]) == (4, 1)
    assert json.loads(first.get(f"{address}/sheet").text)["independent_initial_grade_attested"] is True
    assert "Graded by test-a" in first.get(f"/ui/jobs/{job.id}").text
    assert fill(late, address).status_code == 409


def test_a_run_that_was_sent_twice_has_one_panel(site):
    files = prose_run({"fm-001": "An answer."})
    first, again = (f"/ui/grading/{site.run('prose-freeze', files).id}" for _ in range(2))
    http = site.visitor("grade")
    fill(http, again)
    assert "private reason" in http.get(f"{first}/tasks/1").text
    assert http.get("/ui/grading").text.count(json.loads(files[1])["run_id"]) == 1
