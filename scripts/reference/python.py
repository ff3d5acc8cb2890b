"""The page of the public Python classes, from their docstrings."""

import inspect
from collections.abc import Callable, Iterator

from leanref.client import AsyncClient, Client
from leanref.reward import LeanReward
from reference.markdown import prose


def _call(name: str, function: Callable[..., object]) -> str:
    """How the function is called, without `self` and without types."""
    _, *parameters = inspect.signature(function).parameters.values()
    return f"`{name}{inspect.Signature([one.replace(annotation=one.empty) for one in parameters])}`"


def _methods(owner: type) -> dict[str, Callable[..., object]]:
    """The public methods, by the names under which they are called."""
    special = {"__init__": owner.__name__, "__call__": "reward"}
    named = {special.get(name, name): one for name, one in vars(owner).items() if inspect.isfunction(one)}
    return {name: function for name, function in named.items() if not name.startswith("_")}


def blocks() -> Iterator[str]:
    yield from (
        "# Python",
        "These classes are public, with the errors and the documents that `leanref` and `leanref.client` "
        "export. Every other module is private, and may change.",
    )
    for owner, module in ((LeanReward, "reward"), (Client, "client")):
        yield from (f"## leanref.{module}.{owner.__name__}", prose(owner.__doc__))
        for name, function in _methods(owner).items():
            yield from (f"### {name}", _call(name, function), prose(function.__doc__))
    yield from ("## leanref.client.AsyncClient", prose(AsyncClient.__doc__))
    yield "Its methods work as in `Client`, but are awaited. Iterate over `items` with `async for`."
    yield "\n".join(f"- {_call(name, function)}" for name, function in _methods(AsyncClient).items())
