"""`grade-dataset`: a prover's samples on a dataset. The two files become the pairs of a `grade-lean` job."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from leanref.errors import Fault, InputError, Problem, TooLarge
from leanref.files.hashing import jsonl
from leanref.files.tree import Objects, Sha256
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, Request, Result
from leanref.jobs.kinds.grade_lean import KIND as GRADE_LEAN
from leanref.jobs.kinds.grade_lean import GradeLean, Pair, StopAtFirstError
from leanref.jobs.lean_kind import KernelsField, LeanRequest
from leanref.lean.policy import Policy
from leanref.lean.project.named import Environments
from leanref.lean.verdict import NO_ANSWER
from leanref.settings import input_limits
from leanref.tracks.dataset.job_score import SAMPLES, STATEMENT_ONLY, dataset_score, item_id, summary_of
from leanref.tracks.dataset.problems import DatasetLayout, DatasetProblem, problem_sha256, read_dataset
from leanref.tracks.dataset.samples import SampleFile

_NO_ANSWER = {"severity": "error", "message": NO_ANSWER}

Name = Annotated[str | None, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
FileName = Annotated[str, Field(pattern=r"^[^/\x00]*[^./\x00]$")]


class NamedRun(Request):
    """The fields that name a run on a leaderboard."""

    dataset: Name = Field(
        None, description="The dataset's name; runs that give the same name are listed together."
    )
    model: Name = Field(None, description="The name of the model that gave the answers.")
    run_id: Name = Field(None, description="A name for this run.")

    @property
    def names(self) -> dict[str, str]:
        return self.model_dump(include=set(NamedRun.model_fields), exclude_none=True)


class GradeDataset(NamedRun, LeanRequest):
    """Grades and scores a prover's samples on a dataset, as `leanref eval` does, in one job.

    It takes at most LEANREF_MAX_ITEMS samples, and has to be planned within LEANREF_PLAN_MEMORY_MB. It has
    nothing like --by or --first-success, and takes no folder of Lean files. Its run joins the dataset's
    leaderboard, and is never pruned.

    The result is that of `grade-lean`, with the scores in `dataset`, and each problem's statement and samples
    in samples.jsonl. The item `NAME#N` is a problem's Nth sample. A problem with no samples, or only blank
    ones, gets the item `NAME#0`, which only checks its statement.
    """

    kind: Literal["grade-dataset"] = Field("grade-dataset", description="Always `grade-dataset`.")
    problems: Sha256 = Field(description="The hash of the uploaded file of problems.")
    samples: Sha256 = Field(description="The hash of the uploaded file of the prover's samples.")
    problems_file: FileName = Field(
        "problems.jsonl", description="The name of the problems' file, whose extension tells its format."
    )
    samples_file: FileName = Field(
        "samples.jsonl", description="The name of the samples' file, whose extension tells its format."
    )
    split: str | None = Field(None, description="Grade only the problems of this split, such as `test`.")
    header: str | None = Field(None, description="Lean text to use in place of every problem's header.")
    name_column: str | None = Field(
        None, description="The problems' column that holds their names, if it is not a usual one."
    )
    statement_column: str | None = Field(
        None, description="The problems' column that holds their Lean statements, if it is not a usual one."
    )
    header_column: str | None = Field(
        None, description="The problems' column that holds their headers, if it is not a usual one."
    )
    split_column: str | None = Field(
        None, description="The problems' column that holds their splits, if it is not a usual one."
    )
    problem_column: str | None = Field(
        None, description="The samples' column that names each one's problem, if it is not a usual one."
    )
    completion_column: str | None = Field(
        None, description="The samples' column that holds the prover's text, if it is not a usual one."
    )
    policy: Policy = Field(
        default_factory=Policy,
        description="What a sample may import and rest on, and what counts as an answer.",
    )
    kernels: KernelsField = ()
    stop_at_first_error: StopAtFirstError = False


def _read(request: GradeDataset, problems: Path, samples: Path) -> list[tuple[DatasetProblem, list[str]]]:
    columns = request.name_column, request.statement_column, request.header_column, request.split_column
    dataset = read_dataset(
        problems,
        DatasetLayout(*columns, [request.split] if request.split else (), request.header),
        input_limits(),
        (),
    )
    answers: list[list[str]] = [[] for _ in dataset.problems]
    total, limit = 0, input_limits().max_items
    for row in SampleFile(samples, dataset, request.problem_column, request.completion_column):
        if row.problem is not None:
            answers[row.problem] += row.completions
            if (total := total + len(row.completions)) > limit:
                cause = (
                    f"has more than the limit of {limit:,} samples for a job; `leanref eval` takes any number"
                )
                raise TooLarge(Problem(cause, str(samples)))
    if not total:
        raise InputError(Problem("has no sample for any of the chosen problems", str(samples)))
    return list(zip(dataset.problems, answers, strict=True))


def _load(request: GradeDataset, objects: Objects) -> list[tuple[DatasetProblem, list[str]]]:
    """Each problem with its samples. What is wrong with a file is reported under the name of its field."""
    files = {"problems": request.problems_file, "samples": request.samples_file}
    with tempfile.TemporaryDirectory(prefix="leanref-") as folder:
        paths = {}
        for field, name in files.items():
            file = PurePosixPath(name)
            paths[field] = path = Path(folder, field, f"{file.stem[:50]}{file.suffix[:10]}")
            try:
                path.parent.mkdir()
                path.write_bytes(objects.get(getattr(request, field)))
            except OSError as error:
                raise Fault(f"cannot hold the {field} in TMPDIR: {error.strerror}") from None
        try:
            return _read(request, paths["problems"], paths["samples"])
        except InputError as error:
            fields: dict[str | None, str] = {str(path): field for field, path in paths.items()}
            raise type(error)(replace(one, file=fields.get(one.file)) for one in error.problems) from None


def _pairs(problem: DatasetProblem, samples: Sequence[str]) -> Iterator[dict[str, Any]]:
    """A pair for each sample. If no sample has text, an extra pair tests whether the statement compiles."""
    target = problem.target
    if not any(map(str.strip, samples)):
        yield target.pair(item_id(problem.name, 0), target.text, "file")
    yield from (target.pair(item_id(problem.name, number), text) for number, text in enumerate(samples, 1))


def _as_pairs(request: GradeDataset, run: Sequence[tuple[DatasetProblem, list[str]]]) -> GradeLean:
    if long := [problem.name for problem, _ in run if len(problem.name) > 900]:
        raise InputError(Problem(f"the name {long[0][:80]}… is longer than 900 characters", "problems"))
    shared = {
        name: getattr(request, name)
        for name in ("policy", "kernels", "environment", "engine", "timeout", "memory_mb")
    }
    pairs = [Pair.model_validate(pair) for problem, samples in run for pair in _pairs(problem, samples)]
    return GradeLean(pairs=pairs, stop_at_first_error=request.stop_at_first_error, **shared)


class GradeDatasetKind(Kind[GradeDataset]):
    name = "grade-dataset"
    request = GradeDataset
    uses_lean = True

    def plan(self, request: GradeDataset, objects: Objects, environments: Environments) -> Plan:
        plan = GRADE_LEAN.plan(_as_pairs(request, _load(request, objects)), objects, environments)
        return replace(plan, inputs=plan.inputs | {request.problems, request.samples})

    def fingerprint(self, item: Item, context: Context) -> Mapping[str, str] | None:
        parts = GRADE_LEAN.fingerprint(item, context)
        return {**parts, "kind": "statement"} if parts and item.id.endswith(STATEMENT_ONLY) else parts

    def run(self, item: Item, context: Context) -> Outcome:
        outcome = GRADE_LEAN.run(item, context)
        if not item.id.endswith(STATEMENT_ONLY) or outcome.verdict == "error":
            return outcome
        data = {**outcome.data, "axioms": [], "diagnostics": [_NO_ANSWER], "sorries": []}
        return Outcome(item.id, "failed", "missing-target", data)

    def assemble(self, request: GradeDataset, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        run = _load(request, objects)
        found = dataset_score(
            {problem.name: problem_sha256(problem) for problem, _ in run}, map(vars, outcomes)
        )
        more = {"dataset": found, "summary": request.names | summary_of(found)}
        result = GRADE_LEAN.assemble(_as_pairs(request, run), outcomes, objects, more)
        rows = (
            {"name": problem.name, "completions": samples, "statement": problem.target.text}
            for problem, samples in run
        )
        return replace(result, files={**result.files, SAMPLES: jsonl(rows)})


KIND = GradeDatasetKind()
