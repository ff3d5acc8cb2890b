"""Finding the processes and containers that a test's own sandboxes consist of."""

from contextlib import suppress

import docker
import psutil

from leanref.sandbox.docker import OWNER_LABEL


def processes_of(mark):
    """Those of sandboxes whose environment holds the mark."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() in ("driver", "lean", "cadical") and process.environ().get("MARK") == mark:
                found.append(process)
    return found


def containers_of(backend):
    if backend.name != "docker":
        return []
    return docker.from_env().api.containers(all=True, filters={"label": f"{OWNER_LABEL}={backend.owner}"})
