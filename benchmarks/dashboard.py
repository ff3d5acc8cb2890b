"""Times the page of a job with 10,000 items, in Chromium: python benchmarks/dashboard.py

The job is real. Its files have two texts between them, so the cache answers nearly all.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from dashboard_support import launch
from leanref.client import Client
from services import running_service

ITEMS = 10_000


def load(page, address):
    """Milliseconds from asking for the page to its load event, and its size in KiB."""
    size = len(page.goto(address).body()) / 1024
    return page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart"), size


def main():
    files = [
        {"id": f"f{n:05}", "source": f"example : 1 = {1 + (n % 10 == 0)} := rfl\n"} for n in range(ITEMS)
    ]
    with (
        tempfile.TemporaryDirectory() as home,
        running_service(home) as service,
        Client(service.url) as client,
    ):
        job = client.wait(client.submit({"kind": "check-lean", "files": files}).id)
        print(f"{job.state}: {job.progress}")
        children = psutil.Process(service.process.pid).children()
        [api] = (child for child in children if "leanref_service" in child.cmdline())
        with sync_playwright() as playwright:
            page = launch(playwright).new_page()
            page.goto(service.url)
            address = f"{service.url}/ui/jobs/{job.id}"
            print(f"{'first visit':16} {load(page, address)[0]:5.0f} ms")
            for query in ("?page=1", "?page=200", "?search=f0999"):
                before = sum(api.cpu_times()[:2])
                times, sizes = zip(*(load(page, address + query) for _ in range(9)), strict=True)
                cpu = (sum(api.cpu_times()[:2]) - before) / 9 * 1000
                median = f"{statistics.median(times):5.0f} ms (median of 9)"
                print(f"{query:16} {median}  {cpu:4.0f} ms of the API's CPU  {sizes[0]:4.0f} KiB")


if __name__ == "__main__":
    main()
