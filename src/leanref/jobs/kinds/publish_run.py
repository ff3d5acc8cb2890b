"""`publish-run`: a finished evaluation joins its dataset's leaderboard. Its sender vouches for it."""

import json
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import Field

from leanref.errors import InputError
from leanref.files.sealing import MANIFEST, seal_problems
from leanref.files.tree import Objects, Sha256
from leanref.jobs.kind import Result
from leanref.jobs.kinds.grade_dataset import NamedRun
from leanref.jobs.single import SingleItemKind
from leanref.results.folder import read_folder
from leanref.results.stored import EVALUATION
from leanref.results.subject import Subject
from leanref.tracks.dataset.job_score import summary_of
from leanref.tracks.dataset.verify import check_evaluation

FileName = Literal[
    "evaluation.json",
    "problems.jsonl",
    "samples.jsonl",
    "samples.csv",
    "samples.parquet",
    "unconfirmed-answers.csv",
    "report.html",
    "manifest.json",
    "signature.json",
]


class PublishRun(NamedRun):
    """The files that `leanref eval --output` wrote. The first two are enough."""

    kind: Literal["publish-run"] = "publish-run"
    files: dict[FileName, Sha256]
    batch: str | None = Field(
        None, pattern="^[0-9A-Za-z]{1,64}$", description="The batch that graded it, if any."
    )


def _verify(files: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory(prefix="leanref-") as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        subject = Subject(read_folder(Path(folder)))
        with subject.reading():
            check_evaluation(subject)
    if problems := (seal_problems(files) if MANIFEST in files else []) or subject.problems:
        raise InputError(problems)


class PublishRunKind(SingleItemKind[PublishRun]):
    name = "publish-run"
    request = PublishRun
    is_signed = False

    def build(self, request: PublishRun, objects: Objects) -> Result:
        files: dict[str, bytes] = {name: objects.get(digest) for name, digest in request.files.items()}
        if EVALUATION not in files:
            raise InputError(
                f"only the folder of `leanref eval` can be published, and this has no {EVALUATION}"
            )
        _verify(files)
        graded = f"in batch {request.batch}, as its sender says" if request.batch else "elsewhere"
        summary = summary_of(json.loads(files[EVALUATION]))
        return Result(files, EVALUATION, {**request.names, **summary, "graded": graded})

    def inputs(self, request: PublishRun, objects: Objects) -> set[str | None]:
        return set(request.files.values())


KIND = PublishRunKind()
