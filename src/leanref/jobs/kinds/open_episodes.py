"""`open-episodes`: freezes a selection of tasks and a budget. The job's id then names the run of episodes."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from leanref.catalog.load import load_catalog
from leanref.catalog.wording import phrase
from leanref.errors import InputError, TooLarge
from leanref.files.hashing import json_line, lean_text, sha256
from leanref.files.tree import Objects, Sha256, Tree
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Result
from leanref.jobs.kinds.episode_step import TaskToGrade
from leanref.jobs.kinds.grade_dataset import NamedRun
from leanref.jobs.kinds.grade_lean import KIND as GRADE_LEAN
from leanref.jobs.kinds.grade_lean import GradeItem, GradeLean, Pair, TrueAnswer
from leanref.jobs.lean_kind import KernelsField, LeanRequest
from leanref.lean.policy import Policy
from leanref.lean.project.named import Environments
from leanref.results.episodes import FROZEN, Frozen, FrozenTask
from leanref.tracks.dataset.targets import Target
from leanref.tracks.episodes.verify import core_sha256, task_sha256
from leanref.tracks.lean.inputs import TaskHashes
from leanref.wire import Budget

MAX_EPISODES = 10_000


class EpisodeTarget(BaseModel):
    """One task for an agent, sent in the request itself."""

    model_config = ConfigDict(extra="forbid")

    id: str = Field(
        min_length=1, max_length=300, description="The name by which the agent asks for the task."
    )
    target: str = Field(description="The task's Lean file, with `sorry` in its holes.")
    answer: TrueAnswer = None


class OpenEpisodes(NamedRun, LeanRequest):
    """Opens a run of episodes for an agent, by freezing its tasks, its budget and its policy.

    Give a `catalog`, perhaps with `only`, or else `tasks`. The job's id becomes the run's id.

    With a `catalog` it needs the scope `upload`, since the run shows the catalog's tasks.
    """

    kind: Literal["open-episodes"] = Field("open-episodes", description="Always `open-episodes`.")
    catalog: Sha256 | None = Field(
        None, description="The hash of the uploaded catalog whose Lean tasks the agent is given."
    )
    only: list[str] | None = Field(
        None,
        min_length=1,
        description="The ids of the catalog's cores to include; by default all admitted ones that have Lean.",
    )
    tasks: list[EpisodeTarget] | None = Field(
        None, description="For a run with no catalog: tasks with an `id`, a `target` and perhaps an `answer`."
    )
    budget: Budget = Field(Budget(), description="What the agent may use in one episode before it submits.")
    episodes: int = Field(1, ge=1, description="How many episodes each task gets, which is the k of pass@k.")
    policy: Policy = Field(
        default_factory=Policy,
        description="What a proof may import and rest on, and what counts as an answer.",
    )
    kernels: KernelsField = ()

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.catalog is None) == (self.tasks is None) or (self.only and not self.catalog):
            raise ValueError("give `tasks`, or else a `catalog` and perhaps `only`")
        return self


def _without_answers(request: OpenEpisodes, objects: Objects) -> GradeLean:
    """A `grade-lean` request for these tasks with no answers. Its items lack only an agent's text."""
    shared = {name: getattr(request, name) for name in (*LeanRequest.model_fields, "policy", "kernels")}
    if request.tasks is not None:
        pairs = (Target(task.target, task.answer).pair(task.id, "") for task in request.tasks)
        return GradeLean(pairs=list(map(Pair.model_validate, pairs)), **shared)
    metadata: dict[str, Any] = {
        **dict.fromkeys(("run_id", "model", "model_version"), "episodes"),
        "created_at": datetime.fromtimestamp(0, UTC).isoformat(),
        "track": "lean",
        "attempt_policy": "first-attempt",
        "prompt_profile": "catalog-question",
        "retrieval_profile": "open-library",
        "decoding": {},
        "tools": [],
        "seed": None,
        "task_ids": request.only,
    }
    run = {"submissions": objects.put(b""), "run_metadata": objects.put(json_line(metadata))}
    return GradeLean(catalog=request.catalog, **run, **shared)


class OpenEpisodesKind(Kind[OpenEpisodes]):
    name = "open-episodes"
    request = OpenEpisodes

    def scope(self, request: OpenEpisodes) -> Literal["submit", "upload"]:
        # Episodes show a catalog's tasks, which may be held out.
        return "upload" if request.catalog else "submit"

    def plan(self, request: OpenEpisodes, objects: Objects, environments: Environments) -> Plan:
        unanswered, nonce = _without_answers(request, objects), secrets.token_hex(16)
        try:
            plan = GRADE_LEAN.plan(unanswered, objects, environments)
        except InputError as error:
            # We made up the run metadata, so errors must not name it. Its `task_ids` are the user's `only`.
            raise type(error)(
                "\n".join(
                    one.message.removesuffix(" in task_ids") if one.file == "run_metadata" else str(one)
                    for one in error.problems
                )
            ) from None
        if (count := len(plan.items) * request.episodes) > MAX_EPISODES:
            raise TooLarge(f"{count:,} episodes are more than the limit of {MAX_EPISODES:,} for a run")
        # All steps get the same `job` id, so that they elaborate each target only once between them.
        items = {item.id: {**item.data, "job": nonce} for item in plan.items}
        shared: dict[str, Any] = {"environment": plan.environment, "toolchain": plan.toolchain}
        # A catalog adds to the request's policy.
        rules = GradeItem.model_validate(plan.items[0].data)
        shared["policy"] = request.policy.added_to(rules.allowed, rules.permitted).recorded()
        shared["policy"] |= {"kernels": rules.kernels} if rules.kernels else {}
        about = None
        if request.catalog:
            catalog = load_catalog(Tree.load(request.catalog, objects))
            about = {"name": catalog.name, "version": catalog.version, "split": catalog.split}
            shared |= {"slot": phrase(catalog.wording, "lean.slot"), "catalog": about}
            cores, hashes = (core for core in catalog.cores.values() if core.id in items), TaskHashes(catalog)
            stated = [(core.id, core.row["lean_task"], core_sha256(hashes, core.id)) for core in cores]
        else:
            texts = ((task.id, lean_text(task.target)) for task in request.tasks or ())
            stated = [(name, text, task_sha256(text, items[name].get("answer"))) for name, text in texts]
        tasks = [
            FrozenTask(
                id=name,
                sha256=digest,
                statement_sha256=sha256(statement),
                grading_sha256=objects.put(
                    TaskToGrade(statement=statement, item=items[name], **shared).as_bytes()
                ),
            )
            for name, statement, digest in stated
        ]
        frozen = Frozen(
            schema_version=1,
            kind="frozen-episodes",
            nonce=nonce,
            names=request.names,
            catalog=about,
            budget=Budget(**request.budget.model_dump()),
            episodes=request.episodes,
            tasks=tasks,
        )
        stored = objects.put(frozen.as_bytes())
        inputs = plan.inputs | {stored, *(task.grading_sha256 for task in tasks)}
        return Plan([Item("run", {"frozen": stored})], inputs)

    def run(self, item: Item, context: Context) -> Outcome:
        return Outcome(item.id, data=item.data)

    def assemble(self, request: OpenEpisodes, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        frozen = Frozen.model_validate_json(data := objects.get(outcomes[0].data["frozen"]))
        summary = {**frozen.names, "tasks": len(frozen.tasks), "episodes_per_task": frozen.episodes}
        return Result({FROZEN: data}, FROZEN, summary | frozen.budget.model_dump(exclude_none=True))


KIND = OpenEpisodesKind()
