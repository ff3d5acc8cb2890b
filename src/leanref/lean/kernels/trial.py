"""A kernel is added only once it has told a right proof from a wrong one."""

from collections.abc import Callable
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.hashing import jsonl
from leanref.lean.kernels.registry import Kernel
from leanref.lean.kernels.running import Export, Opinion


def trial_export(*, honest: bool) -> Export:
    """`∀ p : Prop, p → p` by `fun p h => h`; or else, wrongly, by `fun p h => p`."""

    def binder(kind: str, index: int, domain: int, body: int) -> dict[str, Any]:
        return {"ie": index, kind: {"name": 1, "type": domain, "body": body, "binderInfo": "default"}}

    about = {"name": "leanref", "version": "1"}
    rows = [
        {"meta": {"exporter": about, "lean": {"githash": "", "version": ""}, "format": {"version": "3.1.0"}}},
        {"in": 1, "str": {"pre": 0, "str": "claim"}},
        {"ie": 0, "sort": 0},
        {"ie": 1, "bvar": 0},
        {"ie": 2, "bvar": 1},
        binder("forallE", 3, 1, 2),
        binder("forallE", 4, 0, 3),
        binder("lam", 5, 1, 1 if honest else 2),
        binder("lam", 6, 0, 5),
        {"thm": {"name": 1, "levelParams": [], "type": 4, "value": 6, "all": [1]}},
    ]
    return Export(jsonl(rows), ["claim"], [])


def require_discerning(kernel: Kernel, ask: Callable[[Kernel, Export], Opinion]) -> None:
    for honest, wanted in ((True, "accepts"), (False, "rejects")):
        opinion = ask(kernel, trial_export(honest=honest))
        if opinion.verdict != wanted:
            did = "gives no verdict on" if opinion.verdict == "none" else opinion.verdict
            message = f"in the sandbox it {did} a {'right' if honest else 'wrong'} proof: {opinion.said}"
            raise InputError(Problem(message.removesuffix(": "), kernel.program))
