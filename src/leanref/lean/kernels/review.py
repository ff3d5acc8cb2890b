"""What follows a `passed` when a job names kernels, or keeps its proofs."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from leanref.errors import Fault
from leanref.lean.engine import Engine
from leanref.lean.kernels.registry import Kernel
from leanref.lean.kernels.running import Export, Opinion
from leanref.lean.kernels.trial import trial_export
from leanref.lean.verdict import Diagnostic, Stop, Verdict, not_passed
from leanref.limits import KIB

# The worker holds an export in its memory. Any token may ask for one, but only the operator adds kernels.
_MAX_EXPORT_MB = 64
_MAX_EXPORT_MB_FOR_KERNELS = 256
# A proof that rests on these has Lean's kernel run compiled code, which no other kernel can.
_RUN_CODE = {"Lean.ofReduceBool", "Lean.ofReduceNat"}

log = logging.getLogger(__name__)


def no_verdict(message: str) -> Stop:
    return Stop(not_passed("error", "second-kernel", message))


def export_proof(verdict: Verdict, lean: Engine, *, for_kernels: bool) -> Export:
    if verdict.proof is None:
        raise Fault("a proof passed, but the judge kept nothing to export")
    most = _MAX_EXPORT_MB_FOR_KERNELS if for_kernels else _MAX_EXPORT_MB
    exporter = lean.for_setup()
    exporter.limits = exporter.limits.model_copy(update={"output_kb": most * KIB})
    try:
        reply = exporter.export(verdict.proof)
    except Stop as stop:
        is_large = stop.verdict.reason == "output"
        cause = f"it is larger than {most} MiB" if is_large else stop.verdict.errors[0].message
        raise no_verdict(f"Lean's kernel accepts the proof, but it could not be exported: {cause}") from None
    return Export(reply.frames[0], reply.exported, sorted(reply.exported_axioms))


class KernelReview(NamedTuple):
    verdict: Verdict
    # Each kernel that ran, with its hash and its time.
    runs: list[dict[str, object]]


def review(
    passed: Verdict, export: Export, kernels: Sequence[Kernel], ask: Callable[[Kernel, Export], Opinion]
) -> KernelReview:
    """A proof stays `passed` only if every kernel accepts it. A rejection outweighs having no opinion."""
    if kernels and (running := _RUN_CODE.intersection(export.axioms)):
        return KernelReview(
            no_verdict(f"no outside kernel can check a proof that rests on {min(running)}").verdict, []
        )
    verdict, runs = passed, list[dict[str, object]]()
    for kernel in kernels:
        opinion = ask(kernel, export)
        runs.append({"name": kernel.name, "sha256": kernel.sha256, "seconds": round(opinion.seconds, 3)})
        # A program that cannot start, such as a .lean file on another Lean, may exit as if it had rejected.
        if opinion.verdict == "rejects" and ask(kernel, trial_export(honest=True)).verdict != "accepts":
            opinion = replace(opinion, verdict="none", said=f"it accepts no proof here\n{opinion.said}")
        if opinion.verdict == "rejects":
            message = (
                f"THE KERNELS DISAGREE: Lean's accepts this proof, and {kernel.name} rejects it. "
                "Either an import was built unchecked, or one of the two has a bug. "
                "--keep-proofs keeps the proof for a report."
            )
            log.error("Lean's kernel accepts a proof that the kernel %s rejects", kernel.name)
            cause = Diagnostic(message=f"{message}\n{opinion.said}".strip())
            update = {
                "name": "failed",
                "reason": "kernel",
                "diagnostics": [cause, *passed.diagnostics],
                "holes": [],
            }
            return KernelReview(passed.model_copy(update=update), runs)
        if opinion.verdict == "none":
            message = f"Lean's kernel accepts the proof, but {kernel.name} gave no verdict: {opinion.said}"
            verdict = no_verdict(message).verdict
    return KernelReview(verdict, runs)
