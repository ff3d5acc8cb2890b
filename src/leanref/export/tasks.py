"""Builds an export's folder for each admitted task, with what an agent needs and no answer."""

from collections.abc import Iterable, Mapping
from typing import Any

from leanref.export.harbor import HarborTask
from leanref.files.hashing import pretty, sha256
from leanref.tracks.graph import rules
from leanref.tracks.graph.rows import TRACK, question_row

INDEX = "task-index.json"


def _template(prompt: Mapping[str, Any]) -> dict[str, Any]:
    if prompt["track"] == TRACK:
        answer: dict[str, Any] = {"nodes": [], rules.NECESSITY: None}
        return {"id": prompt["id"], "prompt_sha256": prompt["prompt_sha256"], "attempt": 1, "answer": answer}
    return {**{key: prompt[key] for key in ("id", "binding_sha256", "track")}, "attempt": 1, "response": ""}


def _instruction(prompt: Mapping[str, Any], folder: str = "", destination: str = "") -> str:
    parts = [f"# {prompt['title']}"]
    if prompt["track"] == TRACK:
        parts += [
            prompt["question"],
            f"The graph, the targets and the form of the answer are in `{folder}prompt.json`.",
        ]
    else:
        parts += [
            "\n".join(f"- {assumption}" for assumption in prompt["assumptions"]),
            prompt["question"].rstrip(),
        ]
    field = "answer" if prompt["track"] == TRACK else "response"
    parts.append(
        f"Copy `{folder}response-template.json` and fill in `{field}`, changing nothing else.{destination}"
    )
    return "\n\n".join(parts) + "\n"


def task_files(prompts: Iterable[Mapping[str, Any]]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    index = []
    for prompt in prompts:
        folder = f"tasks/{prompt['id']}/{prompt['track']}"
        task = {
            **{key: prompt[key] for key in ("id", "track", "family", "split", "title")},
            "provisional_level": prompt["level"],
            "prompt_file_sha256": sha256(pretty(prompt)),
        }
        files |= {
            f"{folder}/prompt.json": pretty(prompt),
            f"{folder}/task.json": pretty({"schema_version": 1, **task}),
            f"{folder}/response-template.json": pretty(_template(prompt)),
            f"{folder}/instruction.md": _instruction(prompt).encode(),
        }
        index.append({**task, "path": folder})
    return {**files, INDEX: pretty({"schema_version": 1, "tasks": index})}


def harbor_task(reference: Mapping[str, Any]) -> HarborTask:
    prompt = question_row(reference)
    return HarborTask(
        id=prompt["id"],
        description=prompt["title"],
        instruction=_instruction(
            prompt, "/app/", " Write it to `/output/answer.json`, in at most 65,536 bytes."
        ),
        app={"prompt.json": pretty(prompt), "response-template.json": pretty(_template(prompt))},
        reference=reference,
        oracle=rules.response_row(reference, reference["answer"]),
        metadata={
            **{key: prompt[key] for key in ("family", "split", "track", "prompt_sha256")},
            "provisional_level": prompt["level"],
        },
    )
