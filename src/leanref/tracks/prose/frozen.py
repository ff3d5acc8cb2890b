"""Opens a frozen run and checks it.

No catalog is needed, since the archived rubric is the one that counts.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from leanref.errors import InputError, Problem
from leanref.files.hashing import sha256
from leanref.files.reading import read_json
from leanref.files.sealing import MANIFEST, seal_problems
from leanref.files.tree import list_files, read_files
from leanref.results.stored import PACKET
from leanref.tracks.prose import attachments
from leanref.tracks.prose import packet as packets
from leanref.tracks.run import read_run

_NAMES = (MANIFEST, PACKET, packets.METADATA, packets.PROMPTS, packets.RESPONSES, packets.PLAN)


class _FrozenCriterion(BaseModel):
    criterion: str


class _Levels(BaseModel):
    level: str = Field(alias=packets.TRACK)


class _Core(BaseModel):
    id: str
    family: str
    binding_sha256: str
    track_levels: _Levels
    rubric: Annotated[list[_FrozenCriterion], Field(min_length=1)]


class _Packet(BaseModel):
    schema_version: Literal[1, 2]
    name: str
    catalog_version: str
    split: str
    run_metadata: dict[str, Any]
    reference_cores: list[_Core]
    responses: list[Any]
    warning: str


class _Manifest(BaseModel):
    purpose: str


@dataclass(frozen=True)
class FrozenRun:
    packet: Mapping[str, Any]
    packet_sha256: str
    manifest_sha256: str
    # The hash of the index of attachments, or None if there are no attachments.
    attachments_sha256: str | None

    @classmethod
    def of(cls, packet: Mapping[str, Any], files: Mapping[str, bytes]) -> "FrozenRun":
        index = sha256(files[attachments.INDEX]) if attachments.INDEX in files else None
        return cls(packet, sha256(files[PACKET]), sha256(files[MANIFEST]), index)

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self.packet["run_metadata"])

    @cached_property
    def cores(self) -> dict[str, Mapping[str, Any]]:
        """The archived cores by id, in the order selected."""
        return {core["id"]: core for core in self.packet["reference_cores"]}

    @cached_property
    def responses(self) -> dict[str, str]:
        return {row["id"]: row["response"] for row in self.packet["responses"]}

    @cached_property
    def answered(self) -> list[str]:
        """The cores that need grading: those whose response is not blank."""
        return [id for id in self.cores if self.responses.get(id, "").strip()]


def load_frozen(files: Mapping[str, bytes]) -> FrozenRun:
    """Loads a frozen run, after checking every hash and that every file follows from the packet."""
    if problems := seal_problems(files) or attachments.attachment_problems(files):
        raise InputError(problems)
    if PACKET not in files:
        raise InputError(Problem("is missing, so this is not a frozen prose run", PACKET))
    document = read_json(files[PACKET], PACKET)
    document.parse(_Packet)
    packet = document.value
    purpose = read_json(files[MANIFEST], MANIFEST).parse(_Manifest).purpose
    try:
        expected = packets.sealed_files(packet, purpose)
    except (KeyError, TypeError) as error:
        raise InputError(Problem(f"lacks a field, or has one of the wrong type: {error}", PACKET)) from None
    if changed := [name for name, data in expected.items() if files.get(name) != data]:
        raise InputError(Problem(f"is not what {PACKET} implies; it was changed", n) for n in changed)
    rules = packets.rules(packet["reference_cores"], packet["split"])
    run = read_run(
        files[packets.METADATA], files[packets.RESPONSES], rules, (packets.METADATA, packets.RESPONSES)
    )
    if run.selected != [core["id"] for core in packet["reference_cores"]]:
        raise InputError(Problem("does not hold exactly the cores that the run selects", PACKET))
    if packet.get("registered_plan_sha256") != (
        sha256(files[packets.PLAN]) if packets.PLAN in expected else None
    ):
        raise InputError(Problem(f"does not match registered_plan_sha256 in {PACKET}", packets.PLAN))
    return FrozenRun.of(packet, files)


def read_frozen_folder(path: Path) -> dict[str, bytes]:
    """A frozen run's own files. Graders' worksheets often lie beside them, and are left out."""
    folder = path.parent if path.is_file() else path
    names = list_files(folder)
    if missing := [name for name in (PACKET, MANIFEST) if name not in names]:
        raise InputError(
            Problem(f"has no {missing[0]}; name a folder that `prose prepare` wrote", str(folder))
        )
    own = (*_NAMES, attachments.INDEX)
    return read_files(folder, [name for name in names if name in own or name.startswith(attachments.FOLDER)])
