"""`prose-freeze`: seals a run's responses together with the rubric that will score them."""

import json
from typing import Literal, Self

from pydantic import Field, model_validator

from leanref.catalog.load import load_catalog
from leanref.errors import Problem
from leanref.files.fields import Problems
from leanref.files.hashing import pretty, sha256
from leanref.files.sealing import MANIFEST
from leanref.files.tree import Objects, Sha256, Tree
from leanref.jobs.kind import Request, Result
from leanref.jobs.single import SingleItemKind, tree_objects
from leanref.results.stored import PACKET
from leanref.tracks.prose.attachments import name_problems
from leanref.tracks.prose.freeze import TEMPLATE, freeze, future_problems
from leanref.tracks.prose.frozen import FrozenRun
from leanref.tracks.run import SUBMISSIONS


class ProseFreezeRequest(Request):
    """Freezes a run of prose answers: seals its responses with the rubric, ready for graders to score.

    Once frozen, the run's `run_id` can never name other content.
    """

    kind: Literal["prose-freeze"] = Field("prose-freeze", description="Always `prose-freeze`.")
    catalog: Sha256 = Field(description="The hash of the uploaded catalog whose questions the run answers.")
    run_metadata: Sha256 = Field(
        description="The hash of the uploaded file that says how the run was produced."
    )
    submissions: Sha256 = Field(description="The hash of the uploaded file of the run's responses.")
    plan: Sha256 | None = Field(
        None,
        description="The hash of an uploaded plan that was made before the run, which needs `plan_sha256`"
        " too.",
    )
    plan_sha256: Sha256 | None = Field(
        None, description="The hash that was noted when the plan was made, to show that it has not changed."
    )
    attachments: dict[str, Sha256] = Field(
        default_factory=dict,
        description="The hashes of more files to seal with the run, by the name that each takes below "
        "`attachments/`.",
    )
    allow_empty: bool = Field(False, description="Freeze the run even if it has no answer at all.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.plan is None) != (self.plan_sha256 is None):
            raise ValueError("plan and plan_sha256 go together")
        if problems := name_problems(self.attachments):
            raise ValueError("; ".join(problems))
        return self


class ProseFreeze(SingleItemKind[ProseFreezeRequest]):
    name = "prose-freeze"
    request = ProseFreezeRequest
    forms = (TEMPLATE,)

    def build(self, request: ProseFreezeRequest, objects: Objects) -> Result:
        files = freeze(
            load_catalog(Tree.load(request.catalog, objects)),
            objects.get(request.run_metadata),
            objects.get(request.submissions),
            (objects.get(request.plan), request.plan_sha256)
            if request.plan and request.plan_sha256
            else None,
            Tree(request.attachments, objects),
        )
        run = FrozenRun.of(json.loads(files[PACKET]), files)
        summary = {
            **{key: run.metadata[key] for key in ("run_id", "model", "track", "retrieval_profile")},
            "selected_cores": len(run.cores),
            "missing_or_empty_count": len(run.cores) - len(run.answered),
            "attachments": len(request.attachments),
        }
        return Result(files, MANIFEST, summary)

    def inputs(self, request: ProseFreezeRequest, objects: Objects) -> set[str | None]:
        files = (request.run_metadata, request.submissions, request.plan, *request.attachments.values())
        return {*tree_objects(request.catalog, objects), *files}

    def admit(self, request: ProseFreezeRequest, result: Result, objects: Objects) -> None:
        problems = Problems(future_problems(objects.get(request.run_metadata)))
        if (
            result.summary["missing_or_empty_count"] == result.summary["selected_cores"]
            and not request.allow_empty
        ):
            cause = "holds no answer, and a frozen run keeps its run_id for good"
            cure = "if that is meant, give --allow-empty, or allow_empty in the job's body"
            problems.append(Problem(f"{cause}; {cure}", SUBMISSIONS, 1))
        problems.refuse()

    def claim(self, request: ProseFreezeRequest, result: Result) -> tuple[str, str]:
        content = sha256(pretty({name: sha256(data) for name, data in result.files.items()}))
        return f"frozen run_id {result.summary['run_id']!r}", content


KIND = ProseFreeze()
