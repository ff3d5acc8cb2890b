"""The table of kinds: each module here is named after one, and defines it as `KIND`."""

import importlib
import pkgutil
from functools import cache
from typing import Any

from leanref.errors import InputError
from leanref.jobs.kind import Kind

NAMES = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


@cache
def kind_named(name: str) -> Kind[Any]:
    if name not in NAMES:
        raise InputError(f"unknown kind {name!r}; the kinds are {', '.join(NAMES)}")
    kind: Kind[Any] = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").KIND
    return kind
