"""Asks Lean about a built source file: what each part of it declares, and what each declaration uses."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel

from leanref.lean.engine import Engine, Text
from leanref.lean.verdict import Stop, not_passed
from leanref.syntax.header import NAME
from leanref.syntax.scanner import Source

_ANSWER = "leanref-answer "
_PRINTED_NAME = re.compile(rf"{NAME}✝?(?:\.\{{[^}}]*\}})?")


class Constant(BaseModel):
    name: str
    # Its name without the prefix that Lean gives a private one.
    user_name: str
    # The line and column of its declaration. None for an auxiliary constant that Lean generated.
    position: tuple[int, int] | None
    is_theorem: bool
    # Whether it is an axiom, or has a `sorry`.
    is_assumed: bool
    # The other constants of the same module that its type mentions, and that its body mentions.
    in_type: list[str]
    in_body: list[str]


def _writable(signature: str) -> str:
    """Renames variables that Lean prints like `n✝¹`. A macro named those, and Lean cannot parse them back."""
    subscripts = str.maketrans("✝⁰¹²³⁴⁵⁶⁷⁸⁹", "_₀₁₂₃₄₅₆₇₈₉")
    return re.sub("✝[⁰¹²³⁴⁵⁶⁷⁸⁹]*", lambda mark: mark[0].translate(subscripts), signature)


class Printed(BaseModel):
    """A theorem's statement as Lean prints it."""

    name: str
    universes: list[str]
    signatures: list[Annotated[str, AfterValidator(_writable)]]

    @property
    def statements(self) -> list[str]:
        """The statement, without its name, in each way that Lean printed it; most readable first."""
        return list(dict.fromkeys(_PRINTED_NAME.sub("", text, count=1).strip() for text in self.signatures))


@dataclass(frozen=True)
class Compiled:
    constants: dict[str, Constant]
    # Where the module's constants are declared and where they are mentioned, as sorted (offset, name) pairs.
    declarations: list[tuple[int, str]]
    mentions: list[tuple[int, str]]
    offsets: dict[str, int]

    def declared(self, start: int, end: int) -> list[Constant]:
        return [self.constants[name] for name in _between(self.declarations, start, end)]

    def mentioned(self, start: int, end: int) -> list[str]:
        """The constants named in a stretch of the source, even those that the compiled term does not use."""
        return _between(self.mentions, start, end)

    def named(self, user_name: str) -> Constant | None:
        return self.constants.get(user_name) or next(
            (constant for constant in self.constants.values() if constant.user_name == user_name), None
        )

    def declared_before(self, names: Iterable[str], limit: int) -> Iterator[int]:
        """Yields the offsets at which these constants are declared.

        A constant that is not declared before `limit` is replaced by the constants that it uses.
        """
        queue = list(dict.fromkeys(names))
        seen = set(queue)
        for name in queue:
            if (offset := self.offsets.get(name, limit)) < limit:
                yield offset
            elif constant := self.constants.get(name):
                queue += (new := {*constant.in_type, *constant.in_body} - seen)
                seen |= new

    def cut_at(self, offset: int) -> "Compiled":
        """A copy without the mentions from `offset` on, for a text that matches the source only that far."""
        return replace(self, mentions=self.mentions[: bisect_left(self.mentions, (offset,))])


def _between(entries: list[tuple[int, str]], start: int, end: int) -> list[str]:
    return [name for _, name in entries[bisect_left(entries, (start,)) : bisect_left(entries, (end,))]]


def _ask(lean: Engine, module: str, function: str, arguments: str = "") -> list[Any]:
    questions = files(__package__).joinpath("Module.lean").read_text(encoding="utf-8")
    call = f"#eval LeanrefModule.{function} `{module} {arguments}\n"
    text = Text(f"import Lean\nimport {module}\n{questions}{call}", lean.workspace.unit(None), trusted=True)
    reply = lean.elaborate(text)
    for diagnostic in reply.diagnostics:
        if diagnostic.message.startswith(_ANSWER):
            return list(json.loads(diagnostic.message.removeprefix(_ANSWER)))
    cause = reply.errors[0].message if reply.errors else "it gave no answer"
    raise Stop(not_passed("failed", "compile-error", f"Lean could not list {module}: {cause}"))


def read_compiled(lean: Engine, path: str, source: Source) -> Compiled:
    """Builds the file if need be. Raises `Stop` if that fails."""
    module = lean.workspace.unit(path).module
    built = lean.built([module]).get(module, {})
    constants = {row["name"]: Constant.model_validate(row) for row in _ask(lean, module, "list")}
    offsets = {name: source.offset_of(*one.position) for name, one in constants.items() if one.position}
    references = json.loads(built["ilean"].read())["references"] if "ilean" in built else {}
    lines = source.text.split("\n")
    mentions = []
    for key, reference in references.items():
        if (name := json.loads(key).get("c", {}).get("n")) in constants:
            for line, units, *_ in reference["usages"]:
                # An .ilean counts lines from 0, and columns in units of UTF-16.
                before = lines[line].encode("utf-16-le")[: 2 * units].decode("utf-16-le", errors="ignore")
                mentions.append((source.offset_of(line + 1, len(before)), name))
    return Compiled(constants, sorted((at, name) for name, at in offsets.items()), sorted(mentions), offsets)


def print_statements(lean: Engine, path: str, names: Sequence[str]) -> dict[str, Printed]:
    rows = _ask(lean, lean.workspace.unit(path).module, "print", json.dumps(names, ensure_ascii=False))
    return {row["name"]: Printed.model_validate(row) for row in rows}
