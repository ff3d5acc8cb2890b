"""The options that a lakefile, in its TOML form, sets for each module."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, Field

from leanref.lean.header import name_parts


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for entry in value:
            if isinstance(entry, Mapping):
                yield from _flatten(entry.get("value"), str(entry.get("name")))
    else:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


class _Target(BaseModel):
    name: str = ""
    options: dict[str, Any] | list[Any] = Field({}, alias="leanOptions")
    arguments: list[str] = Field([], alias="moreLeanArgs")
    weak_arguments: list[str] = Field([], alias="weakLeanArgs")

    def defined(self) -> dict[str, str]:
        """The options that are given as `-Dname=value` or `-D name=value`."""
        words = [*self.weak_arguments, *self.arguments]
        settings = (
            following if word == "-D" else word[2:]
            for word, following in zip(words, [*words[1:], ""], strict=False)
            if word.startswith("-D")
        )
        return {name: value for name, _, value in (setting.partition("=") for setting in settings)}


class _Library(_Target):
    roots: list[str] | None = None
    globs: list[str] | str = []
    # An executable has a single root.
    root: str | None = None

    def holds(self, module: str) -> bool:
        parts = name_parts(module)
        for glob in [self.globs] if isinstance(self.globs, str) else self.globs:
            stem = name_parts(glob)
            below = parts[: len(stem)] == stem and parts != stem
            if (parts == stem and not glob.endswith("+")) or (below and glob.endswith(("*", "+"))):
                return True
        roots = map(name_parts, [self.name] if self.roots is None else self.roots)
        return any(parts[: len(root)] == root for root in roots)


class Lakefile(_Target):
    libraries: list[_Library] = Field([], alias="lean_lib")
    executables: list[_Library] = Field([], alias="lean_exe")
    requires: list[Any] = Field([], alias="require")

    def options_of(self, module: str) -> dict[str, str]:
        # Of several libraries that claim a module, Lake takes the last.
        owners = [target for target in self.executables if (target.root or target.name) == module]
        owners += [library for library in self.libraries if library.holds(module)]
        options: dict[str, str] = {}
        targets = [self, *owners[-1:]]
        for target in targets:
            options |= target.defined()
        for target in targets:
            options |= dict(_flatten(target.options))
        return options
