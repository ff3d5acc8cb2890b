"""The default wording of graph tasks. Bindings are computed from it, so it must never change."""

from collections.abc import Mapping
from typing import Any

from leanref.errors import InputError
from leanref.tracks.graph.rules import NECESSITY

_NECESSITY_QUESTION = " Then say whether this shows that the mathematics could not be done another way."
_NECESSITY_SCHEMA = "true or false: whether the graph shows that something is mathematically necessary"

_DEFAULTS: dict[str, Any] = {
    "question": {
        "direct-imports": "Which modules of this graph does the target import directly?"
        + _NECESSITY_QUESTION,
        "common-imports": "Which modules of this graph do all of the targets import directly?"
        + _NECESSITY_QUESTION,
        "affected-targets": "Which targets import the module named in `remove`, directly or through others?"
        + _NECESSITY_QUESTION,
        "common-body-parents": "Which theorems of this graph does every target's proof use directly?"
        + _NECESSITY_QUESTION,
        "paths-to-interface": "Which targets have a path in this graph to the theorem named in `remove`?"
        + _NECESSITY_QUESTION,
        "typed-paths-to-interface": (
            "Which targets have a path in this graph to the theorem named in `remove`, and have all of "
            "`required_statement_constants` in their statement profile?" + _NECESSITY_QUESTION
        ),
    },
    "scan.answer_schema": {"nodes": "module names, each once, in any order", NECESSITY: _NECESSITY_SCHEMA},
    "scan.context": {
        "kind": "source-scanned-module-imports",
        "direction": "consumer-to-imported-module",
        "scope": "Only the listed modules, and the imports among them.",
        "truth_boundary": "An edge is an import. It makes a module available, whether or not it is used.",
    },
    "scan.reference_status": "computed from the import lines of the sources",
    "compiled.answer_schema": {
        "nodes": "theorem names, each once, in any order",
        NECESSITY: _NECESSITY_SCHEMA,
    },
    "compiled.context": {
        "kind": "compiled-proof-body-constant-occurrences",
        "direction": "theorem-to-selected-constant-in-compiled-proof-body",
        "scope": "Only the listed theorems. A path through any other constant does not show.",
        "statement_profile_scope": "The whitelisted constants that a statement names, with nothing unfolded.",
        "truth_boundary": "An edge means that one compiled proof names a theorem. Other proofs may not.",
    },
    "compiled.reference_status": "computed from a snapshot of compiled proof terms",
    "graph.selection_scope": {
        "all": "all-current-graph-tasks",
        "subset": "declared subset, not the full suite",
    },
}


def phrase(wording: Mapping[str, Any], key: str) -> Any:
    default = _DEFAULTS[key]
    value = wording.get(key, default)
    if not isinstance(value, type(default)):
        raise InputError(
            f"{key} in the wording file should be {'text' if isinstance(default, str) else 'an object'}"
        )
    # These two keys hold tables, and a catalog may reword only some of their entries.
    return {**default, **value} if key in ("question", "graph.selection_scope") else value
