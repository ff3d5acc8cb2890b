"""The API's process. `--fd N` serves on a socket that the parent has opened."""

import gc
import logging
import os
import socket
import sys
from types import FrameType

import uvicorn

from leanref.errors import InputError, LeanrefError
from leanref.jobs.kinds import ALL_NAMES, kind_named
from leanref.logs import log_as_json
from leanref.settings import Settings, load_settings
from leanref_service.app import create_app
from leanref_service.guard import is_loopback
from leanref_service.service import Service

log = logging.getLogger("leanref_service")


class _Server(uvicorn.Server):
    service: Service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.service.changes.close()  # Release the waiting requests, or each would hold up the exit.
        super().handle_exit(sig, frame)


def _listen(settings: Settings) -> socket.socket:
    if sys.argv[1:2] == ["--fd"]:
        return socket.socket(fileno=int(sys.argv[2]))
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"cannot listen on {settings.host} port {settings.port}: {cause}") from None


def serve(settings: Settings) -> None:
    log_as_json(settings.log_level)
    app = create_app(settings)
    if not is_loopback(settings.host) and app.state.service.access.is_open():
        raise InputError(
            f"with no token, anyone who reaches {settings.host} could do anything; "
            "make one with `leanref token create`, or set LEANREF_ADMIN_TOKEN"
        )
    for name in ALL_NAMES:  # Import every kind now, rather than while the first job waits.
        kind_named(name)
    gc.freeze()  # Without this, each full garbage collection would walk all that has been imported.
    listener = _listen(settings)
    # Accepted sockets inherit this option. Without it a small reply can wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    log.info("listening", extra={"host": settings.host, "port": listener.getsockname()[1]})
    config = uvicorn.Config(
        app, log_config=None, access_log=False, ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=10
    )
    server = _Server(config)
    server.service = app.state.service
    server.run([listener])


if __name__ == "__main__":
    try:
        serve(load_settings())
    except LeanrefError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
    except KeyboardInterrupt:
        pass
