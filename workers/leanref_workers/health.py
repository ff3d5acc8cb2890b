"""A container's health check: exits with 0 if a worker on this host is alive and has a sandbox."""

import socket
import sys

from leanref.errors import LeanrefError
from leanref.settings import load_settings
from leanref.store import Store


def problem() -> str | None:
    try:
        with Store(load_settings()) as store:
            here = [one for one in store.workers.live() if one.id.rpartition("-")[0] == socket.gethostname()]
    except LeanrefError as error:
        return str(error)
    if any(worker.sandbox for worker in here):
        return None
    return (here[0].problem or "its sandbox is being set up") if here else "no live worker on this host"


if __name__ == "__main__":
    sys.exit(problem())
