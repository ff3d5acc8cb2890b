"""Lean tasks for Harbor. Their agents share one image, which has no answer, and their verifiers another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import tomli_w
from pydantic import BaseModel

from leanref.export import harbor
from leanref.export.harbor_files import collect, lean_verifier
from leanref.files.hashing import json_line, pretty, sha256
from leanref.limits import MIB, Limits
from leanref.scoring.totals import module_source

FOLDER = "harbor-lean"
# What `leanref harbor-image` builds from. Harbor passes over it, since it has no task.toml.
RECIPE, PROJECT, COLLECTOR = "_image/image.json", "_image/project", "_image/collect.py"
SOLUTION = "Solution.lean"
# In the image, a command that succeeds wherever leanref can make its sandboxes.
READY = ("leanref", "check", "--no-cache", "/opt/Ready.lean")
# What bubblewrap needs to make namespaces. The agent's text runs inside those, with no capability.
PRIVILEGES = {
    "cap_add": ["SYS_ADMIN", "NET_ADMIN"],
    "security_opt": ["seccomp=unconfined", "apparmor=unconfined"],
}

_MAX_MIB = 4
_HOW = f"""\
Your answer is the file `/app/{SOLUTION}`, which starts as the task. Check it with `lake lean {SOLUTION}`.
Only that file is graded, up to {_MAX_MIB} MiB. It may not use `sorry` or `native_decide`. \
More axioms or imports fail it, unless the benchmark allows them.
"""
# The verifiers' image has each task's `tests` in a folder that is named by their hash, so a stale image
# gives no reward at all.
TESTS = "/opt/tasks"
TEST = f'#!/bin/sh\nexec python3 -I "{TESTS}/$TASK_TESTS/verifier.py"\n'.encode()
_OFFLINE = "services:\n  main:\n    network_mode: none\n    stop_grace_period: 1s\n"
_PRIVILEGED = "".join(f"    {name}: [{', '.join(values)}]\n" for name, values in PRIVILEGES.items())
_SOLVE = f"#!/bin/sh\ncat /solution/{SOLUTION} > /app/{SOLUTION}\n".encode()


class Recipe(BaseModel):
    base: str
    tag: str
    # The files that say which Lean and which dependencies, as an environment has them.
    pins: dict[str, str]

    @property
    def verifier_tag(self) -> str:
        return f"{self.tag}-verifier"


@dataclass(frozen=True)
class HarborLeanTask:
    name: str
    title: str
    question: str
    # What the agent finds in /app besides the image's project; its solution's first text at least.
    app: Mapping[str, bytes]
    # What `lean_verifier.py` grades with. Only the verifier holds it.
    tests: Mapping[str, bytes]
    # A right solution, if one is known.
    oracle: str | None
    metadata: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class LeanTasks:
    organisation: str
    tasks: Sequence[HarborLeanTask]
    pins: Mapping[str, str]
    # The project's files that every task's agent may see.
    project: Mapping[str, bytes] = field(default_factory=dict)
    notices: Mapping[str, bytes] = field(default_factory=dict)
    # What one check may use.
    memory_mb: int = Limits().memory_mb


def current_scripts() -> dict[str, bytes]:
    return {
        COLLECTOR: module_source(collect).encode(),
        harbor.VERIFIER: module_source(lean_verifier).encode(),
    }


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}lean\n{text.rstrip()}\n{fence}"


def digest(files: Mapping[str, bytes]) -> str:
    return sha256(json_line({name: sha256(data) for name, data in files.items()}))[:16]


def _folder_names(tasks: Sequence[HarborLeanTask]) -> list[str]:
    """Harbor names containers after them. A name that had to be changed gets a hash, to keep it apart."""
    slugs = ((task.name, harbor.slug(task.name)[:60].rstrip("-")) for task in tasks)
    return [name if name == slug else f"{slug}-{sha256(name)[:8]}" for name, slug in slugs]


def _config(task: HarborLeanTask, name: str, recipe: Recipe, tests: str, memory_mb: int) -> bytes:
    """`verifiers` refuses a container without `docker_image`, and a verifier or a hook that names a user."""
    # leanref's own watchdog has to meet its limit before the container does.
    container = {"network_mode": "public", "memory_mb": 2 * memory_mb + 2048}
    hook = f"python3 -I /opt/collect.py /app/{SOLUTION} {_MAX_MIB * MIB}"
    ready = {"command": " ".join(READY), "timeout_sec": 300}
    config = {
        "schema_version": "1.4",
        "artifacts": harbor.ARTIFACTS,
        "task": {"name": name, "version": "1", "description": task.title},
        "metadata": {**task.metadata, "task_id": task.name},
        "agent": {"timeout_sec": 3600},
        "environment": {"docker_image": recipe.tag, **container, "workdir": "/app"},
        "verifier": {
            "environment_mode": "separate",
            "timeout_sec": 7200,
            "env": {"TASK_TESTS": tests},
            "environment": {"docker_image": recipe.verifier_tag, **container, "healthcheck": ready},
            "collect": [{"command": hook, "timeout_sec": 60}],
        },
    }
    return tomli_w.dumps(config).encode()


def _tests(task: HarborLeanTask, verifier: bytes) -> dict[str, bytes]:
    compose = (_OFFLINE + _PRIVILEGED).encode()
    return {**task.tests, "test.sh": TEST, "verifier.py": verifier, "docker-compose.yaml": compose}


def _task_files(task: HarborLeanTask, tests: Mapping[str, bytes]) -> dict[str, bytes]:
    """With neither a Dockerfile nor a compose file in it, `environment` is copied to /app."""
    oracle = {"solve.sh": _SOLVE, SOLUTION: task.oracle.encode()} if task.oracle else {}
    folders = {"environment": task.app, "tests": tests, "solution": oracle}
    return {
        "instruction.md": f"# {task.title}\n\n{task.question.rstrip()}\n\n{_HOW}".encode(),
        **{f"{folder}/{name}": data for folder, files in folders.items() for name, data in files.items()},
    }


def lean_files(
    tasks: LeanTasks, base: str, tag: str | None, scripts: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """A folder for `harbor run --path`, by paths from the export. Without `tag`, a hash names the images."""
    scripts = scripts or current_scripts()
    tests = [_tests(task, scripts[harbor.VERIFIER]) for task in tasks.tasks]
    files = {f"{PROJECT}/{path}": data for path, data in tasks.project.items()}
    files[COLLECTOR] = scripts[COLLECTOR]
    content = json_line([base, tasks.pins, *map(digest, (files, *tests))])
    tag = tag or f"leanref-lean:{sha256(content)[:16]}"
    recipe = Recipe(base=harbor.image_name(base), tag=harbor.image_name(tag), pins=dict(tasks.pins))
    files |= {RECIPE: pretty(recipe.model_dump()), "no-network.yaml": _OFFLINE.encode()}
    folders, organisation = _folder_names(tasks.tasks), harbor.slug(tasks.organisation)
    for folder, task, own_tests in zip(folders, tasks.tasks, tests, strict=True):
        config = _config(task, f"{organisation}/{folder}", recipe, digest(own_tests), tasks.memory_mb)
        own = {**_task_files(task, own_tests), "task.toml": config}
        files |= {f"{folder}/{name}": data for name, data in own.items()}
    sealed = harbor.sealed({**tasks.notices, **files}, folders)
    return {f"{FOLDER}/{name}": data for name, data in sealed.items()}
