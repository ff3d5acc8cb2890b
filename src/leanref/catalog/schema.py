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
    family: Nonblank
    domain: str
    library_domains: Annotated[Texts, DISTINCT]
    skills: Texts
    track_levels: dict[str, Nonblank]
    difficulty_reason: Nonblank
    assumptions: Texts
    question: Nonblank
    steps: Texts
    rubric: Annotated[list[Criterion], Field(min_length=1)]
    lean_explanation: Nonblank
    boundary: Nonblank
    source_note: Nonblank


class Insertion(BaseModel):
    """Lean text that the reference has and the task lacks."""

    model_config = ConfigDict(extra="forbid")

    text: Nonblank
    # The line of `context` that it follows; by default the last.
    after_line: int | None = Field(None, ge=0)


class Formal(BaseModel):
    """The fields of a core that decide what is extracted."""

    id: Annotated[str, AfterValidator(check_id)]
    declaration: LeanName
    source_file: Annotated[
        RelativePath, must(lambda path: path.endswith(".lean"), "{!r:.202} is not a .lean file")
    ]
    context: str = ""
    lean_enabled: bool = True
    reference_helpers: LeanNames = []
    reference_text: list[Insertion] = []
    named_target: bool = False
    generated_statement: Nonblank | None = None
    compare_with_source: bool = True
    additional_source_declarations: LeanNames = []
    support_source_view: bool = False
    textbook_exercise_id: str | None = None
    draft: bool = False
    open_problem: bool = False


class Identity(BaseModel):
    name: Nonblank
    version: Nonblank
    split: Nonblank


class Author(BaseModel):
    id: Nonblank
    kind: Literal["human", "model"]


class CoresFile(Identity):
    schema_version: Literal[2]
    author: Author | None = None
    cores: list[Any]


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
    domains: dict[str, Nonblank]
    levels: dict[str, Level]
    skills: list[Nonblank]


class LimitsTable(BaseModel):
    model_config = ConfigDict(extra="allow")

    submission_timeout: float | None = Field(None, gt=0, le=86_400)


class ConfigFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    permitted_axioms: list[LeanName] = list(STANDARD_AXIOMS)
    allowed_imports: list[LeanName] = []
    restricted: list[Nonblank] = []
    limits: LimitsTable = LimitsTable()
    wording: RelativePath | None = None
    lean_only: bool = False
    kernels: list[Annotated[str, must(re.compile(KERNEL_NAME).fullmatch, _KERNEL_RULE)]] = []
