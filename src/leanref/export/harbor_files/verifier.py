"""Runs in the verifier's own container. A bad answer earns 0; a failed handover earns no reward at all."""

import hashlib
import json
import math
import runpy
from pathlib import Path
from typing import Any


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) != len(pairs):
        raise ValueError("duplicate key")
    return dict(pairs)


def _finite(token: str) -> float:
    if not math.isfinite(float(token)):
        raise ValueError("not a finite number")
    return float(token)


def reward(tests: Path, handoff: Path) -> float:
    record = json.loads((handoff / "collection.json").read_bytes())
    if record["status"] == "rejected":
        return 0
    data = (handoff / "answer.bin").read_bytes()
    if hashlib.sha256(data).hexdigest() != record["raw_sha256"]:
        raise SystemExit("the answer changed on its way to the verifier")
    try:
        response = json.loads(data, object_pairs_hook=_unique, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError):
        return 0
    reference = json.loads((tests / "question.json").read_bytes())
    return float(runpy.run_path(str(tests / "scorer.py"))["reward"](reference, response))


if __name__ == "__main__":
    earned = reward(Path("/tests"), Path("/handoff"))
    Path("/logs/verifier").mkdir(parents=True, exist_ok=True)
    Path("/logs/verifier/reward.txt").write_text(f"{earned:g}\n")
