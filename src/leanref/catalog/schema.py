"""Pydantic models that validate the files of a catalog and of an export.

They only validate: a core's binding is the hash of its JSON as written, never of one of these models.
"""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from leanref.catalog.model import STANDARD_AXIOMS
from leanref.files.fields import DISTINCT, Nonblank, must
from leanref.files.tree import is_safe_path
from leanref.patterns import KERNEL_NAME
from leanref.syntax.lexer import IDENTIFIER

CORES = "cores.json"
CURRICULUM = "curriculum.json"
CONFIG = "leanref.toml"
EXPORT_MANIFEST = "manifest.json"
EXPORT_ROWS = "reference.jsonl"
EXPORT_MEANINGS = "lean-meanings.json"
EXPORT_PROJECT = "project"

# The benchmark's mark on a core whose Lean text does not come from its `declaration`.
FIXED_CANDIDATE = "fixed_candidate"

PROSE_TRACK, LEAN_TRACK = "natural-language", "lean"
# The level of a Lean-only core whose author gave none.
UNRATED = "unrated"
# What a draft may leave for later, each with the value that stands for "not written yet".
PROSE_FIELDS: dict[str, Any] = {
    "title": "",
    "family": "",
    "domain": "",
    "library_domains": [],
    "skills": [],
    "track_levels": {},
    "difficulty_reason": "",
    "assumptions": [],
    "question": "",
    "steps": [],
    "rubric": [],
    "lean_explanation": "",
    "boundary": "",
    "source_note": "",
}


def check_id(text: str) -> str:
    # An id names files and folders in an export.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", text):
        raise ValueError(
            "should be up to 100 letters, digits, '.', '_' or '-', starting with a letter or digit"
        )
    return text


_KERNEL_RULE = "{!r:.82} should be up to 63 small letters, digits, '_' and '-', with no sign first"
Texts = Annotated[list[Nonblank], Field(min_length=1)]
LeanName = Annotated[str, must(IDENTIFIER.fullmatch, "{!r:.82} is not a Lean name")]
LeanNames = Annotated[list[LeanName], DISTINCT]
RelativePath = Annotated[
    str, must(is_safe_path, "{!r:.202} should be a relative path with '/', and without '..' or './'")
]


class Criterion(BaseModel):
    points: Annotated[int, must(lambda points: points == 1, "should be 1; a criterion is met or it is not")]
    criterion: Nonblank


class Prose(BaseModel):
    title: Nonblank
    """The question's title, which a solver reads."""
    family: Nonblank
    """The group under which reports break a score down."""
    domain: str
    """The subject, one of the `domains` of curriculum.json if the catalog has that file."""
    library_domains: Annotated[Texts, DISTINCT]
    """The parts of the library that the core uses."""
    skills: Texts
    """The skills that the core tests, from the `skills` of curriculum.json if the catalog has that file."""
    track_levels: dict[str, Nonblank]
    """A level for `natural-language`, and for `lean` if the core has that track. Reports call levels
    provisional."""
    difficulty_reason: Nonblank
    """For reviewers: why the core has its level."""
    assumptions: Texts
    """What a solver may assume."""
    question: Nonblank
    """What a solver is asked."""
    steps: Texts
    """The gold answer."""
    rubric: Annotated[list[Criterion], Field(min_length=1)]
    """What graders mark, as a list of `{"points": 1, "criterion": TEXT}`."""
    lean_explanation: Nonblank
    """For reviewers: how the Lean proof goes."""
    boundary: Nonblank
    """For reviewers: what the core does not claim."""
    source_note: Nonblank
    """For reviewers: where the result comes from."""


class Insertion(BaseModel):
    """Lean text that the reference has and the task lacks."""

    model_config = ConfigDict(extra="forbid")

    text: Nonblank
    # The line of `context` that it follows; by default the last.
    after_line: int | None = Field(None, ge=0)


