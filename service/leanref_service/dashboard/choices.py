"""What the Submit page offers: each form, and the fields of a job's body that it fills."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from leanref.jobs.kinds import kind_named
from leanref.store.tokens import Scope


@dataclass(frozen=True)
class Upload:
    """A field that is filled with files."""

    field: str
    label: str
    hint: str
    # How the body holds them: one hash, one text, hashes by name, or Lean sources by id.
    form: Literal["hash", "text", "hashes", "sources"] = "hash"
    required: bool = True
    # The file name that pasted text takes, if text may be pasted.
    pasted_as: str | None = None
    # The field of the body that gets the file's name.
    name_field: str | None = None

    @property
    def text_field(self) -> str:
        return f"{self.field}_text"


@dataclass(frozen=True)
class Typed:
    """An optional field that is typed or ticked."""

    field: str
    label: str
    hint: str = ""
    form: Literal["line", "lines", "hash", "tick"] = "line"
    # Whether it is hidden under "More options".
    is_rare: bool = True
    # The field's name in messages that were written for the command line or the API. The label replaces it.
    called: str | None = None


@dataclass(frozen=True)
class Choice:
    """One form of the Submit page."""

    title: str
    kind: str
    about: str
    uploads: tuple[Upload, ...] = ()
    typed: tuple[Typed, ...] = ()
    catalog: bool = True
    environment: bool = False
    scope: Scope = Scope.SUBMIT
    # The values that fill the form when the user asks for an example.
    example: Mapping[str, str] = field(default_factory=dict)
    # When a job is sent again, the fields of its body that stay unless the form replaces them.
    kept: Mapping[str, Any] = field(default_factory=dict)

    @property
    def runs_lean(self) -> bool:
        return kind_named(self.kind).uses_lean


FOLDER = Typed("folder", "Folder in the archive", "If it holds several catalogs.", called="?folder=")

_RUN = (
    Upload("submissions", "Responses", "JSON Lines, one row for each answer."),
    Upload("run_metadata", "Run metadata", "JSON: the run’s id, the model, and how it was prompted."),
)
_PROSE = Choice(
    "Prose run",
    "prose-freeze",
    "Freezes a run for human grading.",
    (
        *_RUN,
        Upload("attachments", "Attachments", "Transcripts and provider receipts.", "hashes", False),
        Upload("plan", "Plan", "The plan.json made before the run.", "hash", False),
    ),
    (
        Typed(
            "plan_sha256",
            "The plan’s hash",
            "As it was kept when the plan was made.",
            "hash",
            False,
            "plan_sha256",
        ),
        Typed(
            "allow_empty",
            "Freeze it even with no answer",
            form="tick",
            called="--allow-empty, or allow_empty in the job's body",
        ),
    ),
)
_COLUMNS = {
    "name": "the problems’ names",
    "statement": "the statements",
    "header": "the headers",
    "split": "the splits",
    "problem": "each sample’s problem",
    "completion": "the completions",
}
_DATASET = Choice(
    "Dataset run",
    "grade-dataset",
    "Grades a prover’s samples on a dataset such as miniF2F, and gives pass@k.",
    (
        Upload(
            "problems",
            "Problems",
            "JSON Lines, JSON, CSV, Parquet or a Lean file, as it was published.",
            pasted_as="problems.jsonl",
            name_field="problems_file",
        ),
        Upload(
            "samples",
            "Samples",
            "Rows with a problem’s name and a completion, or a list of them.",
            pasted_as="samples.jsonl",
            name_field="samples_file",
        ),
    ),
    (
        Typed("model", "Model", is_rare=False),
        Typed(
            "dataset",
            "Dataset’s name",
            "Runs under one name share a page. By default, the file’s, with the split.",
            is_rare=False,
        ),
        Typed("run_id", "Run id"),
        Typed("split", "Split", "Grade only this one, such as test."),
        Typed("header", "Header", "Replaces each problem’s imports.", "lines"),
        *(
            Typed(f"{name}_column", f"Column of {what}", called=f"--{name}-column")
            for name, what in _COLUMNS.items()
        ),
    ),
    catalog=False,
    environment=True,
    example={
        "problems_text": (
            '{"name": "double", "formal_statement": "theorem double (n : Nat) : n + n = 2 * n := by"}\n'
            '{"name": "swap", "formal_statement": "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by"}\n'
        ),
        "samples_text": (
            '{"name": "double", "completions": ["omega", "rfl"]}\n'
            '{"name": "swap", "completions": ["exact h", "assumption"]}\n'
        ),
        "dataset": "example",
        "model": "none",
    },
)
_STATEMENT = "theorem double (n : Nat) : n + n = 2 * n := by\n"
_PROOF = Choice(
    "One proof",
    "grade-lean",
    "Grades an untrusted proof against a target.",
    (
        Upload("target", "Target", "A Lean file with sorry in each hole.", "text", pasted_as="Target.lean"),
        Upload(
            "solution", "Solution", "The same file with its holes filled.", "text", pasted_as="Solution.lean"
        ),
    ),
    catalog=False,
    environment=True,
    example={"target_text": f"{_STATEMENT}  sorry\n", "solution_text": f"{_STATEMENT}  omega\n"},
)
_FILES = Choice(
    "Lean files",
    "check-lean",
    "Compiles and audits files you trust.",
    (Upload("files", "Lean files", "Each is checked on its own.", "sources", pasted_as="Pasted.lean"),),
    catalog=False,
    environment=True,
    scope=Scope.UPLOAD,
)
_REFERENCE = Upload("reference", "Reference", "The reference.json of a judgment export.")

CHOICES = {
    "prose": _PROSE,
    "graph": Choice("Graph run", "graph-grade", "Grades answers to a catalog’s graph tasks.", _RUN),
    "lean": Choice("Lean run", "grade-lean", "Grades a model’s proofs of a catalog’s tasks.", _RUN),
    "dataset": _DATASET,
    "judgment": Choice(
        "Judgment run", "judgment-grade", "Scores editorial rulings.", (_REFERENCE, *_RUN), catalog=False
    ),
    "proof": _PROOF,
    "catalog": Choice("Catalog", "check-lean", "Checks a catalog’s Lean references.", scope=Scope.UPLOAD),
    "lint": Choice(
        "Lint", "lint-lean", "Looks for what is wrong with a catalog’s tasks.", scope=Scope.UPLOAD
    ),
    "files": _FILES,
}
