"""The page of the public Python classes, from their docstrings."""

import inspect
from collections.abc import Callable, Iterator

import leanref.client
from leanref.reward import LeanReward
from reference.markdown import prose


def _call(name: str, function: Callable[..., object]) -> str:
    """How the function is called, without `self` and without types."""
    _, *parameters = inspect.signature(function).parameters.values()
    return f"`{name}{inspect.Signature([one.replace(annotation=one.empty) for one in parameters])}`"


def blocks() -> Iterator[str]:
    yield from ("# Python", prose(leanref.__doc__))
    for owner, module in (
        (LeanReward, "reward"),
        (leanref.client.Client, "client"),
        (leanref.client.AsyncClient, "client"),
    ):
        yield from (f"## leanref.{module}.{owner.__name__}", prose(owner.__doc__))
        for name, function in vars(owner).items():
            shown = {"__init__": owner.__name__, "__call__": "reward"}.get(name, name)
            if inspect.isfunction(function) and not shown.startswith("_"):
                yield from (f"### {shown}", _call(shown, function), prose(function.__doc__))
