"""Real services for tests, on loopback and in folders of their own."""

import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import docker
import httpx
import psutil
import psycopg

from leanref.client import Client
from leanref.sandbox.docker import OWNER_LABEL
from leanref.sandbox.programs import find_or_install, install
from leanref.settings import load_settings
from leanref.store import Store
from support import leaves_the_quick_tier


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
def running_service(home, python=sys.executable, **env):
    """A real `leanref up`. The keywords are environment variables, such as LEANREF_SANDBOX="docker"."""
    leaves_the_quick_tier("service")
    home = Path(home)
    home.mkdir(parents=True, exist_ok=True)
    log = home / "up.log"
    variables = {**os.environ, "LEANREF_HOME": str(home), **{name: str(value) for name, value in env.items()}}
    with log.open("wb") as file:
        command = [python, "-m", "leanref", "up", "--port", "0"]
        process = subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=file, stderr=file)

    def address():
        assert process.poll() is None, log.read_text()
        return re.search(r"leanref is up at (\S+)", log.read_text())

    try:
        yield Service(eventually(address, 300, "leanref up")[1], home, process, log)
    finally:
        stop(process)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """A process that can be killed and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], log, options
        self.start()

    def start(self):
        with self.log.open("ab") as file:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **self.options
            )

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        return self.process.wait(120)

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        stop(self.process)


def _postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else install("postgresql", load_settings()) / "bin"


class Postgres(Program):
    def __init__(self, folder):
        self.port = free_port()
        # PostgreSQL refuses to run as root.
        self.user = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}
        if self.user:
            shutil.chown(folder, **self.user)
        self.programs, data = _postgres_programs(), folder / "data"
        create = [self.programs / "initdb", "-D", data, "-U", "leanref", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run([*create, "--locale", "C"], check=True, capture_output=True, cwd=folder, **self.user)
        serve = [self.programs / "postgres", "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", ""]
        super().__init__(serve, folder / "log", cwd=folder, **self.user)

    def url(self, database="postgres"):
        return f"postgresql://leanref@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            return connection.execute(statement)

    def start(self):
        def answers():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(psycopg.OperationalError):
                return self.execute("SELECT 1")

        super().start()
        eventually(answers, what="PostgreSQL")

    def crash(self):
        """Stops it with no checkpoint, so that it has to recover from its log."""
        self.kill(signal.SIGQUIT)

    def stop(self):
        self.crash()

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


@contextmanager
def running_postgres():
    leaves_the_quick_tier("PostgreSQL")
    # Not below pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="leanref-postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            yield server
        finally:
            server.stop()


class Cluster:
    """Redis, the API and workers as processes of their own, to be killed one by one."""

    def __init__(self, folder, database_url=None, **settings):
        leaves_the_quick_tier("service")
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._cleanup = ExitStack()
        self.redis_port, port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.settings = {
            "home": self.folder / "home",
            "database_url": database_url,
            "redis_url": f"redis://127.0.0.1:{self.redis_port}/0",
            "port": port,
            **settings,
        }

    def __enter__(self):
        with self._cleanup:
            server = find_or_install("redis-server", "redis-server", load_settings())
            command = [
                server,
                "--bind",
                "127.0.0.1",
                "--port",
                self.redis_port,
                "--save",
                "",
                "--dir",
                self.folder,
            ]
            self.redis = self._start("redis", command)
            self.api = self._start("api", [sys.executable, "-m", "leanref", "serve"])
            self.client = self._cleanup.enter_context(Client(self.url, self.settings.get("admin_token")))
            self.await_api()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def _start(self, name, command, **settings):
        given = {**self.settings, **settings}
        env = {f"LEANREF_{key.upper()}": str(value) for key, value in given.items() if value is not None}
        program = Program(command, self.folder / f"{name}.log", env={**os.environ, **env})
        self._cleanup.callback(program.stop)
        return program

    def await_api(self):
        def answers():
            assert self.api.process.poll() is None, self.api.log.read_text()
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/healthz")

        eventually(answers, what="the API")

    def workers(self):
        token = self.settings.get("admin_token", "none")
        return httpx.get(f"{self.url}/v1/workers", headers={"Authorization": f"Bearer {token}"}).json()

    def add_worker(self, **settings):
        """Returns once the worker has a sandbox, or knows that it has none."""
        before = {worker["id"] for worker in self.workers()}
        command = [sys.executable, "-m", "leanref", "worker"]
        worker = self._start(f"worker-{secrets.token_hex(2)}", command, **settings)

        def settled():
            assert worker.process.poll() is None, worker.log.read_text()
            new = (one for one in self.workers() if one["id"] not in before)
            return next((one["id"] for one in new if one["sandbox"] or one["problem"]), None)

        worker.id = eventually(settled, 600, "a worker")
        return worker

    def store(self):
        return Store(load_settings(home=self.settings["home"], database_url=self.settings["database_url"]))


def _owners(worker_pid):
    """The labels of a worker's containers: it holds a lock on a file of that name."""
    paths = [Path(file.path) for file in psutil.Process(worker_pid).open_files()]
    return [f"{OWNER_LABEL}={path.name}" for path in paths if path.parent.name == "owners"]


def kill_sandboxes(worker_pid):
    """Kills the sandboxes of this worker and of no other, and gives their number."""
    killed = 0
    for child in psutil.Process(worker_pid).children():
        with suppress(psutil.NoSuchProcess):
            if child.name() == "bwrap":
                child.kill()
                killed += 1
    for label in _owners(worker_pid):
        with closing(docker.from_env()) as engine:
            for container in engine.api.containers(filters={"label": label}):
                with suppress(docker.errors.APIError):
                    engine.api.kill(container["Id"])
                    killed += 1
    return killed


def kill_item_process(worker_pid):
    """Kills a process that one of this worker's sandboxes has just forked, if there is one."""
    with suppress(psutil.NoSuchProcess, docker.errors.NotFound):
        roots = [child for child in psutil.Process(worker_pid).children() if child.name() == "bwrap"]
        for label in _owners(worker_pid):
            with closing(docker.from_env()) as engine:
                found = engine.containers.list(filters={"label": label})
                roots += [psutil.Process(pid) for one in found if (pid := one.attrs["State"]["Pid"])]
        before = {process for root in roots for process in root.children(recursive=True)}
        for _ in range(20):
            for process in {one for root in roots for one in root.children(recursive=True)} - before:
                if process.status() != psutil.STATUS_ZOMBIE:
                    process.kill()
                    return True
    return False
