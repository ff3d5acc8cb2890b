from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from dashboard_support import graph_run
from leanref_service.dashboard.labels import read_labels, write_labels


def test_rows_say_what_was_sent_on_a_phone_and_are_found_by_two_labels(site, sign_in):
    long = "x" * 200
    responses, metadata = map(
        site.admin.upload, graph_run(lambda *_: None, model="m-7b", run_id=f"run-{long}")
    )
    body = {
        "kind": "graph-grade",
        "catalog": site.catalog,
        "submissions": responses,
        "run_metadata": metadata,
    }
    for labels in ({"team": "a b", "try": "1", "note": long}, {"team": "a b", "try": "2"}, {"try": "1"}):
        site.admin.submit({**body, "labels": labels})
    page = sign_in("/ui/jobs", "read", viewport={"width": 390, "height": 800})
    page.get_by_label("Labels").fill("team=a b try=1")
    page.get_by_role("button", name="Filter").click()
    row = page.locator("tbody tr")
    expect(row).to_have_count(1)
    for text in (f"m-7b · run-{long}", f"on FiniteMath 1.0.0 {site.catalog[:8]}", "team=a b", f"note={long}"):
        assert text in row.inner_text()
    assert page.locator("html, .tag").evaluate_all(
        "all => all.every(one => one.scrollWidth <= one.clientWidth)"
    )

    page.goto("/ui/jobs?label=team%3Da+b&label=try%3D1")
    page.get_by_role("link", name="All 1").click()
    expect(row).to_have_count(1)
    expect(page.get_by_label("Labels")).to_have_value("team=a b try=1")
    page.goto("/ui/jobs?label=team")
    expect(page.get_by_role("alert")).to_contain_text("should be written key=value")


_KEYS = st.from_regex(r"[a-z][a-z0-9_./-]{0,3}", fullmatch=True)


@given(st.lists(st.tuples(_KEYS, st.text('a=", é\u00a0', max_size=8)), max_size=4))
def test_any_labels_can_be_typed(pairs):
    assert read_labels(write_labels(pairs)) == pairs
