"""What the grading page shows is what is kept, whatever tabs, people and networks do."""

import json

import pytest
from playwright.sync_api import expect

from dashboard_support import attest, mark, prose_run, save
from leanref.settings import load_settings
from leanref.store import Store
from leanref.store.tokens import LOCAL

PHONE = {"width": 390, "height": 700}
LONG = "\n\n".join(f"Paragraph {number} of the answer." for number in range(80))


@pytest.fixture
def address(site):
    return f"/ui/grading/{site.run('prose-freeze', prose_run({'fm-001': LONG})).id}"


def score(page, number, value):
    return page.locator(f"[name=score-{number}][value='{value}']")


def saved(page):
    expect(page.locator("#saved")).to_have_text("Draft saved")


def kept(page, address):
    (row,) = json.loads(page.request.get(f"{address}/sheet").text())["items"].values()
    return [(one["score"], one["rationale"]) for one in row["criteria"]]


def another_tab(page, path):
    tab = page.context.new_page()
    tab.goto(path)
    return tab


def marked(sign_in, address, reason="a reason", **options):
    """A new grader on the page on which they attest."""
    page = sign_in(f"{address}/tasks/1", "grade", **options)
    mark(page, (1, 1, 1, 0), reason)
    save(page, "Save and review")
    return page


def test_two_tabs_that_change_one_mark_have_the_grader_choose(sign_in, address):
    first = sign_in(f"{address}/tasks/1", "grade")
    score(first, 2, 1).check()
    saved(first)
    second = another_tab(first, f"{address}/tasks/1")
    score(second, 2, 0).check()
    second.get_by_label("Reason for criterion 3").fill("from the second")
    saved(second)

    score(first, 2, 1).click()
    first.get_by_label("Reason for criterion 2").fill("from the first")
    expect(first.locator("#saved")).to_contain_text("Not saved: criterion 2 was changed in another tab")
    expect(first.get_by_label("Reason for criterion 3")).to_have_value("from the second")
    assert kept(first, address)[1] == (0, "")
    first.get_by_role("button", name="Keep mine").click()
    saved(first)
    assert kept(first, address)[1:3] == [(1, "from the first"), (None, "from the second")]


def test_what_is_attested_is_what_was_shown(sign_in, address):
    page = marked(sign_in, address)
    expect(page.locator("#marks .mark")).to_contain_text(["1 Met", "1 Met", "1 Met", "0 Not met"])
    other = another_tab(page, f"{address}/tasks/1")
    score(other, 1, 0).check()
    saved(other)
    attest(page, "test-a")
    expect(page.get_by_role("alert")).to_contain_text("That was not done")
    expect(page.locator("#marks .mark").first).to_contain_text("0 Not met")


def test_a_tab_does_not_save_into_the_draft_of_whoever_signed_in_next(site, sign_in, address):
    page = sign_in(f"{address}/tasks/1", "grade")
    newcomer = another_tab(page, address)
    save(newcomer, "Sign out")
    newcomer.get_by_label("Token").fill(site.service.token("grade"))
    save(newcomer, "Sign in")
    score(page, 1, 1).check()
    expect(page.locator("#saved")).to_contain_text("Not saved: this browser is now signed in as")
    assert kept(newcomer, address)[0] == (None, "")
    # Links work after a refusal, once the browser has asked.
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="←").click()
    expect(page.get_by_role("link", name="Start grading")).to_be_visible()


def test_a_save_that_hangs_is_reported_on_screen_and_tried_again(sign_in, address):
    page, held = sign_in(f"{address}/tasks/1", "grade", viewport=PHONE), []
    page.route("**/tasks/1?*", lambda route: held.append(route), times=1)
    score(page, 1, 1).check()
    expect(page.locator("#saved")).to_contain_text("Not saved: the service does not answer")
    expect(page.locator("#saved")).to_be_in_viewport(ratio=1)
    saved(page)
    assert held and kept(page, address)[0] == (1, "")


