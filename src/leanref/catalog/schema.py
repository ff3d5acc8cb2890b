"""The shapes of the files that a catalog's author writes. Rows are hashed as written, never from these."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from leanref.catalog.model import STANDARD_AXIOMS
from leanref.files.fields import Nonblank, distinct
from leanref.files.tree import is_safe_path
from leanref.patterns import KERNEL_NAME
from leanref.syntax.lexer import IDENTIFIER

CORES = "cores.json"
CURRICULUM = "curriculum.json"
CONFIG = "leanref.toml"
EXPORT_MANIFEST = "manifest.json"
EXPORT_ROWS = "reference.jsonl"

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
    if not (text.isascii() and text[:1].isalnum() and len(text) <= 100) or not all(
        character.isalnum() or character in "._-" for character in text
    ):
        raise ValueError(
            "should be up to 100 letters, digits, '.', '_' or '-', starting with a letter or digit"
        )
    return text


def _lean_name(text: str) -> str:
    if not IDENTIFIER.fullmatch(text):
        raise ValueError(f"{text[:80]!r} is not a Lean name")
    return text


def _kernel_name(text: str) -> str:
    if not re.fullmatch(KERNEL_NAME, text):
        raise ValueError(
            f"{text[:80]!r} should be up to 63 small letters, digits, '_' and '-', with no sign first"
        )
    return text


def _path(text: str) -> str:
    if not is_safe_path(text):
        raise ValueError(f"{text[:200]!r} should be a relative path with '/', and without '..' or './'")
    return text


def _lean_path(text: str) -> str:
    if not text.endswith(".lean"):
        raise ValueError(f"{text[:200]!r} is not a .lean file")
    return text


def _one_point(points: int) -> int:
    if points != 1:
        raise ValueError("should be 1; a criterion is met or it is not")
    return points


Texts = Annotated[list[Nonblank], Field(min_length=1)]
LeanName = Annotated[str, AfterValidator(_lean_name)]
LeanNames = Annotated[list[LeanName], AfterValidator(distinct)]
RelativePath = Annotated[str, AfterValidator(_path)]


class Criterion(BaseModel):
    points: Annotated[int, AfterValidator(_one_point)]
    criterion: Nonblank


class Prose(BaseModel):
    title: Nonblank
    family: Nonblank
    domain: str
    library_domains: Annotated[Texts, AfterValidator(distinct)]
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
    source_file: Annotated[RelativePath, AfterValidator(_lean_path)]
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
    kernels: list[Annotated[str, AfterValidator(_kernel_name)]] = []
