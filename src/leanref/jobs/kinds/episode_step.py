"""`episode-step`: grades one text from an agent against a frozen task. Users cannot submit this kind."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from leanref.files.hashing import lean_text
from leanref.files.tree import Objects, Sha256
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Request, Result
from leanref.jobs.kinds.grade_lean import KIND as GRADE_LEAN
from leanref.jobs.lean_items import text_sha256
from leanref.jobs.lean_result import lean_result
from leanref.lean.project.named import Environments
from leanref.results.stored import Json, StoredModel
from leanref.syntax.responses import readings
from leanref.syntax.scratch import in_context
from leanref.wire import Action

# The item's fields that a submission is graded with, but a check is not. A check may skip the outside
# kernels, since they can only take a pass away.
_FOR_SUBMISSIONS = ("answer", "rulings", "kernels")


class TaskToGrade(StoredModel):
    """All that is needed to grade a text on one task. It may hold a reference proof or a true answer."""

    statement: str
    # A `grade-lean` item with no solution.
    item: Json
    environment: str | None
    toolchain: str | None
    policy: Json
    # For a catalog's task only: the text with which the task ends, and the catalog's name, version and split.
    slot: str | None = None
    catalog: Json | None = None


class EpisodeStep(Request):
    """Grades one step of an agent's episode. Only a run of episodes queues such a job."""

    kind: Literal["episode-step"] = Field("episode-step", description="Always `episode-step`.")
    task: str = Field(description="The id of the task.")
    grading: Sha256 = Field(description="The hash of the stored record of how the task is graded.")
    action: Action = Field(
        description="Whether the text is a proof to check, scratch text, or the final submission."
    )
    source: str = Field(description="The Lean text that the agent sent.")


def _texts(request: EpisodeStep, grading: TaskToGrade) -> list[str]:
    """The Lean files that the source can mean."""
    if request.action == "scratch":
        return [in_context(grading.statement, lean_text(request.source))]
    return readings(grading.statement, lean_text(request.source), grading.slot)


class EpisodeStepKind(Kind[EpisodeStep]):
    name = "episode-step"
    request = EpisodeStep
    uses_lean = True
    keep = False

    def scope(self, request: EpisodeStep) -> Literal["upload"]:
        """The scope is `upload`, so that only tokens that may see references can read the whole result."""
        return "upload"

    def plan(self, request: EpisodeStep, objects: Objects, environments: Environments) -> Plan:
        grading = TaskToGrade.model_validate_json(objects.get(request.grading))
        # A check is never given the true answer, so nothing that it says can depend on that.
        withheld = () if request.action == "submit" else _FOR_SUBMISSIONS
        data = {name: value for name, value in grading.item.items() if name not in withheld}
        item = Item(request.task, data | {"solutions": _texts(request, grading)})
        return Plan([item], frozenset([request.grading]), grading.environment, grading.toolchain)

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        return GRADE_LEAN.fingerprint(item, context)

    def run(self, item: Item, context: Context) -> Outcome:
        return GRADE_LEAN.run(item, context)

    def assemble(self, request: EpisodeStep, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        grading = TaskToGrade.model_validate_json(objects.get(request.grading))
        graded = _texts(request, grading)[outcomes[0].data.get("execution", {}).get("reading", 0) :]
        head = {"kind": self.name, "policy": grading.policy, "summary": {"action": request.action}}
        return lean_result(
            head | ({"catalog": grading.catalog} if grading.catalog else {}),
            outcomes,
            lambda _: {"input_sha256": text_sha256(lean_text(request.source))},
            lambda name, found: found.model_copy(update={"file": found.file or name}),
            lambda name: objects.put(graded[0].encode()) if graded and name == request.task else None,
        )


KIND = EpisodeStepKind()
