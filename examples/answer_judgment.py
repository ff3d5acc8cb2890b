"""Answers a judgment export by rules of thumb, to show the files of a run. Put your model in `answer`.

python examples/answer_judgment.py EXPORT RUN_FOLDER
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path


def words(text):
    return {word.strip(".,:").lower() for word in text.split()}


def answer(task, vault):
    """A model would be sent `task["instruction"]`, and in t2 be given the folder `vault` as /app/vault."""
    if task["family"] == "outcome":
        sources = " ".join(" ".join(task["sources"].values()).split())
        quotes = [quote["text"] for claim in task["candidates"] for quote in claim["quotes"]]
        return "promote_now" if all(quote in sources for quote in quotes) else "hold_for_verification"
    known = [words(line) for note in vault.rglob("*.md") for line in note.read_text("utf-8").splitlines()]
    rulings = {}
    for candidate in task["candidates"]:
        claim = words(candidate["claim"])
        is_known = any(len(claim & line) > 0.7 * len(claim) for line in known)
        rulings[candidate["id"]] = "decline" if is_known or len(claim) < 7 else "promote"
    return rulings


def main(export, run):
    run.mkdir()
    with (export / "questions.jsonl").open(encoding="utf-8") as questions:
        responses = [
            {
                "id": task["id"],
                "prompt_sha256": task["prompt_sha256"],
                "attempt": 1,
                "answer": answer(task, export / "tasks" / task["id"] / "vault"),
            }
            for task in map(json.loads, questions)
        ]
    (run / "responses.jsonl").write_text("".join(json.dumps(row) + "\n" for row in responses))
    metadata = {
        "run_id": "example",
        "model": "rules-of-thumb",
        "model_version": "1",
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "attempt_policy": "first-attempt",
        "tools": [],
        "seed": None,
    }
    (run / "run.json").write_text(json.dumps(metadata, indent=2) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
