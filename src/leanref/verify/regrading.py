"""Implements `verify --regrade`: rebuilds a result's job from the inputs that the user names, and runs it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import InputError, Problem
from leanref.files.reading import decode_lean, read_file, read_json
from leanref.files.tree import MemoryObjects, is_safe_path
from leanref.jobs.bodies import read_body
from leanref.jobs.kind import Request
from leanref.jobs.kinds import kind_named
from leanref.lean.policy import Policy
from leanref.results.episodes import REPORT
from leanref.results.stored import EVALUATION, EXECUTION, RESULT
from leanref.results.subject import ResultToVerify
from leanref.tracks.lean.verify_run import is_run
from leanref.tracks.prose.packet import METADATA, RESPONSES
from leanref.verify.regrade import Regraded, compare_results, regrade_evaluation
from leanref.verify.regrade_episodes import regrade_episodes
from leanref.workflows.evaluation.graders import LocalGrader
from leanref.workflows.inputs import snapshot_files
from leanref.workflows.lean_jobs import pair_fields
from leanref.workflows.running import Runner, Work

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Inputs:
    """The inputs that a result was made from but does not contain, as the user named them."""

    catalog: Path | None
    project: Path | None
    target: Path | None
    solution: Path | None
    answer: Path | None
    request: Path | None
    environment: str | None


def _needs(flags: str) -> InputError:
    return InputError(f"--regrade needs what this result was made from: give {flags}")


def _policy(recorded: Fields) -> dict[str, Any]:
    return {name: value for name, value in recorded.items() if name in Policy.model_fields}


def _kernels(policy: Fields) -> dict[str, Any]:
    return {"kernels": policy["kernels"]} if "kernels" in policy else {}


def _catalog(inputs: Inputs, objects: MemoryObjects, policy: Fields) -> str:
    if not inputs.catalog:
        raise _needs("--catalog")
    return snapshot_catalog(inputs.catalog, objects, inputs.project, policy.get("allowed_imports", ())).save()


def _check_fields(result: Fields, inputs: Inputs, objects: MemoryObjects) -> dict[str, Any]:
    names = [item["id"] for item in result["items"]]
    if "catalog" in result:
        return {
            "catalog": _catalog(inputs, objects, {}),
            "only": names if result["catalog"]["is_subset"] else None,
        }
    if not inputs.project or not all(map(is_safe_path, names)):
        raise _needs("--project, the folder that its files' paths start from, or --request")
    files = [inputs.project / name for name in names]
    tree, _, paths = snapshot_files(files, None, objects)
    return {"project": tree.save(), "paths": paths}


def _grade_fields(subject: ResultToVerify, inputs: Inputs, objects: MemoryObjects) -> dict[str, Any]:
    policy = _policy(subject.fields(RESULT)["policy"])
    if is_run(subject):
        files = {"submissions": subject.files[RESPONSES], "run_metadata": subject.files[METADATA]}
        hashes = {field: objects.put(data) for field, data in files.items()}
        return {"catalog": _catalog(inputs, objects, policy), **hashes, "policy": policy}
    if not (inputs.target and inputs.solution):
        raise _needs("--target and --solution, or --request")
    item = subject.fields(RESULT)["items"][0]
    modules = policy["allowed_imports"], list(item.get("solution_modules", ()))
    fields = pair_fields(inputs.target, inputs.solution, inputs.project, *modules, objects)
    answer = inputs.answer and decode_lean(read_file(inputs.answer), str(inputs.answer))
    # Use the recorded name, since the solution's file may have been renamed.
    return {**fields, "solution_name": item["id"], "answer": answer, "policy": policy}


def _request(subject: ResultToVerify, inputs: Inputs, objects: MemoryObjects) -> Request:
    result = subject.fields(RESULT)
    if inputs.request:
        return read_body(read_json(read_file(inputs.request), str(inputs.request)))[0]
    if result.get("kind") == "check-lean":
        fields = _check_fields(result, inputs, objects)
    elif result.get("kind") == "grade-lean":
        fields = _grade_fields(subject, inputs, objects)
    else:
        raise InputError(
            Problem("--regrade runs checks and gradings; run this one again with its own command", RESULT)
        )
    # Use the recorded time limit, so that an item that timed out has the same time again.
    seconds = [sandbox["limits"]["timeout"] for sandbox in subject.fields(EXECUTION)["sandboxes"]]
    body = {
        "kind": result["kind"],
        **fields,
        "timeout": max(seconds, default=None),
        "environment": inputs.environment,
    }
    request: Request = kind_named(result["kind"]).request.model_validate(body | _kernels(result["policy"]))
    return request


def _regrade_evaluation(subject: ResultToVerify, inputs: Inputs, runner: Runner) -> Regraded:
    policy = subject.fields(EVALUATION)["policy"]
    fields = {"policy": _policy(policy), "timeout": policy["timeout"], "environment": inputs.environment}
    fields["stop_at_first_error"] = True
    with (
        LocalGrader(fields | _kernels(policy), runner.options, runner.settings) as grader,
        runner.progress("regrading") as bar,
    ):
        return regrade_evaluation(subject, grader, bar.update)


def _regrade_episodes(subject: ResultToVerify, inputs: Inputs, runner: Runner) -> Regraded:
    report, objects = subject.fields(REPORT), MemoryObjects()
    policy = report["policy"]
    fields = {"policy": _policy(policy), "timeout": policy.get("timeout"), "environment": inputs.environment}
    fields |= {"catalog": _catalog(inputs, objects, policy)} if report["catalog"] else {}
    return regrade_episodes(subject, fields | _kernels(policy), objects, runner)


def _regrade(subject: ResultToVerify, inputs: Inputs, runner: Runner) -> Regraded | None:
    if subject.main == REPORT:
        return _regrade_episodes(subject, inputs, runner)
    if subject.main == EVALUATION:
        return _regrade_evaluation(subject, inputs, runner)
    if subject.main != RESULT:
        return None
    objects = MemoryObjects()
    request = _request(subject, inputs, objects)
    fresh = runner.run_here(Work(request, objects), "regrading")
    with subject.reading():
        return compare_results(subject, json.loads(fresh.files[fresh.main]))
    return None


def regrade(subject: ResultToVerify, inputs: Inputs, runner: Runner) -> Regraded | None:
    """Runs a result's Lean work again on this machine. Returns None for a result that involves no Lean.

    `runner` must have its cache turned off, or it would only repeat the stored verdicts.
    """
    try:
        return _regrade(subject, inputs, runner)
    except (LookupError, TypeError, ValidationError) as error:
        cause = (
            f"does not say how to run it again; a field is missing or of the wrong type: {str(error)[:200]}"
        )
        raise InputError(Problem(cause, subject.main)) from None
