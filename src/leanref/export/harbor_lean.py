"""Writes Lean tasks in Harbor's format.

All the agents share one image, which holds no answer, and all the verifiers share another.
"""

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
# The files from which `leanref harbor-image` builds. Harbor skips their folder, since it has no task.toml.
RECIPE, PROJECT, COLLECTOR = "_image/image.json", "_image/project", "_image/collect.py"
SOLUTION = "Solution.lean"
# A command in the image that succeeds only if leanref can make its sandboxes there.
READY = ("leanref", "check", "--no-cache", "/opt/Ready.lean")
# The privileges that bubblewrap needs to make namespaces. The agent's text runs inside those, with none.
PRIVILEGES = {
    "cap_add": ["SYS_ADMIN", "NET_ADMIN"],
    "security_opt": ["seccomp=unconfined", "apparmor=unconfined"],
}

_MAX_MIB = 4
_HOW_TO_ANSWER = f"""\
Your answer is the file `/app/{SOLUTION}`, which starts as the task. Check it with `lake lean {SOLUTION}`.
Only that file is graded, up to {_MAX_MIB} MiB. It may not use `sorry` or `native_decide`. \
More axioms or imports fail it, unless the benchmark allows them.
"""
# The verifiers' image keeps each task's `tests` in a folder named by their hash. A stale image lacks that
# folder, so it gives no reward at all instead of a wrong one.
TESTS = "/opt/tasks"
TEST = f'#!/bin/sh\nexec python3 -I "{TESTS}/$TASK_TESTS/verifier.py"\n'.encode()
_OFFLINE = "services:\n  main:\n    network_mode: none\n    stop_grace_period: 1s\n"
_PRIVILEGED = "".join(f"    {name}: [{', '.join(values)}]\n" for name, values in PRIVILEGES.items())
_SOLVE = f"#!/bin/sh\ncat /solution/{SOLUTION} > /app/{SOLUTION}\n".encode()


class Recipe(BaseModel):
    base: str
    tag: str
    # The files that pin the version of Lean and of the dependencies, as an environment stores them.
    pins: dict[str, str]

    @property
    def verifier_tag(self) -> str:
        return f"{self.tag}-verifier"


@dataclass(frozen=True)
class HarborLeanTask:
    name: str
    title: str
    question: str
    # The files that the agent finds in /app besides the image's project, including the solution to start
    # from.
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
    # The memory that one check may use.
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
    """A folder name for each task, plain enough for Harbor to name a container after it.

    A name that had to be changed gets a hash as a suffix, so that two tasks never share a folder.
    """
    slugs = ((task.name, harbor.slug(task.name)[:60].rstrip("-")) for task in tasks)
    return [name if name == slug else f"{slug}-{sha256(name)[:8]}" for name, slug in slugs]


def _config(task: HarborLeanTask, name: str, recipe: Recipe, tests: str, memory_mb: int) -> bytes:
    """A task's `task.toml`.

    It also suits the `verifiers` harness, which refuses a container without `docker_image`, and a verifier or
    a hook that names a user.
    """
    # The container gets spare memory, so that leanref's own limit is hit before the container's.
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
    """A task's files. Harbor copies `environment` to /app, since it has no Dockerfile or compose file."""
    oracle = {"solve.sh": _SOLVE, SOLUTION: task.oracle.encode()} if task.oracle else {}
    folders = {"environment": task.app, "tests": tests, "solution": oracle}
    return {
        "instruction.md": f"# {task.title}\n\n{task.question.rstrip()}\n\n{_HOW_TO_ANSWER}".encode(),
        **{f"{folder}/{name}": data for folder, files in folders.items() for name, data in files.items()},
    }


def lean_files(
    tasks: LeanTasks, base: str, tag: str | None, scripts: Mapping[str, bytes] | None = None
) -> dict[str, bytes]:
    """The files of a folder for `harbor run --path`, by their paths in the export.

    Without `tag`, the images are named by a hash of their content.
    """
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
