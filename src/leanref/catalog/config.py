"""Reads a catalog's `leanref.toml`, and the wording file that it may name."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from pydantic import ValidationError

from leanref.catalog.exercises import WORDING_KEY
from leanref.catalog.model import Config
from leanref.catalog.schema import CONFIG, ConfigFile, LimitsTable
from leanref.catalog.sources import did_you_mean
from leanref.catalog.wording import DEFAULTS
from leanref.errors import InputError, Problem
from leanref.files.reading import decode, describe, read_json, read_toml
from leanref.limits import Limits


def _line(text: str, location: Iterable[str | int]) -> int | None:
    """The line that sets the innermost key of `location`; TOML parsers keep no positions."""
    key = [step for step in location if isinstance(step, str)][-1]
    match = re.search(rf"^[ \t\[]*(?:\w+\.)?\"?{re.escape(key)}\b", text, re.MULTILINE)
    return text.count("\n", 0, match.start()) + 1 if match else None


def _explained(detail: Any, path: tuple[str, ...]) -> str:
    if detail["type"] != "extra_forbidden":
        return describe(detail, path)
    key, limits = str(detail["loc"][-1]), [*Limits.model_fields, *LimitsTable.model_fields]
    own, others = (limits, ConfigFile.model_fields) if path else (ConfigFile.model_fields, limits)
    if key in others:
        return f"{describe(detail, path)}; it belongs {'above' if path else 'under'} [limits]"
    return describe(detail, path) + (did_you_mean(key, own) or f"; the fields are {', '.join(sorted(own))}")


def read_config(data: bytes | None, name: str) -> tuple[Config, str | None]:
    """The configuration, and the name of its wording file."""
    if data is None:
        return Config(), None
    table, text = read_toml(data, name), decode(data, name)
    limits = table["limits"] if isinstance(table.get("limits"), dict) else {}
    problems = []
    for model, value, path in (
        (ConfigFile, table, ()),
        (Limits, {key: value for key, value in limits.items() if key != "submission_timeout"}, ("limits",)),
    ):
        try:
            model.model_validate(value, strict=True)
        except ValidationError as error:
            problems += [Problem(_explained(e, path), name, _line(text, e["loc"])) for e in error.errors()]
    if problems:
        raise InputError(problems)
    parsed = ConfigFile.model_validate(table)
    if "sorryAx" in parsed.permitted_axioms:
        message = "permitted_axioms: sorryAx would let every unfinished proof pass; remove it"
        raise InputError(Problem(message, name, _line(text, ["permitted_axioms"])))
    axioms, imports, kernels = (
        tuple(sorted(set(names)))
        for names in (parsed.permitted_axioms, parsed.allowed_imports, parsed.kernels)
    )
    return Config(
        axioms, imports, tuple(parsed.restricted), limits, kernels, parsed.lean_only
    ), parsed.wording


def read_wording(files: Mapping[str, bytes], path: str) -> dict[str, Any]:
    if path not in files:
        raise InputError(Problem(f"is missing, but {CONFIG} names it as the wording file", path))
    document = read_json(files[path], path)
    if not isinstance(document.value, dict):
        raise InputError(document.problem("should be an object that maps keys to their wording"))
    if wrong := [key for key in (*DEFAULTS, WORDING_KEY) if not isinstance(document.value.get(key, ""), str)]:
        raise InputError(document.problem(f"{key} should be a string", [key]) for key in wrong)
    return document.value


def naming_wording(data: bytes | None, name: str) -> bytes:
    """Adds a `wording` line to a configuration that has none, and keeps the rest of its text as it is."""
    return f'wording = "{name}"\n'.encode() + decode(data or b"", CONFIG).encode()


def restriction(config: Config, path: str) -> str | None:
    """The `restricted` glob that covers a path or a folder above it, if any.

    Matching errs towards a match.
    """
    path = path.casefold()
    for glob in config.restricted:
        pattern = glob.casefold().removeprefix("./").strip("/")
        for spelling in {pattern, pattern.replace("**/", "")}:
            # Like .gitignore, a glob without a slash applies at any depth.
            starts = ("",) if "/" in pattern else ("", "*/")
            if any(fnmatchcase(path, start + spelling + end) for start in starts for end in ("", "/*")):
                return glob
    return None
