"""Runs in the verifier's own container, where leanref grades the agent's file. Only a verdict is a reward."""

import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path


def handed_over(handoff: Path) -> str | None:
    """The agent's text, if it left any. A link is not followed, since it could lead to the reference."""

    def read(name: str) -> bytes:
        with os.fdopen(os.open(handoff / name, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            return file.read()

    record = json.loads(read("collection.json"))
    if record["status"] == "rejected":
        return None
    if hashlib.sha256(data := read("answer.bin")).hexdigest() != record["raw_sha256"]:
        raise SystemExit("the answer changed on its way to the verifier")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None


def _arguments(tests: Path, text: str, scratch: Path) -> list[str | Path]:
    """A catalog's task is graded as a run of one response, and a dataset's against its target."""
    if (tests / "catalog").is_dir():
        row = {**json.loads((tests / "response-template.json").read_bytes()), "response": text}
        (responses := scratch / "responses.jsonl").write_text(json.dumps(row))
        run = tests / "run.json"
        return ["--catalog", tests / "catalog", "--run-metadata", run, "--submissions", responses]
    (solution := scratch / "Solution.lean").write_bytes(text.encode())
    answer = tests / "Answer.lean"
    pair: list[str | Path] = ["--target", tests / "Target.lean", "--solution", solution]
    return [*pair, "--answer", answer] if answer.exists() else pair


def reward(tests: Path, handoff: Path, output: Path) -> int:
    """`output` is a new folder for leanref's result."""
    if (text := handed_over(handoff)) is None:
        print("the agent left no regular file of UTF-8 text within the limit on size")
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        arguments = _arguments(tests, text, Path(scratch))
        code = subprocess.run(["leanref", "grade-lean", *arguments, "--output", output]).returncode
    if code not in (0, 1):
        raise SystemExit(f"leanref gave no verdict (exit code {code})")
    [item] = json.loads((output / "result.json").read_bytes())["items"]
    return int(item["verdict"] == "passed")


def verify(tests: Path, handoff: Path, logs: Path) -> None:
    logs.mkdir(parents=True, exist_ok=True)
    # This stays if there is no verdict. Some harnesses would read a missing file as 0.
    (logs / "reward.txt").write_text("nan\n")
    earned = reward(tests, handoff, logs / "result")
    (logs / "reward.txt").write_text(f"{earned}\n")


if __name__ == "__main__":
    verify(Path(__file__).parent, Path("/handoff"), Path("/logs/verifier"))
