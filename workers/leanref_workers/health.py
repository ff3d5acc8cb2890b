"""A container's health check: is a worker on this host alive, with a sandbox, and receiving messages?"""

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
    if any(worker.sandbox and not worker.queue_problem for worker in here):
        return None
    if not here:
        return "no live worker on this host"
    return here[0].problem or here[0].queue_problem or "its sandbox is being set up"


if __name__ == "__main__":
    sys.exit(problem())
