"""Receives Celery's announcements of jobs, and notices when messages have stopped arriving."""

import logging
import math
import threading
import time
from collections.abc import Callable

from leanref.broker import PROBE, TASK, Announcer, celery_app
from leanref.settings import Settings

log = logging.getLogger(__name__)

# After this long with no message the consumer sends itself one. After twice as long it reports a problem.
_QUIET_SECONDS = 5


class Consumer:
    def __init__(self, settings: Settings, announcer: Announcer, on_job: Callable[[str], None]) -> None:
        """`on_job` is given the lane of each job that is announced."""
        self._announcer = announcer
        self._on_job = on_job
        self._app = celery_app(settings)
        self._heard_at = -math.inf
        self._failure: str | None = None

    @property
    def problem(self) -> str | None:
        """Why messages do not arrive; None while they do."""
        if time.monotonic() - self._heard_at < 2 * _QUIET_SECONDS:
            return None
        return self._failure or "no Celery message has arrived lately"

    def probe_if_quiet(self) -> None:
        if time.monotonic() - self._heard_at > _QUIET_SECONDS:
            self._announcer.probe()

    def _heard(self) -> None:
        self._heard_at, self._failure = time.monotonic(), None

    def run(self, name: str, stopping: threading.Event) -> None:
        def take(job_id: str, lane: str) -> None:
            log.debug("job announced", extra={"job": job_id})
            self._heard()
            self._on_job(lane)

        def probe() -> None:
            self._heard()

        self._app.task(name=TASK, shared=False)(take)
        self._app.task(name=PROBE, shared=False)(probe)
        self._app.set_default()
        # Our own messages say that Redis is down, once and without a traceback.
        logging.getLogger("celery.worker.consumer").setLevel(logging.CRITICAL)
        logging.getLogger("celery.worker.request").disabled = True  # A lost acknowledgement does no harm.
        logging.getLogger("kombu").setLevel(logging.ERROR)
        while not stopping.is_set():
            try:
                self._app.WorkController(
                    hostname=name,
                    pool_cls="threads",
                    concurrency=2,
                    without_gossip=True,
                    without_mingle=True,
                    without_heartbeat=True,
                ).start()
            except Exception as error:
                if (failure := f"the Celery consumer stopped: {error}") != self._failure:
                    log.warning("%s", failure)
                self._failure = failure
            stopping.wait(1)
