"""What a submission may rest on, and what counts as an answer."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from leanref.lean.header import is_name, join_name, name_parts

_Names = Annotated[tuple[Annotated[str, StringConstraints(max_length=1000)], ...], Field(max_length=1000)]


class Policy(BaseModel):
    """In a request, the lists add to the catalog's, or to the three standard axioms."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    allowed_imports: _Names = Field((), description="Besides what the target loads.")
    permitted_axioms: _Names = ()
    allow_native: bool = Field(False, description="Admit `native_decide` and `bv_decide`.")
    allow_disproof: bool = Field(False, description="Accept a proof of the negated statement.")
    computable_answers: bool = Field(
        False, description="Refuse `noncomputable` and `implemented_by` answers."
    )

    @field_validator("allowed_imports", "permitted_axioms")
    @classmethod
    def _are_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if wrong := [name for name in names if not is_name(name)]:
            raise ValueError(f"{wrong[0]!r} is not a Lean name")
        if "sorryAx" in (names := tuple(join_name(name_parts(name)) for name in names)):
            raise ValueError("sorryAx would let every unfinished proof pass")
        return names

    @property
    def loosens(self) -> bool:
        return bool(self.allowed_imports or self.permitted_axioms or self.allow_native or self.allow_disproof)

    @property
    def flags(self) -> dict[str, bool]:
        """Those that are on."""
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
        }
