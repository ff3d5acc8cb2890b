"""Messages through Redis: telling workers of new jobs, and the API of changed ones.

A message carries only ids, and may be lost or repeated without harm, because the database says what to do.
"""

import logging
import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import redis
from celery import Celery
from kombu.entity import Exchange, Queue

from leanref.errors import InputError
from leanref.settings import Settings

TASK = "leanref.take"
PROBE = "leanref.probe"
CHANGES = "leanref.changes"
# Every worker hears of every job, because they all share a large job, and only some of them may hold its
# environment.
_EXCHANGE = Exchange("leanref.jobs", type="fanout")  # type: ignore[no-untyped-call]
_JOBS = Queue("leanref.jobs", _EXCHANGE, "leanref.jobs")  # type: ignore[no-untyped-call]
_TIMEOUTS: dict[str, Any] = {"socket_connect_timeout": 2, "socket_timeout": 5}

log = logging.getLogger(__name__)


def redis_client(settings: Settings) -> redis.Redis:
    try:
        # The client makes no retries, so that we learn at once that Redis is down.
        return redis.Redis.from_url(settings.redis_url.get_secret_value(), retry=None, **_TIMEOUTS)
    except ValueError:
        raise InputError(
            "LEANREF_REDIS_URL should be redis://, rediss:// or unix:// and an address"
        ) from None


def celery_app(settings: Settings) -> Celery:
    url = settings.redis_url.get_secret_value()
    app = Celery("leanref", set_as_current=False, fixups=[])
    app.conf.update(
        broker_url=url.replace("unix://", "redis+socket://", 1),
        broker_use_ssl={"ssl_cert_reqs": "required"} if url.startswith("rediss://") else None,
        broker_transport_options={**_TIMEOUTS, "max_retries": 0},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,
        task_queues=[_JOBS],
        task_default_queue=_JOBS.name,
        task_create_missing_queues=False,
        task_publish_retry=False,
        task_ignore_result=True,
        accept_content=["json"],
        # No limit on prefetching: one would stall Celery's thread pool, and our task takes only a
        # millisecond.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


class Announcer:
    """Sends messages from a thread of its own, so that no caller waits for a Redis that is down."""

    def __init__(self, settings: Settings) -> None:
        self._redis = redis_client(settings)
        self._celery = celery_app(settings)
        self._waiting: queue.Queue[Callable[[], object] | None] = queue.Queue(1000)
        self._thread = threading.Thread(target=self._send, name="announcer", daemon=True)
        self._thread.start()

    def queued(self, job_id: str, lane: str) -> None:
        """Tells the workers that a job has chunks to claim."""
        self._add(partial(self._celery.send_task, TASK, [job_id, lane]))

    def probe(self) -> None:
        """Sends a message that only shows each worker that messages reach it."""
        self._add(partial(self._celery.send_task, PROBE))

    def changed(self, job_id: str, batch_id: str | None = None) -> None:
        """Tells the requests that are waiting on a job or its batch to read it again."""
        self._add(partial(self._redis.publish, CHANGES, f"{job_id} {batch_id or ''}"))

    def close(self) -> None:
        self._add(None)
        self._thread.join(1)

    def _add(self, message: Callable[[], object] | None) -> None:
        try:
            self._waiting.put_nowait(message)
        except queue.Full:
            log.debug("a message to Redis was dropped")

    def _send(self) -> None:
        working = True
        while message := self._waiting.get():
            try:
                message()
                working = True
            except Exception as error:  # Celery, Kombu and redis-py share no base class for errors.
                if working:
                    log.warning("Redis is not answering, so jobs start a little later: %s", error)
                working = False
