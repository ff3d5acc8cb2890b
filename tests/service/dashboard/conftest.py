import pytest
from playwright.sync_api import expect, sync_playwright

from dashboard_support import Site, launch
from services import running_service

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("dashboard"), LEANREF_PARALLEL=2) as service:
        yield Site.of(service)


# Not for the whole session: Playwright keeps an event loop running, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def sign_in(site, browser):
    """Opens a page in a new browser, through the sign-in form. No script may fail or break the policy."""
    contexts, complaints = [], []

    def open_page(path, *scopes, token=None, url=site.service.url, **options):
        contexts.append(browser.new_context(base_url=url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "console", lambda line: "Content Security Policy" in line.text and complaints.append(line.text)
        )
        page.on("request", lambda sent: sent.url.startswith(url) or complaints.append(sent.url))
        page.goto(path)
        page.get_by_label("Token").fill(token or site.service.token(*scopes))
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Sign out").wait_for()
        page.wait_for_load_state()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []
