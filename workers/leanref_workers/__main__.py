"""The worker's entry point: starts the worker and its Celery consumer, and drains on a signal."""

import gc
import os
import signal
import sys
import threading

from leanref.errors import InputError, LeanrefError
from leanref.logs import log_as_json
from leanref.settings import load_settings
from leanref_workers.worker import QueueWorker


def main() -> int:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    try:
        settings = load_settings()
        log_as_json(settings.log_level)
        worker = QueueWorker(settings, alone="--alone" in sys.argv[1:])
    except LeanrefError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3
    # Celery gets a thread rather than the process, since it could neither drain leases nor stop a sandbox.
    threading.Thread(
        target=worker.consumer.run, args=(worker.id, stopping), name="celery", daemon=True
    ).start()
    gc.freeze()  # Without this, each full garbage collection would walk all that has been imported.
    worker.start()
    while not stopping.wait(1):
        pass
    worker.stop()
    return 0


if __name__ == "__main__":
    # All is saved by now, and Celery's threads would hold up an ordinary exit.
    os._exit(main())
