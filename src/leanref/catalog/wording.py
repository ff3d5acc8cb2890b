"""The default wording of Lean tasks. Bindings and prompts are built from it, so it must never change."""

from collections.abc import Mapping
from typing import Any

DEFAULTS = {
    "lean.header": "",
    "lean.slot": " := by\n  -- Write your proof here.\n",
    "lean.preamble": (
        "Prove the last statement of this Lean 4 file. Leave the imports, the definitions and the statement "
        "as they are, and answer with the whole file.\n\n"
    ),
}


def phrase(wording: Mapping[str, Any], key: str) -> str:
    return str(wording.get(key, DEFAULTS[key]))
