"""The worker's process: one Celery consumer, one warm pool, and threads that share it."""

import gc
import logging
import os
import signal
import sys
import threading

from leanref.errors import InputError, LeanrefError
from leanref.logs import log_as_json
from leanref.settings import Settings, load_settings
from leanref_workers.broker import TASK, celery_app
from leanref_workers.worker import Worker

log = logging.getLogger("leanref_workers")


def consume(settings: Settings, worker: Worker, stopping: threading.Event) -> None:
    app = celery_app(settings)

    def take(job_id: str, lane: str) -> None:
        log.debug("job announced", extra={"job": job_id})
        worker.offer(lane)

    app.task(name=TASK, shared=False)(take)
    app.set_default()
    # Our own messages say that Redis is down, once and without a traceback.
    logging.getLogger("celery.worker.consumer").setLevel(logging.CRITICAL)
    logging.getLogger("celery.worker.request").disabled = True  # A lost acknowledgement does no harm.
    logging.getLogger("kombu").setLevel(logging.ERROR)
    while not stopping.is_set():
        try:
            app.WorkController(
                hostname=worker.id,
                pool_cls="threads",
                concurrency=2,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            ).start()
        except Exception as error:
            log.warning("the Celery consumer stopped: %s", error)
        stopping.wait(1)


def main() -> int:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    try:
        settings = load_settings()
        log_as_json(settings.log_level)
        worker = Worker(settings, alone="--alone" in sys.argv[1:])
    except LeanrefError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    # Celery gets a thread rather than the process, since it could neither drain leases nor stop a sandbox.
    threading.Thread(target=consume, args=(settings, worker, stopping), name="celery", daemon=True).start()
    gc.freeze()  # Or each full collection would walk all that has been imported.
    worker.start()
    while not stopping.wait(1):
        pass
    worker.stop()
    return 0


if __name__ == "__main__":
    # All is saved by now, and Celery's threads would hold up an ordinary exit.
    os._exit(main())
