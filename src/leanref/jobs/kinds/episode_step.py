"""`episode-step`: one text of an agent's, graded against a frozen task. Only an episode can queue one."""

from collections.abc import Mapping, Sequence
from typing import Literal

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

# The fields of an item that only a submission is graded with. Outside kernels can only take a pass away.
_FOR_SUBMISSIONS = ("answer", "rulings", "kernels")


class TaskToGrade(StoredModel):
    """All that it takes to grade a text on one task. It can hold a reference or a true answer."""

    statement: str
    # A `grade-lean` item with no solution.
    item: Json
    environment: str | None
    toolchain: str | None
    policy: Json
    # Of a catalog's task: how it ends, and what it belongs to.
    slot: str | None = None
    catalog: Json | None = None


class EpisodeStep(Request):
    kind: Literal["episode-step"] = "episode-step"
    task: str
    grading: Sha256
    action: Action
    source: str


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
        """So that its result is only for those who may see references."""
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
