"""Real services for tests, on loopback and in folders of their own."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from leanref.settings import load_settings
from leanref.store import Store


def eventually(condition, seconds=60, what="the condition"):
    """Waits for `condition()` to give something true, and gives that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return value


def stop(process):
    process.terminate()
    try:
        process.wait(60)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@dataclass
class Service:
    url: str
    home: Path
    process: subprocess.Popen
    log: Path

    def token(self, *scopes, name="test"):
        """A new token's secret. Once there is one, every request needs one."""
        with Store(load_settings(home=self.home)) as store:
            return store.tokens.create(name, scopes)[1]


@contextmanager
def running_service(home, **env):
    """A real `leanref up`. The keywords are environment variables, such as LEANREF_SANDBOX="docker"."""
    home = Path(home)
    home.mkdir(parents=True, exist_ok=True)
    log = home / "up.log"
    variables = {**os.environ, "LEANREF_HOME": str(home), **{name: str(value) for name, value in env.items()}}
    with log.open("wb") as file:
        command = [sys.executable, "-m", "leanref", "up", "--port", "0"]
        process = subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=file, stderr=file)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"leanref is up at (\S+)", log.read_text())

    try:
        yield Service(eventually(address, 300, "leanref up")[1], home, process, log)
    finally:
        stop(process)
