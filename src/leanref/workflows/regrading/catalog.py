"""Regrades a run of Lean answers on another version of its catalog."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from leanref.catalog.admission import admitted_ids, awaiting_review
from leanref.catalog.load import load_catalog
from leanref.catalog.model import Catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.common import some_of
from leanref.errors import InputError, Problem
from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.sealing import seal
from leanref.files.tree import MemoryObjects
from leanref.files.writing import write_folder
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.jobs.references import select_cores
from leanref.jobs.view import view
from leanref.lean.policy import Policy
from leanref.results.lean import LeanResult, ResultItem, first_error
from leanref.results.regrading import ORIGIN, Regrading, RunOrigin
from leanref.results.stored import EXECUTION, RESULT
from leanref.results.subject import ResultToVerify
from leanref.syntax.restating import restated
from leanref.tracks.lean.verify_run import GRADED
from leanref.tracks.prose.packet import RESPONSES
from leanref.tracks.registry import standing
from leanref.workflows.inputs import root_of
from leanref.workflows.regrading.report import Verdicts, regrading, side_of
from leanref.workflows.running import Runner, Work

_NO_MEANINGS = "The run is from a release that recorded no meanings, so each of its tasks counts as changed."
_UNREVIEWED = "Tasks that await a review: {}. So this run is not ranked with runs on admitted tasks."


def _selection(run: LeanResult, catalog: Catalog) -> tuple[list[str], list[str]]:
    """The tasks to regrade, and those among them that await a review.

    They are the run's tasks that are still there, with the new ones if the run covered the whole catalog.
    Tasks that await a review are kept, since a repair is tried before it is reviewed.
    """
    assert run.score
    had, admitted = {row.id for row in run.score.results}, admitted_ids(catalog)
    is_whole = not run.score.is_subset or run.run_metadata.get("task_ids") is None
    waiting = had & awaiting_review(catalog)
    wanted = waiting | (admitted if is_whole else admitted & had)
    selected = [core.id for core in select_cores(catalog, None) if core.id in wanted]
    if had.isdisjoint(selected):
        raise InputError("the catalog has none of the run's tasks")
    return selected, sorted(waiting.intersection(selected))


def _meanings(catalog: Catalog, work: Work, runner: Runner) -> dict[str, str]:
    if catalog.meanings:
        return {id: one.meaning_sha256 for id, one in catalog.meanings.items()}
    items = view(runner.run(work))["items"]
    if broken := [item for item in items if item["verdict"] == "failed"]:
        causes = (Problem(f"{item['id']} does not pass: {first_error(item)}") for item in broken)
        raise InputError([*causes, Problem("nothing was regraded; see `leanref check`")])
    return {item["id"]: item["meaning_sha256"] for item in items if "meaning_sha256" in item}


def _restated(
    subject: ResultToVerify, items: list[ResultItem], catalog: Catalog, changed: Collection[str]
) -> dict[str, str]:
    """The responses that must be rewritten to match their task's new text, rewritten and keyed by item."""
    given = {(row["id"], row["attempt"]): row["response"] for row in subject.document(RESPONSES).value}
    graded = (
        {row["id"]: row["source"] for row in subject.document(GRADED).value}
        if GRADED in subject.files
        else {}
    )
    found = {}
    for item in items:
        task = catalog.cores[item.core_id].row["lean_task"]
        # An answer that stated a different theorem is not rewritten, since that would mend its mistake.
        if (
            item.id in graded
            and item.target_sha256 not in (None, sha256(task))
            and item.reason != "statement-mismatch"
        ):
            response, is_same = given[item.core_id, item.attempt], item.core_id not in changed
            found[item.id] = restated(response, graded[item.id], task, means_the_same=is_same)
    return {name: text for name, text in found.items() if text}


def _verdicts(run: LeanResult) -> Verdicts:
    return {(item.core_id, item.attempt): item.verdict for item in run.items if item.input_sha256}


def regrade_on_catalog(
    subject: ResultToVerify,
    folder: Path,
    project: Path | None,
    policy: Policy,
    fields: Mapping[str, Any],
    runner: Runner,
    output: Path | None,
) -> Regrading:
    """Regrades the verified run `subject` on the catalog in `folder`.

    The allowed axioms and imports come from the new catalog and `policy`, and not from the run, since
    withdrawing one may be the repair.
    """
    old, objects = LeanResult.model_validate(subject.fields(RESULT)), MemoryObjects()
    tree = snapshot_catalog(folder, objects, project, policy.allowed_imports)
    catalog, root = load_catalog(tree), root_of(folder, project)
    selected, waiting = _selection(old, catalog)
    had = {item.core_id: item.meaning_sha256 for item in old.items}
    shared = [id for id in selected if id in had]
    check = CheckLean(catalog=tree.save(), only=shared, environment=fields.get("environment"))
    meanings = _meanings(catalog, Work(check, objects, root), runner)
    changed = {id for id in shared if not had[id] or had[id] != meanings.get(id)}
    staying = set(shared)
    items = {(one.core_id, one.attempt): one for one in old.items if one.core_id in staying}
    texts = _restated(subject, list(items.values()), catalog, changed)
    origin = RunOrigin(
        result_sha256=subject.hashes[RESULT],
        version=(old.catalog or {}).get("version"),
        changed=sorted(changed),
        new=sorted(set(selected) - staying),
        removed=sorted(had.keys() - staying),
        restated=sorted(texts),
    )
    responses = (
        row
        | {"binding_sha256": catalog.cores[item.core_id].row["binding_sha256"]}
        | {"response": texts.get(item.id, row["response"])}
        for row in subject.document(RESPONSES).value
        if (item := items.get((row["id"], row["attempt"])))
    )
    flags = {name: True for name in Policy.model_fields if old.policy.get(name) is True}
    flags["allow_unreviewed"] = bool(waiting)
    request = GradeLean(
        catalog=tree.save(),
        submissions=objects.put(jsonl(responses)),
        run_metadata=objects.put(pretty(old.run_metadata | {"task_ids": selected, ORIGIN: origin.as_json()})),
        policy=policy.model_copy(update=flags),
        kernels=old.policy.get("kernels", ()),
        **fields,
    )
    result = runner.run(Work(request, objects, root))
    if output:
        write_folder(output, seal(result.files))
    shown = view(result)
    runs = (
        standing("the run", {**subject.fields(RESULT), "execution": subject.fields(EXECUTION)}),
        standing("the regraded run", shown),
    )
    verdicts = _verdicts(old), _verdicts(LeanResult.model_validate(shown))
    after = side_of(runs[1], shown["result_sha256"], catalog.version)
    notes = [_NO_MEANINGS] * (not any(had.values()))
    notes += [_UNREVIEWED.format(some_of(waiting))] if waiting else []
    return regrading(origin, runs, verdicts, after, changed, notes)
