"""`publish-run`: puts a finished evaluation, or a run of episodes, on a leaderboard."""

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
from leanref.results.episodes import REPORT, EpisodeReport
from leanref.results.folder import read_folder
from leanref.results.stored import EVALUATION
from leanref.results.subject import ResultToVerify
from leanref.tracks.dataset.job_score import summary_of
from leanref.tracks.dataset.verify import check_evaluation
from leanref.tracks.episodes import report as episodes
from leanref.tracks.episodes.verify import check_episodes

FileName = Literal[
    "evaluation.json",
    "problems.jsonl",
    "samples.jsonl",
    "samples.csv",
    "samples.parquet",
    "unconfirmed-answers.csv",
    "report.html",
    "episodes.json",
    "frozen.json",
    "tasks.jsonl",
    "steps.jsonl",
    "manifest.json",
    "signature.json",
]


class PublishRun(NamedRun):
    """Puts the folder that `leanref eval` or `leanref mcp` wrote on the service's leaderboard.

    The files are checked against each other, but no proof is graded again: the sender vouches for the
    verdicts.
    """

    kind: Literal["publish-run"] = Field("publish-run", description="Always `publish-run`.")
    files: dict[FileName, Sha256] = Field(
        description="The hash of each uploaded file of the folder, by name; an evaluation needs only "
        "evaluation.json and problems.jsonl."
    )
    batch: str | None = Field(
        None,
        pattern="^[0-9A-Za-z]{1,64}$",
        description="The id of the batch that graded the run on this service, if one did.",
    )


def _verify(files: dict[str, bytes]) -> None:
    with tempfile.TemporaryDirectory(prefix="leanref-") as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        subject = ResultToVerify(read_folder(Path(folder)))
        with subject.reading():
            check_evaluation(subject)
            check_episodes(subject)
    if problems := (seal_problems(files) if MANIFEST in files else []) or subject.problems:
        raise InputError(problems)


class PublishRunKind(SingleItemKind[PublishRun]):
    name = "publish-run"
    request = PublishRun
    is_signed = False

    def build(self, request: PublishRun, objects: Objects) -> Result:
        files: dict[str, bytes] = {name: objects.get(digest) for name, digest in request.files.items()}
        if (EVALUATION in files) == (REPORT in files):
            raise InputError(f"a folder that is published has either {EVALUATION} or {REPORT}")
        _verify(files)
        graded = f"in batch {request.batch}, as its sender says" if request.batch else "elsewhere"
        if REPORT in files:
            main, summary = REPORT, episodes.summary_of(EpisodeReport.model_validate_json(files[REPORT]))
        else:
            main, summary = EVALUATION, summary_of(json.loads(files[EVALUATION]))
        return Result(files, main, {**summary, **request.names, "graded": graded})

    def inputs(self, request: PublishRun, objects: Objects) -> set[str | None]:
        return set(request.files.values())


KIND = PublishRunKind()
