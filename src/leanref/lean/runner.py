"""Has `c/runner.c` run ordinary commands, confined, as one item of a sandbox."""

from collections.abc import Mapping, Sequence
from typing import Any

from leanref.limits import Limits
from leanref.sandbox.driver import DriverCall, Ended, Imports
from leanref.sandbox.pool import Slot

_NOTHING_TO_IMPORT = Imports("plain", {}, {})


def run_script(
    slot: Slot,
    request: Mapping[str, Any],
    files: Mapping[str, bytes],
    script: Sequence[str],
    limits: Limits,
    *,
    untrusted: bool,
) -> Ended:
    """Writes the files and then runs the script, whose form `serve_item` in `c/runner.c` describes."""
    words = "".join(f"{word}\0" for word in (*(f"F{path}" for path in files), *script))
    return slot.run(
        _NOTHING_TO_IMPORT, DriverCall(request, [words.encode(), *files.values()], limits, untrusted), ()
    )
