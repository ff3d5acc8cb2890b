"""What the verdicts of a Lean result hold under. Runs that differ in it are not comparable."""

from collections.abc import Iterable, Mapping
from typing import Any


def _shared(values: Iterable[Any]) -> Any:
    """The one value that they have, or all of them if there are several."""
    found = sorted(set(values) - {None})
    return found if len(found) > 1 else next(iter(found), None)


def lean_conditions(result: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """`result` is as `--json` shows it. The back end, the engine and the machine change no verdict."""
    limits = [sandbox["limits"] for sandbox in result["execution"]["sandboxes"]]
    granted = {name: _shared(one[name] for one in limits) for name in ("timeout", "memory_mb")}
    dependencies = _shared(item.get("dependencies_sha256") for item in result["items"])
    environment = {"toolchain": result["toolchain"]["name"], "dependencies_sha256": dependencies}
    # A catalog's tasks each have their own. Loose texts have those of the environment.
    options = [item["lean_options"] for item in result["items"] if item.get("lean_options")]
    if options and "catalog" not in result:
        environment["lean_options"] = options[0]
    return {"policy": {**result["policy"], **granted}, "environment": environment}
