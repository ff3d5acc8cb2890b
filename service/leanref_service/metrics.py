"""Prometheus metrics. They come from the database, so they cover every worker and survive restarts."""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from leanref.jobs.kinds import ALL_NAMES, kind_named
from leanref.store import Store
from leanref.store.records import VERDICT_COLUMNS, State
from leanref.store.transitions import DURATION_BUCKETS

_DEPTH = {
    "queue_depth": ("queued", "Jobs that no worker has begun."),
    "running_jobs": ("running", "Jobs that have begun and not ended."),
    "pending_items": ("items", "Unfinished items of unfinished jobs."),
    "oldest_queued_age_seconds": ("oldest_queued_seconds", "How long the oldest queued job has waited."),
}


class StoreCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        depth = self._store.statistics.depth()
        for name, (field, text) in _DEPTH.items():
            gauge = GaugeMetricFamily(f"leanref_{name}", text, labels=["lane"])
            for lane in depth:
                gauge.add_metric([lane], getattr(depth[lane], field))
            yield gauge
        workers = self._store.workers.live()
        yield GaugeMetricFamily("leanref_workers", "Live workers.", len(workers))
        slots = sum(worker.slots for worker in workers if worker.sandbox)
        yield GaugeMetricFamily("leanref_worker_slots", "Checks that can run at once.", slots)
        yield from _totals(self._store.statistics.counters())


def _totals(counters: dict[str, float]) -> Iterator[Metric]:
    ended = CounterMetricFamily("leanref_jobs", "Jobs that have ended.", labels=["kind", "state"])
    verdicts = CounterMetricFamily("leanref_verdicts", "Items of ended jobs.", labels=["kind", "verdict"])
    hits = CounterMetricFamily("leanref_cache_hits", "Verdicts that came from the cache.", labels=["kind"])
    seconds = HistogramMetricFamily("leanref_job_duration_seconds", "Acceptance to result.", labels=["kind"])
    for kind in ALL_NAMES:
        for state in (state for state in State if state.finished):
            ended.add_metric([kind, state], counters.get(f"ended {kind} {state}", 0))
        if kind_named(kind).uses_lean:
            hits.add_metric([kind], counters.get(f"cached {kind}", 0))
            for verdict in VERDICT_COLUMNS:
                verdicts.add_metric([kind, verdict], counters.get(f"verdicts {kind} {verdict}", 0))
        within = accumulate(counters.get(f"within {kind} {bound}", 0) for bound in DURATION_BUCKETS)
        bounds = [floatToGoString(bound) for bound in DURATION_BUCKETS]  # type: ignore[no-untyped-call]
        seconds.add_metric([kind], list(zip(bounds, within, strict=True)), counters.get(f"seconds {kind}", 0))
    yield from (ended, verdicts, hits, seconds)
    yield CounterMetricFamily(
        "leanref_retries", "Chunks tried again after a fault.", counters.get("retries", 0)
    )
    lost = counters.get("lost_leases", 0)
    yield CounterMetricFamily("leanref_lost_leases", "Chunks taken back from vanished workers.", lost)
