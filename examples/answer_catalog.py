"""Gives stock answers to a catalog's export, to show the files of a run. Put your model in `answer`.

python examples/answer_catalog.py EXPORT lean|prose|graph RUN_FOLDER [ANSWERS]

ANSWERS is a JSON file with a response for each task's id, to give in place of the stock ones.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path


def answer(track, task):
    """A model would be sent the task, which holds no part of the reference answer."""
    if track == "graph":
        return {"nodes": [], "entails_mathematical_necessity": False}
    return "by\n  first | grind | (induction n <;> grind [sumTo])" if track == "lean" else "Use induction."


def row(track, task):
    if track == "graph":
        fields = {"prompt_sha256": task["prompt_sha256"], "answer": answer(track, task)}
    else:
        fields = {name: task[name] for name in ("binding_sha256", "track")} | {
            "response": answer(track, task)
        }
    return {"id": task["id"], "attempt": 1, **fields}


def main(export, track, run, answers=None):
    metadata = json.loads((export / "examples" / f"{track}-run.json").read_bytes())
    metadata |= {
        "run_id": f"example-{track}",
        "model": "stock-answers",
        "model_version": "1",
        "created_at": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    if track != "graph":
        metadata["retrieval_profile"] = "closed-book"
    questions = export / (
        "reviewed-graph-questions.jsonl" if track == "graph" else "reviewed-questions.jsonl"
    )
    tasks = map(json.loads, questions.read_bytes().splitlines())
    rows = [row(track, task) for task in tasks if track == "graph" or task["track"] == metadata["track"]]
    if answers:
        given = json.loads(answers.read_bytes())
        rows = [one | {"response": given[one["id"]]} for one in rows if one["id"] in given]
        metadata |= {"run_id": answers.stem, "model": f"{answers.stem}-stock-answers"}
    run.mkdir()
    (run / "run.json").write_text(json.dumps(metadata, indent=2) + "\n")
    (run / "responses.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5) or sys.argv[2] not in ("lean", "prose", "graph"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], *map(Path, sys.argv[3:]))
