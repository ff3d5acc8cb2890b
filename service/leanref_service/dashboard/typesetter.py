"""Draws formulas by running mathml.py in a process of its own.

That protects the API: thirty unclosed brackets keep the library busy for many seconds, and a few thousand
overflow its stack.
"""

import json
import subprocess
import sys
import weakref
from contextlib import suppress
from pathlib import Path

PROCESSES_FOR_A_PAGE = 3
# The script is run by its path, so that it starts without importing the dashboard.
_COMMAND = (sys.executable, "-P", str(Path(__file__).with_name("mathml.py")))


def _end(process: "subprocess.Popen[str]") -> None:
    process.kill()
    process.communicate()


class Typesetter:
    """Draws the formulas of one page. Once too many of them have ended its process, it draws no more."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._starts_left = PROCESSES_FOR_A_PAGE

    def __call__(self, tex: str, display: bool) -> str | None:
        if self._process is None:
            if not self._starts_left:
                return None
            self._starts_left -= 1
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(_COMMAND, stdin=pipe, stdout=pipe, text=True)
            weakref.finalize(self, _end, self._process)
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError, json.JSONDecodeError):
            print(json.dumps([tex, display]), file=self._process.stdin, flush=True)
            mathml: str | None = json.loads(self._process.stdout.readline())
            return mathml
        self._process = None
        return None
