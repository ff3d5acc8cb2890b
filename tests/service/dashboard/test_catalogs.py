import re

import pytest
from playwright.sync_api import expect

from dashboard_support import BROKEN_PROOF, sample_archive
from leanref.settings import load_settings
from leanref.store import Store
from queues import add, claim

NAMED = ("cores.json", '"name": "FiniteMath"', '"name": "Edited <b>"')
# Its proof still passes, but from a false hypothesis.
VACUOUS = (
    "FiniteMath/Sums/ClosedForms.lean",
    "sum_by_parts (a b : Nat → Rat)",
    "sum_by_parts (_ : 1 < 0) (a b : Nat → Rat)",
)
CORES = ["fm-001", "fm-002", "fm-003", "fm-004"]


@pytest.fixture(scope="module")
def versions(site):
    """Three versions of one catalog, each with its check."""
    found = {}
    for name, edits in {"sound": [], "vacuous": [VACUOUS], "broken": [BROKEN_PROOF]}.items():
        digest = site.admin.upload_catalog(sample_archive(NAMED, *edits))
        found[name] = digest, site.finished({"kind": "check-lean", "catalog": digest, "only": CORES})
    return found


@pytest.fixture(scope="module")
def lint(site, versions):
    return site.finished({"kind": "lint-lean", "catalog": versions["vacuous"][0], "only": ["fm-004"]})


def test_a_check_names_the_core_at_fault_and_gives_those_it_blocks_one_line(sign_in, versions):
    page = sign_in(f"/ui/jobs/{versions['broken'][1].id}", "upload")
    lines = ["fm-003FiniteMath.sum_geometric", "fm-001, fm-002, fm-004: blocked by fm-003"]
    expect(page.locator(".item summary")).to_contain_text(lines)
    expect(page.locator(".item")).to_have_count(2)
    expect(page.locator("mark", has_text="no_such_lemma")).to_have_count(1)


def test_a_catalog_shows_its_cores_their_history_and_what_changed(sign_in, versions, lint):
    page = sign_in("/ui/catalogs", "grade")
    expect(page.locator("tr", has_text="Edited <b>")).to_contain_text("of 4 chosen cores only")
    page.get_by_role("link", name=f"Edited <b> 1.0.0 {versions['broken'][0][:8]}").click()
    expect(page.locator("#changes")).to_contain_text("Newly failing")
    expect(page.locator("#history tbody tr")).to_contain_text(["finding", "4 failed", "4 passed", "4 passed"])
    expect(page.locator(".tile").first).to_contain_text(re.compile("0 / 13.*which left out 9 cores"))
    expect(page.locator(".squares").first).to_have_accessible_name(
        "Verdicts, oldest first: passed, passed, failed"
    )
    page.locator("#history").get_by_role("link", name=versions["vacuous"][0][:8]).last.click()
    expect(page.locator("#changes h3").first).to_have_text("Changed statements")
    before, now = page.locator("#changes .listing").all_inner_texts()
    assert ("1 < 0" in before, "1 < 0" in now) == (False, True)
    page.get_by_role("link", name="With findings 1").click()
    page.locator("#items summary").click()
    for text in ("fm-004", "passed", "stale", "(_ : 1 < 0)", "vacuous"):
        assert text in page.locator("#items details").inner_text()
    page.locator("#history tr", has_text="4 failed").get_by_role("link", name="Compare with it").click()
    expect(page.locator("#changes")).to_contain_text("Newly failing")
    expect(page.locator("#changes header")).to_contain_text(
        re.compile(f"From.*{versions['vacuous'][0][:8]}.* to")
    )
    page.goto(f"/ui/jobs/{lint.id}")
    expect(page.locator("#findings")).to_contain_text("vacuous")


@pytest.mark.parametrize("scope", ["read", "submit"])
def test_without_gold_a_catalog_shows_only_verdicts(site, versions, lint, scope):
    paths = [
        f"/ui/catalogs/{digest}{query}" for digest, _ in versions.values() for query in ("", "?search=sum_")
    ]
    paths += [f"/ui/jobs/{job.id}" for job in (lint, *(job for _, job in versions.values()))]
    paths += ["/ui/catalogs", "/ui/jobs"]

    def shown(scope):
        http = site.visitor(scope)
        text = "".join(http.get(path).raise_for_status().text for path in paths).replace('value="sum_"', "")
        assert "Newly failing" in text and "compile-error" in text
        words = (
            "sum_geometric",
            "sumTo",
            "1 &lt; 0",
            "no_such_lemma",
            "vacuous",
            "stale",
            "Changed statements",
        )
        return {word in text for word in words}

    assert (shown(scope), shown("upload")) == ({False}, {True})
    assert "No core matches" in site.visitor(scope).get(paths[1]).text


def test_a_weakened_statement_is_found_past_broken_partial_and_many_checks(site, sign_in):
    def check(only, *edits):
        named = (*NAMED[:2], '"name": "Far apart"')
        digest = site.admin.upload_catalog(sample_archive(named, *edits))
        return digest, {"kind": "check-lean", "catalog": digest, "only": only}

    sound = site.finished(check(CORES)[1])
    site.finished(check(CORES, BROKEN_PROOF)[1])
    version = ("cores.json", '"version": "1.0.0"', '"version": "2.0.0"')
    batch = site.admin.submit_batch([check(["fm-001"], version)[1]] * 21)
    site.admin.wait_for_batch(batch.id)
    digest, weakened = check(CORES, VACUOUS)
    site.finished(weakened)
    page = sign_in(f"/ui/catalogs/{digest}", "upload")
    expect(page.locator("#changes h3").first).to_have_text("Changed statements")
    expect(page.locator("#changes")).to_contain_text(f"its statement changed, since check {sound.id[:8]}")
    assert ["1 < 0" in text for text in page.locator("#changes .listing").all_inner_texts()] == [False, True]
    page.locator("#history").get_by_role("link", name="Older").click()
    expect(page.locator("#history tbody tr").last).to_contain_text(sound.id[:8])


def test_a_version_that_was_only_linted_can_be_opened(site, sign_in, versions):
    digest = site.admin.upload_catalog(sample_archive(NAMED, ("cores.json", '"1.0.0"', '"linted"')))
    site.finished({"kind": "lint-lean", "catalog": digest, "only": ["fm-001"]})
    page = sign_in(f"/ui/catalogs/{versions['sound'][0]}", "upload")
    page.locator("#history").get_by_role("link", name=f"linted {digest[:8]}").click()
    expect(page.locator(".tile")).to_contain_text(["has not been checked", "of chosen cores only"])


def test_a_cancelled_check_keeps_the_source_and_the_blame_of_what_it_finished(site, sign_in, versions):
    """No worker takes this job. The test gives it two outcomes of a real one."""
    with Store(load_settings(home=site.service.home)) as store:
        real = store.jobs.get(versions["broken"][1].id)
        found = {one["id"]: one for one in store.outcomes.all(real)}
        job = add(store, 4, environment="nowhere", request=store.objects.get(real.request_sha256))
        lease = claim(store, environments=["nowhere"])
        store.queue.record(lease, {0: found["fm-001"], 2: found["fm-003"]}, {})
        store.jobs.cancel(job)
    page = sign_in(f"/ui/jobs/{job.id}", "upload")
    expect(page.locator(".item summary")).to_contain_text(
        ["FiniteMath.sum_geometric", "fm-001: blocked by fm-003"]
    )
    expect(page.locator("mark", has_text="no_such_lemma")).to_be_visible()
    assert "no_such_lemma" not in site.visitor("read").get(f"/ui/jobs/{job.id}").text
