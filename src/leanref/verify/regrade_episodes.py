"""Implements `verify --regrade` for a run of episodes, by grading each submission again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.tree import MemoryObjects
from leanref.jobs.kind import Context, Outcome
from leanref.jobs.kinds import episode_step, open_episodes
from leanref.jobs.runner import run_to_the_end
from leanref.jobs.view import item_view
from leanref.lean.checker import Checker
from leanref.lean.programs import driver_sha256
from leanref.lean.project.named import Environments
from leanref.results.episodes import FROZEN, REPORT, STEPS, EpisodeReport, Frozen
from leanref.results.subject import ResultToVerify
from leanref.store import Store
from leanref.tracks.episodes.verify import steps_in, task_texts
from leanref.verify.regrade import Regraded, changes_between, differences_of, record_findings
from leanref.workflows.running import Runner


def _frozen_again(
    subject: ResultToVerify, fields: Mapping[str, Any], objects: MemoryObjects, runner: Runner
) -> Frozen:
    texts = task_texts(subject)
    tasks: dict[str, Any] = (
        {"only": [text.id for text in texts]}
        if "catalog" in fields
        else {"tasks": [{"id": text.id, "target": text.statement, "answer": text.answer} for text in texts]}
    )
    request = open_episodes.OpenEpisodes(**fields, **tasks)
    [item] = open_episodes.KIND.plan(request, objects, Environments.on_this_machine(runner.settings)).items
    again, recorded = Frozen.model_validate_json(objects.get(item.data["frozen"])), subject.fields(FROZEN)
    if [task.sha256 for task in again.tasks] != [task["sha256"] for task in recorded["tasks"]]:
        raise InputError(
            Problem("gets its tasks' true answers only when the run is closed; close it first", FROZEN)
        )
    return again


def regrade_episodes(
    subject: ResultToVerify, fields: Mapping[str, Any], objects: MemoryObjects, runner: Runner
) -> Regraded:
    """Grades each submission again. `fields` are those of an `open-episodes` job, without its tasks."""
    gradings = {
        task.id: task.grading_sha256 for task in _frozen_again(subject, fields, objects, runner).tasks
    }
    submitted = (step for step in steps_in(subject.files[STEPS]) if step.action == "submit" and step.verdict)
    steps, items = {f"{step.task}#{step.episode}": step for step in submitted}, []
    environments = Environments.on_this_machine(runner.settings)
    for name, step in steps.items():
        request = episode_step.EpisodeStep(
            task=step.task, grading=gradings[step.task], action="submit", source=step.source
        )
        [item] = episode_step.KIND.plan(request, objects, environments).items
        items.append(replace(item, id=name))
    outcomes: list[Outcome] = []
    with (
        Store(runner.settings) as store,
        Checker(runner.settings) as checker,
        runner.progress("regrading") as bar,
    ):

        def note(outcome: Outcome) -> None:
            outcomes.append(outcome)
            bar.update(len(outcomes), len(items))

        run_to_the_end(
            episode_step.KIND, items, Context(objects, checker), store.cache, note, use_cache=False
        )
    report, now = (
        subject.document(REPORT).parse(EpisodeReport),
        sorted(map(item_view, outcomes), key=lambda one: one["id"]),
    )
    dependencies = next(filter(None, (item.get("dependencies_sha256") for item in now)), None)
    changes = changes_between(
        {
            "driver": report.driver_sha256,
            "set of dependencies": report.environment.get("dependencies_sha256"),
        },
        {"driver": [driver_sha256()], "set of dependencies": dependencies},
    )
    found = [
        difference
        for item in now
        for difference in differences_of(
            item["id"], steps[item["id"]].model_dump(include={"verdict", "reason"}), item, not changes
        )
    ]
    if not found:
        subject.covers_all_but(STEPS, ["the checks' verdicts", "[].messages", "[].seconds"])
    return record_findings(subject, Regraded(len(now), changes, found))
