"""Running one kernel on one export, in a sandbox."""

import os
import threading
from dataclasses import dataclass
from typing import Literal

from leanref.errors import Fault
from leanref.files.hashing import json_line
from leanref.lean.kernels.registry import Kernel, is_whole
from leanref.lean.machine import Machine
from leanref.lean.programs import build_program
from leanref.lean.project.toolchain import Toolchain
from leanref.lean.runner import run_script
from leanref.lean.verdict import over_limit
from leanref.limits import Limits
from leanref.sandbox.base import DRIVER_FOLDER, SandboxSpec
from leanref.settings import Settings

_FOLDER = "/opt/kernel"
_EXPORT = "/tmp/proof.ndjson"
_SETTINGS = "/tmp/nanoda.json"
# The Lean Kernel Arena's convention. Any other code means that the kernel has declined, or crashed.
_REJECTS = 1
# Rust's exit code for a panic, which is how nanoda rejects. It exits with 1 for what it cannot read.
_NANODA_REJECTS = 101


@dataclass(frozen=True)
class Export:
    """A proof with all that it depends on, in lean4export's format."""

    data: bytes
    declarations: list[str]
    # The axioms that the export declares. Our judge, not the kernel, decides whether they are permitted.
    axioms: list[str]


@dataclass(frozen=True)
class Opinion:
    verdict: Literal["accepts", "rejects", "none"]
    said: str
    seconds: float


def ask_kernel(
    kernel: Kernel,
    export: Export,
    machine: Machine,
    toolchain: Toolchain,
    settings: Settings,
    limits: Limits,
    cancel: threading.Event,
) -> Opinion:
    if not is_whole(kernel, settings):
        raise Fault(f"the kernel {kernel.name} is damaged; run `leanref kernel add` again")
    files = {_EXPORT: export.data}
    if kernel.like_nanoda:
        switches = dict.fromkeys(("nat_extension", "string_extension", "unpermitted_axiom_hard_error"), True)
        files[_SETTINGS] = json_line(
            {"export_file_path": _EXPORT, "permitted_axioms": export.axioms, **switches}
        )
    command = [
        *(("lean", "--run") if kernel.program.endswith(".lean") else ()),
        f"{_FOLDER}/{kernel.program}",
        *kernel.arguments,
        _SETTINGS if kernel.like_nanoda else _EXPORT,
    ]
    mounts = (
        (DRIVER_FOLDER, build_program("runner", toolchain, settings)),
        (_FOLDER, kernel.volume(settings)),
    )
    with machine.slot(toolchain, SandboxSpec(toolchain.root, mounts, limits.of_sandbox()), cancel) as slot:
        # The export came from a submission, and might make a kernel run its code.
        ended = run_script(slot, {}, files, [*(f"A{word}" for word in command), "R"], limits, untrusted=True)
    code, said = os.waitstatus_to_exitcode(ended.status), ended.output[:2000].strip()
    if ended.limit:
        return Opinion("none", f"it {over_limit(ended.limit, limits).errors[0].message}", ended.seconds)
    if code == 0:
        return Opinion("accepts", said, ended.seconds)
    if code == (_NANODA_REJECTS if kernel.like_nanoda else _REJECTS):
        return Opinion("rejects", said, ended.seconds)
    how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
    return Opinion("none", f"it {how}\n{said}".strip(), ended.seconds)
