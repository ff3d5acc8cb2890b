"""A job's items as they finish, on SQLite and on PostgreSQL."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from queues import claim, passed, serving

GOLD = "the gold answer"


@pytest.fixture
def api(home, database_url):
    with serving(home, database_url=database_url) as client:
        yield client


def submit(api, count, **options):
    snippets = [{"id": f"s{n}", "source": f"def a := {n}"} for n in range(count)]
    job = api.post("/v1/jobs", json={"kind": "grade-lean", "snippets": snippets}, **options).json()
    return f"/v1/jobs/{job['id']}"


def failed(items, message=GOLD):
    data = {"diagnostics": [{"message": message}]}
    return {at: {"id": name, "verdict": "failed", "reason": "sorry", "data": data} for at, name, _ in items}


def test_pages_miss_and_repeat_nothing_while_workers_race(api):
    url = submit(api, 200)

    def work():
        while lease := claim(api.store):
            for count in range(5, len(lease.items) + 5, 5):  # Each write repeats the ones before it.
                api.store.queue.record(lease, failed(lease.items[:count]), {})

    seen, cursor = [], ""
    with ThreadPoolExecutor(4) as threads:
        workers = [threads.submit(work) for _ in range(4)]
        while len(seen) < 200:
            page = api.get(f"{url}/items", params={"cursor": cursor, "limit": 7, "wait": 30}).json()
            assert (0 < len(page["items"]) <= 7, page["done"]) == (True, False)
            seen, cursor = seen + [item["id"] for item in page["items"]], page["cursor"]
    assert not any(worker.exception() for worker in workers)
    assert sorted(seen) == sorted(f"s{n}" for n in range(200))
    assert [item["id"] for item in api.get(f"{url}/items").json()["items"]] == seen


def test_items_come_in_order_of_finishing_outlast_a_cancel_and_are_redacted(api):
    owner, other = ({"Authorization": api.store.tokens.create(name, ["submit"])[1]} for name in "ab")
    url = submit(api, 4, headers=owner)
    lease = claim(api.store)
    api.store.queue.record(lease, failed([lease.items[2], lease.items[0]]), {})
    threading.Timer(0.1, api.post, [f"{url}/cancel"], {"headers": owner}).start()
    last = api.get(f"{url}/items?cursor=2&wait=30", headers=owner).json()
    assert last == {"items": [], "cursor": "2", "done": True, "redacted": False}
    page = api.get(f"{url}/items", headers=owner).json()
    assert [(item["id"], item["diagnostics"][0]["message"]) for item in page["items"]] == [
        ("s2", GOLD),
        ("s0", GOLD),
    ]
    assert page["done"]
    assert api.get(f"{url}/items?limit=1", headers=other).json() == {
        "items": [{"id": "s2", "verdict": "failed", "reason": "sorry", "axioms": [], "cached": False}],
        "cursor": "1",
        "done": False,
        "redacted": True,
    }
    assert api.get(f"{url}/items").status_code == 401


def test_a_page_of_large_items_is_short(api):
    url = submit(api, 4)
    lease = claim(api.store)
    api.store.queue.record(lease, failed(lease.items, "x" * 900_000), {})
    assert api.get(f"{url}/items").json()["cursor"] == "2"


def test_the_dashboard_shows_a_passed_item_of_an_unfinished_job(home):
    with serving(home) as api:
        url = submit(api, 2)
        api.store.queue.record(lease := claim(api.store), passed(lease, 1), {})
        page = api.get(url.replace("v1", "ui")).text
        assert ("<code>s0</code>" in page, "<code>s1</code>" in page) == (True, False)
