"""The parts of an export's Harbor tasks that do not follow from its rows: their image and their scripts."""

import re
from types import ModuleType

from leanref.export.harbor import COLLECTOR, SCORER, VERIFIER, current_scripts
from leanref.files.hashing import sha256
from leanref.results.subject import Subject
from leanref.tracks.graph import rules
from leanref.tracks.judgment import scorer

# The SHA-256 of every version of a script that leanref has exported. Add to these, and never remove one.
_COLLECTORS = {"14b92b37681f8d1849c6e94154539f3a81d51b21066017e9c7fa5dd5f7d20f34"}
_VERIFIERS = {"be153b116febf89779b481075c779514166e160385a7efdaacdf336745681f15"}
_SCORERS = {
    rules: {"ad52b0b8c8e3f336178f0ac1dca59c5458b982e9d1fb3ab8d1a241bf232e9574"},
    scorer: {"b65424a9a2695031f9c5ab5f35f64401025088a84480e541317b2bbbdc3b3b61"},
}


def released_hashes(scorer_module: ModuleType) -> dict[str, set[str]]:
    return {COLLECTOR: _COLLECTORS, VERIFIER: _VERIFIERS, SCORER: _SCORERS[scorer_module]}


def _copies(subject: Subject, path: str) -> list[bytes]:
    """The file at this path in each task."""
    in_a_task = re.compile(f"harbor/[^/]+/{re.escape(path)}")
    return [data for name, data in subject.files.items() if in_a_task.fullmatch(name)]


def harbor_image(subject: Subject) -> str | None:
    """The base image of an export's Harbor tasks, if it has any."""
    dockerfiles = _copies(subject, "tests/Dockerfile")
    if not dockerfiles:
        return None
    image = dockerfiles[0].decode(errors="replace").partition("\n")[0].removeprefix("FROM ")
    subject.gaps.append(f"the Harbor tasks' base image, {image}")
    return image


def harbor_scripts(subject: Subject, scorer_module: ModuleType) -> dict[str, bytes]:
    """The scripts to build an export again with: its own where a release wrote them, and otherwise today's.

    An edited script is therefore never built, and shows as a changed file.
    """
    scripts = current_scripts(scorer_module)
    for path, hashes in released_hashes(scorer_module).items():
        released = (data for data in _copies(subject, path) if sha256(data) in hashes)
        scripts[path] = next(released, scripts[path])
    return scripts
