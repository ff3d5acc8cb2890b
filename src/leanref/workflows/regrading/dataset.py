"""Regrades a prover's samples on another version of their dataset."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leanref.errors import Fault, InputError
from leanref.files.hashing import json_line, sha256
from leanref.jobs.kinds.grade_dataset import NamedRun
from leanref.lean.policy import Policy
from leanref.results.evaluation import Evaluation
from leanref.results.lean import first_error
from leanref.results.regrading import Regrading, RunOrigin
from leanref.results.stored import EVALUATION
from leanref.results.subject import ResultToVerify
from leanref.syntax.responses import readings
from leanref.syntax.restating import restated
from leanref.tracks.dataset.job_score import STATEMENT_FAULTS, item_id
from leanref.tracks.dataset.problems import DatasetLayout, read_dataset
from leanref.tracks.dataset.report import OWN_COLUMNS
from leanref.tracks.dataset.samples import SampleFile
from leanref.tracks.dataset.targets import Target
from leanref.tracks.dataset.verify import problems_of, rows_of, table_of
from leanref.tracks.registry import standing
from leanref.workflows.evaluation.graders import Grader, LocalGrader, Pair, RemoteGrader
from leanref.workflows.evaluation.run import EvaluationRun, run_evaluation
from leanref.workflows.regrading.report import Verdicts, has_other_libraries, regrading, side_of
from leanref.workflows.running import Runner, connect

_OTHER_LIBRARIES = "Lean or its packages are not those of the run, so each problem counts as changed."


@dataclass(frozen=True)
class NewDataset:
    path: Path
    layout: DatasetLayout
    names: NamedRun


def _changed(edited: Mapping[str, tuple[Target, Target]], grader: Grader) -> set[str]:
    """The edited problems whose meaning has changed.

    Each version is graded as a solution to the other. If they state the same, it fails only for its `sorry`.
    """
    changed = {name for name, (old, new) in edited.items() if bool(old.answered) != bool(new.answered)}
    names: dict[str, str] = {}

    def pairs() -> Iterator[Pair]:
        for name, (old, new) in edited.items():
            for one, other in ((old.text, new.text), (old.answered, new.answered)):
                for target, source in ((one, other), (other, one)) if one and other else ():
                    names[key := str(len(names))] = name
                    yield Target(target).pair(key, source, "file")

    def note(item: dict[str, Any]) -> None:
        if item["verdict"] == "error" and item["reason"] not in (*STATEMENT_FAULTS, "target-limit"):
            raise Fault(f"the versions of {names[item['id']]} could not be compared: {first_error(item)}")
        if item["reason"] != "sorry":
            changed.add(names[item["id"]])

    grader.grade(pairs(), note)
    return changed


def _fields(old: Evaluation, policy: Policy, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of each grading job: the run's own policy and limits, with those that the user adds."""
    rules = {name: value for name, value in old.policy.items() if name in Policy.model_fields}
    for name, value in policy.model_dump(mode="json", exclude_defaults=True).items():
        rules[name] = sorted({*rules.get(name, ()), *value}) if isinstance(value, list) else value
    limits = {name: old.policy.get(name) for name in ("timeout", "memory_mb", "kernels")}
    return {**limits, **fields, "policy": rules, "stop_at_first_error": True}


def _verdicts(table: Path) -> Verdicts:
    return {(row["name"], int(row["sample"])): row["verdict"] for _, row in rows_of(table)}


def _write_samples(
    table: Path,
    path: Path,
    new: Mapping[str, Target],
    edited: Mapping[str, tuple[Target, Target]],
    changed: set[str],
) -> list[str]:
    """Writes the samples of the problems that remain, and returns the ids of those that it had to restate."""
    rewritten, numbers = [], Counter[str]()
    with path.open("wb") as file:
        for _, row in rows_of(table):
            if (name := row["name"]) not in new:
                continue
            completion, text = row["completion"], None
            numbers[name] += 1
            # An answer that stated a different theorem is not rewritten, since that would mend its mistake.
            if (
                name in edited
                and edited[name][0].text != new[name].text
                and row["reason"] != "statement-mismatch"
            ):
                graded = row.get("text") or next(iter(readings(edited[name][0].text, completion)), "")
                text = restated(completion, graded, new[name].text, means_the_same=name not in changed)
            rewritten += [item_id(name, numbers[name])] if text else []
            carried = {column: value for column, value in row.items() if column not in OWN_COLUMNS}
            file.write(
                json_line({**carried, "name": name, "completion": [text or completion]}).rstrip() + b"\n"
            )
    return rewritten


def regrade_on_dataset(
    subject: ResultToVerify,
    to: NewDataset,
    policy: Policy,
    fields: Mapping[str, Any],
    runner: Runner,
    output: Path | None,
    page: Callable[[Evaluation], bytes],
) -> Regrading:
    """`subject` is a verified evaluation. `page` draws the report, for the new run's folder."""
    old, table, settings = (
        Evaluation.model_validate(subject.fields(EVALUATION)),
        table_of(subject),
        runner.settings,
    )
    dataset, fields = (
        read_dataset(to.path, to.layout, settings, list(old.breakdown)),
        _fields(old, policy, fields),
    )
    then, now = ({one.name: one.target for one in side} for side in (problems_of(subject), dataset.problems))
    if now.keys().isdisjoint(then):
        raise InputError(f"{to.path} has none of the run's problems")
    edited = {name: (then[name], target) for name, target in now.items() if then.get(name, target) != target}
    arguments = fields, runner.options, settings
    with (
        RemoteGrader(*arguments, connect(settings)) if settings.server else LocalGrader(*arguments) as grader
    ):
        changed = _changed(edited, grader)
    with tempfile.TemporaryDirectory(prefix="leanref-") as scratch:
        samples, folder = Path(scratch, "samples.jsonl"), output or Path(scratch, "run")
        origin = RunOrigin(
            result_sha256=subject.hashes[EVALUATION],
            version=None,
            changed=sorted(changed),
            new=sorted(now.keys() - then.keys()),
            removed=sorted(then.keys() - now.keys()),
            restated=_write_samples(table, samples, now, edited, changed),
        )
        columns = {*dataset.columns, *next(rows_of(table))[1]}
        run = EvaluationRun(
            to.names,
            dataset,
            SampleFile(samples, dataset, "name", "completion"),
            sorted(map(int, old.score.pass_at_k)),
            [column for column in old.breakdown if column in columns],
            old.first_success,
            fields,
            origin,
        )
        new = run_evaluation(run, runner, folder, table.suffix[1:], page)
        verdicts = _verdicts(table), _verdicts(folder / table.name)
    runs = standing("the run", old.as_json()), standing("the regraded run", new.as_json())
    after, is_elsewhere = side_of(runs[1], sha256(new.as_bytes()), None), has_other_libraries(*runs)
    return regrading(
        origin,
        runs,
        verdicts,
        after,
        set(now) if is_elsewhere else changed,
        [_OTHER_LIBRARIES] * is_elsewhere,
    )
