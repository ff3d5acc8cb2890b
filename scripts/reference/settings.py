"""The page of settings, with the inputs of the GitHub action."""

import re
from collections.abc import Iterator

import yaml

from leanref.settings import Settings
from reference.markdown import ROOT, default, description, table


def blocks() -> Iterator[str]:
    yield from (
        "# Settings",
        "Each setting is an environment variable. A flag of the same name overrides it.",
    )
    yield table(
        ["Variable", "Default", "Meaning"],
        (
            (f"`LEANREF_{name.upper()}`", default(field), description(Settings, name))
            for name, field in Settings.model_fields.items()
        ),
    )
    yield from (
        "## Compose",
        "`compose.yml` also reads these from `.env`, for its images, its port and its engine.",
    )
    variables = dict(re.findall(r"\$\{(\w+):-([^}]+)}", (ROOT / "compose.yml").read_text(encoding="utf-8")))
    yield table(["Variable", "Default"], ((f"`{name}`", f"`{value}`") for name, value in variables.items()))
    inputs = yaml.safe_load((ROOT / "action.yml").read_bytes())["inputs"]
    yield "## The GitHub action"
    yield table(
        ["Input", "Default", "Meaning"],
        (
            (f"`{name}`", f"`{one['default']}`" if "default" in one else "", one["description"])
            for name, one in inputs.items()
        ),
    )