def test_finishing_twice_is_finishing_once(sign_in, address):
    page = marked(sign_in, address)
    page.get_by_label("Your name").fill("test-a")
    page.get_by_label("I attest").check()
    page.get_by_role("button", name="Finish").dblclick()
    expect(page.get_by_text("Your grade is finished")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_grader_who_is_too_late_keeps_their_marks(sign_in, address):
    late = marked(sign_in, address, "the late reason")
    for name in ("test-a", "test-b"):
        attest(marked(sign_in, address), name)
    late.reload()
    expect(late.get_by_text("Others finished this run before you")).to_be_visible()
    expect(late.locator("#overtaken")).to_contain_text("the late reason")


def test_only_a_draft_with_something_in_it_blocks_scoring_alone(site, sign_in, address):
    token = site.service.token("grade")
    rival = sign_in(f"{address}/tasks/1", token=token)
    rival.get_by_label("Reason for criterion 1").fill("begun")
    saved(rival)
    page = marked(sign_in, address)
    attest(page, "test-a")
    expect(page.locator(".notice", has_text="A second grader has begun").locator("b")).not_to_be_empty()
    rival.get_by_label("Reason for criterion 1").fill("")
    saved(rival)
    page.reload()
    page.on("dialog", lambda dialog: dialog.accept())
    save(page, "Score with my grade alone")

    page.locator("#items summary").first.click()
    for text in ("Question", "Paragraph 79 of the answer.", "a reason"):
        expect(page.locator("#items")).to_contain_text(text)
    page.get_by_role("link", name="Its grading").click()
    expect(page.get_by_text("This run is graded")).to_be_visible()


def test_a_phone_jumps_between_an_answer_and_its_criteria(sign_in, address):
    page = sign_in(f"{address}/tasks/1", "grade", viewport=PHONE)
    place, dock = page.locator(".written p", has_text="Paragraph 40 "), page.get_by_label("On this page")
    place.scroll_into_view_if_needed()
    dock.get_by_role("link", name="Criteria").click()
    expect(score(page, 1, 1)).to_be_in_viewport()
    dock.get_by_role("link", name="Response").click()
    expect(place).to_be_in_viewport()


@pytest.fixture
def stored(site):
    with Store(load_settings(home=site.service.home)) as store:
        yield store


def test_marks_pass_to_the_token_that_replaces_their_graders_and_to_no_other(site, sign_in, address, stored):
    page = sign_in(f"{address}/tasks/1", token=site.service.token("grade", name="replaced"))
    score(page, 1, 1).check()
    saved(page)
    stored.tokens.revoke("replaced")
    other = sign_in(address, "grade")
    expect(other.locator(".notice.info")).to_contain_text("A revoked token left marks on this run: replaced")
    assert kept(other, address)[0] == (None, "")

    again = another_tab(page, "/ui/grading")
    again.get_by_label("Token").fill(site.service.token("grade", name="replaced"))
    save(again, "Sign in")
    expect(again.locator("tr", has=again.locator(f"[href='{address}']"))).to_contain_text("draft")
    # The tab that was open all along goes on.
    mark(page, (1, 0, 0, 0), "after the change")
    save(page, "Save and review")
    attest(page, "test-a")

    # A finished grader stays one, and does not become the second as well.
    stored.tokens.revoke("replaced")
    third = site.visitor(token=site.service.token("grade", name="replaced"))
    assert "Your grade is finished" in third.get(address).text
    namesake = site.visitor(token=site.service.token("grade", name="replaced"))
    assert "Start grading" in namesake.get(address).text


def test_marks_from_before_the_first_token_are_taken_over_by_one_grader(sign_in, address, stored):
    marks = {"grader": {"fm-001": {"1": {"score": 1, "rationale": "made with no token"}}}}
    stored.drafts.put(
        address.rpartition("/")[2], LOCAL, {"schema_version": 1, "marks": marks, "closes": False}
    )
    page, other = sign_in(address, "grade"), sign_in(address, "grade")
    assert "made with no token" not in page.content()
    for grader in (page, other):
        grader.on("dialog", lambda dialog: dialog.accept())
        save(grader, "Take over those marks")
    assert [kept(one, address)[0] for one in (page, other)] == [(1, "made with no token"), (None, "")]
