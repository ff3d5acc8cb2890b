"""The table of kinds: each module here is named after one, and defines it as `KIND`."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from leanref.errors import InputError
from leanref.jobs.kind import Kind

ALL_NAMES = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))
# Those that users may submit. The others trust their inputs, which a run of episodes makes.
NAMES = [name for name in ALL_NAMES if name not in ("episode-step", "score-episodes")]


@cache
def kind_named(name: str) -> Kind[Any]:
    if name not in ALL_NAMES:
        raise InputError(f"unknown kind {name!r}; the kinds are {', '.join(NAMES)}")
    kind: Kind[Any] = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").KIND
    return kind