class Formal(BaseModel):
    """The fields of a core that decide what is extracted."""

    id: Annotated[str, AfterValidator(check_id)]
    """Up to 100 letters, digits, `.`, `_` and `-`. It has to be unique, whatever the case."""
    declaration: LeanName
    """The theorem's full name."""
    source_file: Annotated[
        RelativePath, must(lambda path: path.endswith(".lean"), "{!r:.202} is not a .lean file")
    ]
    """The theorem's file, from the project's root."""
    context: str = ""
    """Lean text before the statement, which solvers see: `open`, `variable` and copies of the file's
    definitions."""
    lean_enabled: bool = True
    """False for a prose-only core. Its declaration still has to exist."""
    reference_helpers: LeanNames = []
    """Earlier theorems of the same file and namespace, in order, to be copied into the reference."""
    reference_text: list[Insertion] = []
    """Other text for the reference alone, as a list of `{"text": TEXT, "after_line": N}`. Each goes after
    line N of `context`, or at its end. It may not declare what the statement names, or leave an `open` or
    `variable` in force."""
    named_target: bool = False
    """Keeps the statement a named theorem. Use it when `context` has `variable`: an `example` takes the
    variables that its proof uses, and a theorem those that its statement uses."""
    generated_statement: Nonblank | None = None
    """The statement of a theorem that an attribute generates. `reference_text` then ends with the command
    that generates it."""
    compare_with_source: bool = True
    """False skips the comparison with the source's statement, and the result says so."""
    additional_source_declarations: LeanNames = []
    """Other declarations that the prose rests on. Their files enter the hashes."""
    support_source_view: bool = False
    """Puts a prose-only core's whole source file into its exported row."""
    textbook_exercise_id: str | None = None
    """An exercise of textbook_exercises.json, as SamplingOptimisationGeometryBench has them."""
    draft: bool = False
    """Allows empty prose fields. A draft can be checked, but not reviewed or exported."""
    open_problem: bool = False
    """Lets the theorem's whole proof be `sorry`."""


class Identity(BaseModel):
    name: Nonblank
    """The benchmark's name, by which the dashboard groups its versions."""
    version: Nonblank
    """The benchmark's version."""
    split: Nonblank
    """A split whose name starts with `public` can never be relabelled as hidden."""


class Author(BaseModel):
    id: Nonblank
    kind: Literal["human", "model"]


class CoresFile(Identity):
    schema_version: Literal[2]
    """The version of this file's format, which is `2`."""
    author: Author | None = None
    """An `id` and a `kind`, `human` or `model`. The author cannot review the cores."""
    cores: list[Any]
    """The questions. Fields that leanref does not know are kept and hashed."""


class ExportManifest(Identity):
    files: dict[str, str]
    toolchain: str | None = None
    author: Author | None = None
    context_sha256: dict[str, str] = {}
    # The hash of each dependency that is a folder, by its name.
    folder_dependencies: dict[str, str] = {}
    # None in older exports, which do not list their open problems.
    open_problems: list[str] | None = None


class ExportedRow(Formal):
    binding_sha256: str
    split: Nonblank
    source_line: int
    imports: list[str]
    lean_task: str
    lean_reference: str


class Level(BaseModel):
    label: Nonblank
    criterion: Nonblank


class Curriculum(BaseModel):
    schema_version: Literal[1]
    """The version of this file's format, which is `1`."""
    domains: dict[str, Nonblank]
    """A description of each `domain` that a core may have, by its name."""
    levels: dict[str, Level]
    """A `label` and a `criterion` for each level that a task may have, by its name."""
    skills: list[Nonblank]
    """The skills that a task may list."""


class LimitsTable(BaseModel):
    model_config = ConfigDict(extra="allow")

    submission_timeout: float | None = Field(None, gt=0, le=86_400)


class ConfigFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    permitted_axioms: list[LeanName] = list(STANDARD_AXIOMS)
    """The axioms that proofs may rest on."""
    allowed_imports: list[LeanName] = []
    """What a submission may import besides its task's imports."""
    restricted: list[Nonblank] = []
    """Globs of held-out files. A catalog that reaches one, even through imports, is refused before anything
    is uploaded. They match paths from the project's root in any case; `*` also matches `/`, a folder covers
    all below it, and a glob without `/` applies at any depth."""
    limits: LimitsTable = LimitsTable()
    """A table with `timeout` for a reference and `submission_timeout`, in seconds, and `memory_mb`, `cpus`,
    `processes`, `scratch_mb` and `output_kb`."""
    wording: RelativePath | None = None
    """A JSON file in the catalog's folder that replaces leanref's fixed strings, such as `lean.header`,
    `lean.slot` and `lean.preamble`. The first two enter every binding."""
    lean_only: bool = False
    """Cores have the Lean track alone, and need no prose fields."""
    kernels: list[Annotated[str, must(re.compile(KERNEL_NAME).fullmatch, _KERNEL_RULE)]] = []
    """Outside kernels that have to accept a proof too. A request can add to them, but cannot drop one."""
