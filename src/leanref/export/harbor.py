"""Writes tasks with JSON answers in the format of Harbor, a harness that runs agents in containers.

The agent's image is built from `environment/` alone, and the answer is never put in that folder.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import tomli_w

from leanref.errors import InputError
from leanref.export.harbor_files import collect, verifier
from leanref.files.hashing import pretty
from leanref.files.sealing import seal
from leanref.scoring.totals import module_source

HARBOR_VERSION = "0.25.0"
ADAPTER_MANIFEST = "adapter-manifest.json"
# Any image with `python3`, `bash` and `useradd` will do.
DEFAULT_IMAGE = "python:3.12-slim"

COLLECTOR, VERIFIER, SCORER = "environment/collect.py", "tests/verifier.py", "tests/scorer.py"

ARTIFACTS = ("/handoff/answer.bin", "/handoff/collection.json")

_AGENT_IMAGE = """\
FROM {image}
RUN useradd --create-home bench \\
 && install -d -m 0700 /handoff \\
 && install -d -o bench /output \\
 && install -o bench -m 0644 /dev/null /output/answer.json
COPY collect.py /opt/collect.py
COPY app/ /app/
RUN chmod -R a+rX /app
WORKDIR /app
"""
_VERIFIER_IMAGE = """\
FROM {image}
COPY . /tests/
RUN chmod +x /tests/test.sh
"""
# Compose turns the network off, because Harbor's own `no-network` mode lets DNS and ICMP through.
_NO_NETWORK = b"services:\n  main:\n    network_mode: none\n"
_TEST = b"#!/bin/sh\nexec python3 -I /tests/verifier.py\n"
_SOLVE = b"#!/bin/sh\ncat /solution/answer.json > /output/answer.json\n"


@dataclass(frozen=True)
class HarborTask:
    # The task's folder.
    id: str
    description: str
    # The instruction has to tell the agent to write JSON to /output/answer.json.
    instruction: str
    # What the agent finds below /app; at least one file.
    app: Mapping[str, bytes]
    # What the scorer is given. Only the verifier holds it.
    reference: Any
    # The response that the oracle agent writes.
    oracle: Any
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Runtime:
    """What the tasks of one export run on."""

    image: str
    # Python source, by its path in a task.
    scripts: Mapping[str, bytes]


def current_scripts(scorer: ModuleType) -> dict[str, bytes]:
    """The source of the scripts that go into each task, by their paths in it.

    The module `scorer` may use only the standard library. It has to define
    `reward(reference, response) -> float`, where the response can be any JSON value.
    """
    modules = {COLLECTOR: collect, VERIFIER: verifier, SCORER: scorer}
    return {path: module_source(module).encode() for path, module in modules.items()}


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or "task"


def _config(task: HarborTask, organisation: str) -> bytes:
    hook = {"command": "python3 -I /opt/collect.py", "service": "main", "user": "root", "timeout_sec": 5}
    config = {
        "schema_version": "1.4",
        "artifacts": ARTIFACTS,
        "task": {
            "name": f"{slug(organisation)}/{slug(task.id)}",
            "version": "3",
            "description": task.description,
        },
        "metadata": {
            **task.metadata,
            "measured_model_result": False,
            "network_contract": "docker-compose.yaml gives both containers no network",
        },
        "agent": {"timeout_sec": 120, "user": "bench"},
        "environment": {"network_mode": "public", "cpus": 1, "memory_mb": 256, "build_timeout_sec": 180},
        "verifier": {
            "environment_mode": "separate",
            "user": "root",
            "timeout_sec": 30,
            "network_mode": "public",
            "collect": [hook],
        },
    }
    return tomli_w.dumps(config).encode()


def image_name(image: str) -> str:
    if not re.fullmatch(r"\w[\w./:@-]*", image, re.ASCII):
        raise InputError(f"{image!r} is not the name of an image, such as {DEFAULT_IMAGE}")
    return image


def _task_files(task: HarborTask, organisation: str, runtime: Runtime) -> dict[str, bytes]:
    image = image_name(runtime.image)
    files = {
        "instruction.md": task.instruction.encode(),
        "task.toml": _config(task, organisation),
        "environment/Dockerfile": _AGENT_IMAGE.format(image=image).encode(),
        "environment/docker-compose.yaml": _NO_NETWORK,
        **{f"environment/app/{name}": data for name, data in task.app.items()},
        "tests/Dockerfile": _VERIFIER_IMAGE.format(image=image).encode(),
        "tests/docker-compose.yaml": _NO_NETWORK,
        "tests/test.sh": _TEST,
        "tests/question.json": pretty(task.reference),
        "solution/solve.sh": _SOLVE,
        "solution/answer.json": pretty(task.oracle),
        **runtime.scripts,
    }
    return {f"{task.id}/{name}": data for name, data in files.items()}


def dataset_files(
    tasks: Iterable[HarborTask], organisation: str, runtime: Runtime, notices: Mapping[str, bytes]
) -> dict[str, bytes]:
    """A folder for `harbor run --path`: the tasks, any licence files, and their manifest."""
    files, ids = dict(notices), []
    for task in tasks:
        files |= _task_files(task, organisation, runtime)
        ids.append(task.id)
    return sealed(files, ids)


def sealed(files: Mapping[str, bytes], ids: list[str]) -> dict[str, bytes]:
    fields = {
        "schema_version": 1,
        "task_ids": ids,
        "harbor_version": HARBOR_VERSION,
        "scope": "Holds answers. Oracle and nop rewards test the integration, and measure no model.",
    }
    return seal(files, fields, ADAPTER_MANIFEST)


def is_within_agents_reach(path: str) -> bool:
    """Whether the agent can read a file of `dataset_files`."""
    return re.fullmatch(r"[^/]+/(instruction\.md|environment/.*)", path) is not None
