"""Input far past each stated limit is refused by a process that has too little memory to hold it."""

import json
import resource
import shutil
import subprocess
import sys
from functools import partial

import httpx
import psutil
import pytest

from leanref.files.hashing import pretty
from leanref.limits import MIB
from services import Cluster
from support import SAMPLE, write_files
from tracks_support import GRAPH_RUN

CAP = (resource.RLIMIT_DATA, (768 * MIB, 768 * MIB))
MANY = 60 * MIB // 3


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def array_of(count):
    return b"[" + b"{}," * (count - 1) + b"{}]"


def huge_lean_file(folder):
    sparse(folder / "A.lean", 2**36)
    return ["check", "A.lean"]


def huge_lean_folder(folder):
    for number in range(1000):
        sparse(folder / f"A{number}.lean", 4 * MIB)
    return ["check", "."]


def huge_catalog(folder):
    shutil.copytree(SAMPLE, folder / "catalog")
    for number in range(100):
        sparse(folder / f"catalog/{number}.bin", 60 * MIB)
    return ["check", "catalog"]


def catalog_of_many_files(folder):
    shutil.copytree(SAMPLE, folder / "catalog")
    for number in range(50_001):
        (folder / f"catalog/{number}").touch()
    return ["check", "catalog"]


def catalog_of_many_cores(folder):
    write_files(folder, {"cores.json": b'{"cores": %b}' % array_of(1_000_000)})
    return ["check", "."]


def answers(content, folder):
    write_files(folder, {"run.json": pretty(GRAPH_RUN), "answers.jsonl": content() if content else b""})
    if not content:
        sparse(folder / "answers.jsonl", 2**36)
    return [
        "grade-graph",
        "--catalog",
        SAMPLE,
        "--run-metadata",
        "run.json",
        "--submissions",
        "answers.jsonl",
    ]


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (huge_lean_file, "A.lean: is larger than the limit of 4 MiB"),
        (huge_lean_folder, "is larger than the limit of 512 MiB"),
        (huge_catalog, "catalog: is larger than the limit of 512 MiB"),
        (catalog_of_many_files, "catalog: has more than the limit of 50,000 files"),
        (catalog_of_many_cores, "cores.json: has 1,000,000 cores, more than the limit of 100,000"),
        (partial(answers, None), "answers.jsonl: is larger than the limit of 64 MiB"),
        (
            partial(answers, lambda: b"{}\n" * MANY),
            "answers.jsonl:100001: has more than the limit of 100,000",
        ),
        (partial(answers, lambda: array_of(200_000)), "answers.jsonl:1: has more than the limit of 100,000"),
        (partial(answers, lambda: array_of(MANY)), "answers.jsonl:1: has more than the limit of 4,000,000"),
        (partial(answers, lambda: b"[" * 3 * MANY), "answers.jsonl:1: JSON is nested deeper than 64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_command(tmp_path, prepare, cause):
    command = [sys.executable, "-m", "leanref", *prepare(tmp_path)]
    capped = partial(resource.setrlimit, *CAP)
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=capped, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr[-2000:]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        psutil.Process(cluster.api.process.pid).rlimit(*CAP)
        with httpx.Client(base_url=cluster.url, timeout=300) as client:
            yield client


def one_large_file():
    return json.dumps({"kind": "check-lean", "files": [{"id": "a", "source": " " * 60 * MIB}]}).encode()


def manifest_of_many_files():
    return pretty({"files": {str(number): "0" * 64 for number in range(200_000)}})


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("/v1/objects", lambda: (bytes(MIB) for _ in range(1024)), "limit of 64 MiB"),
        ("/v1/jobs", one_large_file, "limit of 4 MiB"),
        ("/v1/jobs", lambda: b"[" * 3 * MANY, "deeper than 64"),
        ("/v1/jobs", lambda: b'{"kind": "check-lean", "files": %b}' % array_of(MANY), "limit of 4,000,000"),
        ("/v1/jobs", lambda: b'{"kind": "check-lean", "files": %b}' % array_of(10**6), "limit of 100,000"),
        ("/v1/batches", lambda: b'{"jobs": %b}' % array_of(10**6), "limit of 100,000"),
        ("/api/check", lambda: b'{"snippets": %b}' % array_of(10**6), "limit of 100,000"),
        ("/v1/catalogs", manifest_of_many_files, "limit of 50,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_api(api, route, body, cause):
    reply = api.post(route, content=body())
    assert (reply.status_code, cause in reply.text) == (413, True), reply.text[:2000]
    assert api.get("/v1/counts").json()["queued"] == 0
