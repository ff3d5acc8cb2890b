"""How a graph answer is graded. Harbor's verifier runs this file, so it needs only the standard library."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

# Reviews are bound to this number, not to this text. Raise it whenever some answer's grade would change.
RULES_VERSION = 1

NECESSITY = "entails_mathematical_necessity"
_NOT_IN_PROMPT = ("answer", "binding_sha256", "reference_status", "review_status")


def line_sha256(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, ensure_ascii=False).encode()).hexdigest()


def prompt_of(reference: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in reference.items() if key not in _NOT_IN_PROMPT}


def prompt_sha256(reference: Mapping[str, Any]) -> str:
    return line_sha256(prompt_of(reference))


def _is_valid(answer: Any) -> bool:
    if not isinstance(answer, dict) or answer.keys() != {"nodes", NECESSITY}:
        return False
    nodes = answer["nodes"]
    are_names = isinstance(nodes, list) and all(isinstance(node, str) for node in nodes)
    return are_names and len(set(nodes)) == len(nodes) and isinstance(answer[NECESSITY], bool)


def grade(reference: Mapping[str, Any], answer: Any) -> dict[str, Any]:
    valid = _is_valid(answer)
    exact = int(valid and set(answer["nodes"]) == set(reference["answer"]["nodes"]))
    boundary = int(valid and answer[NECESSITY] is False)
    return {
        "valid_schema": valid,
        "structural_exact": exact,
        "truth_boundary": boundary,
        "points": exact * boundary,
        "max_points": 1,
    }


def results(references: Mapping[str, Any], responses: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A row for each reference, whether or not it was answered."""
    answers = {row["id"]: row.get("answer") for row in responses}
    return [
        {"id": id, "submitted": id in answers, **grade(row, answers.get(id))}
        for id, row in references.items()
    ]


def response_row(reference: Mapping[str, Any], answer: Any) -> dict[str, Any]:
    return {"id": reference["id"], "prompt_sha256": prompt_sha256(reference), "attempt": 1, "answer": answer}


def reward(reference: Mapping[str, Any], response: Any) -> float:
    """The point for one whole response, which has to be a first attempt at this very prompt."""
    if not isinstance(response, dict) or type(response.get("attempt")) is not int:
        return 0
    if response != response_row(reference, response.get("answer")):
        return 0
    return float(grade(reference, response["answer"])["points"])
