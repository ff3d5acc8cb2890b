"""What a submission may rest on, and what counts as an answer."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from leanref.files.fields import FROM_A_LIST
from leanref.syntax.header import is_name, join_name, name_parts

_Names = Annotated[
    tuple[Annotated[str, StringConstraints(max_length=1000)], ...], Field(max_length=1000), FROM_A_LIST
]
AnswerId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]
_AnswerIds = Annotated[tuple[AnswerId, ...], Field(max_length=100_000), FROM_A_LIST]


class Policy(BaseModel):
    """In a request, the lists add to the catalog's, or to the three standard axioms."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    allowed_imports: _Names = Field((), description="More modules that a solution may import.")
    permitted_axioms: _Names = Field((), description="More axioms that a solution may rest on.")
    allow_native: bool = Field(False, description="Admit `native_decide` and `bv_decide`.")
    allow_disproof: bool = Field(False, description="Accept a proof of the negated statement.")
    computable_answers: bool = Field(False, description="Answers have to be computable, as code has to.")
    allow_unreviewed: bool = Field(False, description="A run may select tasks that await a review.")
    accepted_answers: _AnswerIds = Field((), description="Unconfirmed answers that a person ruled right.")
    rejected_answers: _AnswerIds = Field((), description="Unconfirmed answers that a person ruled wrong.")

    @field_validator("accepted_answers", "rejected_answers")
    @classmethod
    def _in_order(cls, ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(ids)))

    @field_validator("allowed_imports", "permitted_axioms")
    @classmethod
    def _are_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if wrong := [name for name in names if not is_name(name)]:
            raise ValueError(f"{wrong[0]!r} is not a Lean name")
        if "sorryAx" in (names := tuple(join_name(name_parts(name)) for name in names)):
            raise ValueError("sorryAx would let every unfinished proof pass")
        return names

    @model_validator(mode="after")
    def _rules_once(self) -> Self:
        if both := set(self.accepted_answers).intersection(self.rejected_answers):
            raise ValueError(f"the answer {min(both)} is both accepted and rejected")
        return self

    @property
    def rulings(self) -> dict[str, bool]:
        """By an answer's id, whether it is right."""
        return dict.fromkeys(self.accepted_answers, True) | dict.fromkeys(self.rejected_answers, False)

    @property
    def loosens(self) -> bool:
        return bool(
            self.allowed_imports
            or self.permitted_axioms
            or self.allow_native
            or self.allow_disproof
            or self.allow_unreviewed
        )

    @property
    def flags(self) -> dict[str, bool]:
        """The switches that are on."""
        return {name: True for name, value in self if value is True}

    def added_to(self, imports: tuple[str, ...], axioms: tuple[str, ...]) -> Self:
        lists = {"allowed_imports": imports, "permitted_axioms": axioms}
        return self.model_copy(
            update={name: tuple(sorted({*getattr(self, name), *more})) for name, more in lists.items()}
        )

    def recorded(self) -> dict[str, Any]:
        return {
            "permitted_axioms": self.permitted_axioms,
            "allowed_imports": self.allowed_imports,
            **self.flags,
            **self.model_dump(include={"accepted_answers", "rejected_answers"}, exclude_defaults=True),
        }
