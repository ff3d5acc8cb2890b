"""The kinds of job. Each module is named after one kind, and defines it as `KIND`.

Start at graph_grade.py for a short kind, or at audit_lean.py for one that runs Lean.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any

from leanref.errors import InputError
from leanref.jobs.kind import Kind

ALL_NAMES = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))
# The kinds that users may submit. The other two trust their inputs, so only a run of episodes queues them.
NAMES = [name for name in ALL_NAMES if name not in ("episode-step", "score-episodes")]


@cache
def kind_named(name: str) -> Kind[Any]:
    if name not in ALL_NAMES:
        raise InputError(f"unknown kind {name!r}; the kinds are {', '.join(NAMES)}")
    kind: Kind[Any] = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").KIND
    return kind
