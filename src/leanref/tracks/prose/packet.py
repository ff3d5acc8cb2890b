"""Builds the files of a frozen run from its rubric packet, the one file that holds all of the run's data."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from leanref.catalog.prompts import prose_prompt_row
from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.sealing import seal
from leanref.results.stored import PACKET
from leanref.tracks.metadata import ProseRun
from leanref.tracks.run import Response, Rules

TRACK = "natural-language"
METADATA = "run-metadata.json"
PROMPTS = "prompts.jsonl"
RESPONSES = "responses.jsonl"
PLAN = "registered-plan.json"

DEFAULT_WARNING = (
    "Holds reference answers, so it is for graders and never for the model. "
    "Responses are untrusted text. Nothing here shows how the model was run, or on what it was trained."
)
DEFAULT_PURPOSE = "A record of a run as its operator supplied it. leanref did not run the model."


class ProseResponse(Response):
    binding_sha256: str
    track: Literal["natural-language"]
    response: str


def rules(cores: Iterable[Mapping[str, Any]], split: str, barred: Mapping[str, str] | None = None) -> Rules:
    tasks = {core["id"]: {"binding_sha256": core.get("binding_sha256", "")} for core in cores}
    return Rules(ProseRun, ProseResponse, tasks, barred, split)


def prompts(packet: Mapping[str, Any]) -> bytes:
    return jsonl(map(prose_prompt_row, packet["reference_cores"]))


def plan(packet: Mapping[str, Any]) -> bytes:
    bindings = [{key: core[key] for key in ("id", "binding_sha256")} for core in packet["reference_cores"]]
    return pretty(
        {
            "schema_version": 1,
            "name": f"{packet['name']} plan",
            **{key: packet[key] for key in ("split", "catalog_version", "run_metadata")},
            "prompt_sha256": sha256(prompts(packet)),
            "task_bindings": bindings,
        }
    )


def sealed_files(packet: Mapping[str, Any], purpose: str | None) -> dict[str, bytes]:
    # Nothing hashes the manifest, and `purpose` is its only field that cannot be rebuilt from the packet. So
    # a run in leanref's default wording always gets the default purpose, which lets an edit be detected.
    if purpose is None or packet["warning"] == DEFAULT_WARNING:
        purpose = DEFAULT_PURPOSE
    files = {
        METADATA: pretty(packet["run_metadata"]),
        PROMPTS: prompts(packet),
        RESPONSES: jsonl(packet["responses"]),
        PACKET: pretty(packet),
    }
    if packet["schema_version"] == 2:
        files[PLAN] = plan(packet)
    fields = {
        **{key: packet[key] for key in ("schema_version", "name", "catalog_version", "split")},
        "task_ids": packet["run_metadata"]["task_ids"],
        "purpose": purpose,
        "execution_verified": False,
        "selection_timing_verified": False,
        "retrieval_profile_enforced": False,
    }
    return seal(files, fields)
