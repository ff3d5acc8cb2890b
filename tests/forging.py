"""Altering what leanref wrote, as someone would who knows how it is hashed."""

import json
import re

from leanref.files.hashing import jsonl, pretty, sha256
from leanref.files.tree import list_files


def load(path):
    data = path.read_bytes()
    return list(map(json.loads, data.splitlines())) if path.suffix == ".jsonl" else json.loads(data)


def edit(path, change):
    value = load(path)
    change(value)
    path.write_bytes(jsonl(value) if path.suffix == ".jsonl" else pretty(value))


def hash_again(folder, but=None):
    """Renews every hash of a whole file, so that only what is derived can give the change away."""
    for name in {"execution.json", "reference-check.json"} - {but}:
        if (folder / name).exists() and (folder / "result.json").exists():
            digest = sha256((folder / "result.json").read_bytes())
            edit(folder / name, lambda value, digest=digest: value.update(result_sha256=digest))
    if but != "manifest.json" and (folder / "manifest.json").exists():
        names = set(list_files(folder)) - {"manifest.json", "signature.json", "adjudication-template.json"}
        hashes = {name: sha256((folder / name).read_bytes()) for name in names}
        edit(folder / "manifest.json", lambda value: value.update(files=hashes))


def places(value, path=()):
    """The path of every field and element, at any depth."""
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, inner in steps:
        yield (*path, step)
        yield from places(inner, (*path, step))


def part_name(path):
    return "".join("[]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def _another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1
    if isinstance(value, str) and re.fullmatch("[0-9a-f]{64}", value):
        return sha256(value)
    if isinstance(value, str):
        return {"passed": "failed", "failed": "passed"}.get(value, f"{value}x")
    return "x"


def alter(value, path, how):
    """Changes or removes what is at `path`, or adds something beside it. Gives the path of the change."""
    for step in path[:-1]:
        value = value[step]
    if how == "change":
        value[path[-1]] = _another(value[path[-1]])
    elif how == "remove":
        del value[path[-1]]
    elif isinstance(value, dict):
        value["added"] = 1
        return (*path[:-1], "added")
    else:
        value.append(value[path[-1]])
    return path
