"""Which back end to use. There is never a fallback to no sandbox."""

import sys

from leanref.errors import Fault
from leanref.sandbox.base import Backend, Root
from leanref.sandbox.programs import notice
from leanref.settings import Settings


def require_linux() -> None:
    if sys.platform != "linux":
        raise Fault(
            "Lean is checked in a Linux sandbox. On Windows run leanref in WSL 2, on macOS in a Linux "
            "virtual machine or with compose.yml; or name a running service with --server"
        )


def choose_backend(settings: Settings, root: Root) -> Backend:
    from leanref.sandbox.bubblewrap import Bubblewrap

    if settings.sandbox == "bubblewrap":
        return Bubblewrap(settings)
    from leanref.sandbox.docker import Docker

    try:
        engine = Docker(settings)
        engine.prepare(root)
    except Fault as no_docker:
        if settings.sandbox == "docker":
            raise
        try:
            fallback = Bubblewrap(settings)
        except Fault as no_bubblewrap:
            raise Fault(f"{no_docker}; and {no_bubblewrap}") from None
        notice(f"using bubblewrap ({str(no_docker).splitlines()[0]})")
        return fallback
    return engine
