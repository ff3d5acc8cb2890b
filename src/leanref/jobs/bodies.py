"""Reading a job's body: its kind's request, and the options that every kind has."""

import json
from dataclasses import replace
from typing import Any

from leanref.errors import InputError
from leanref.files.fields import Problems
from leanref.files.reading import Document, JsonPath
from leanref.jobs.kind import Kind, Request
from leanref.jobs.kinds import NAMES, kind_named
from leanref.wire import Options


def kind_of(request: Request) -> Kind[Any]:
    return kind_named(vars(request)["kind"])


def body_of(request: Request) -> dict[str, Any]:
    return {
        "kind": kind_of(request).name,
        **request.model_dump(mode="json", by_alias=True, exclude_unset=True),
    }


def body_bytes(request: Request) -> bytes:
    """The body as it is stored. `json_line` would not do: it sorts keys, and so reorders the request."""
    return json.dumps(body_of(request), ensure_ascii=False).encode()


def _nested_at(value: Any, path: JsonPath) -> Any:
    """Wraps `value` so that it stands at `path`, and problems in it still name their true place and line."""
    for step in reversed(path):
        value = {step: value}
    return value


def read_body(document: Document, path: JsonPath = ()) -> tuple[Request, Options]:
    body = document.value
    for step in path:
        body = body[step]
    if not isinstance(body, dict) or body.get("kind") not in NAMES:
        cause = f"a job is an object whose kind is one of {', '.join(NAMES)}"
        raise InputError(document.problem(cause, (*path, "kind")))
    fields = {name: value for name, value in body.items() if name not in Options.model_fields}
    problems = Problems()
    with problems.collect():
        own = replace(document, value=_nested_at(fields, path))
        request = own.parse(kind_named(body["kind"]).request, path)
    with problems.collect():
        options = document.parse(Options, path)
    problems.refuse()
    return request, options
