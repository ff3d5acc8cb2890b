"""The page of routes and job bodies, from the service's routers and the kinds' request models."""

from collections.abc import Iterator
from typing import Any

from leanref.jobs.kinds import NAMES, kind_named
from leanref.jobs.kinds.grade_lean import Pair
from leanref.jobs.lean_kind import LeanRequest
from leanref.lean.policy import Policy
from leanref.wire import Budget, Job, Options, StepRequest
from leanref_service.routes import batches, episodes, jobs, kimina, objects, operations
from leanref_service.routes.common import Admin, Caller, Reader, Submitter, Uploader
from reference.markdown import default, fields, prose, table, written_fields

_TOKENS = {
    needed.__metadata__[0].dependency: words
    for needed, words in (
        (Reader, "the scope `read`"),
        (Submitter, "the scope `submit`"),
        (Uploader, "the scope `upload`"),
        (Admin, "the scope `admin`"),
        (Caller, "the token that opened the run, the run's own token, or the scope `admin`"),
    )
}
_POLICY = (
    "A job's [`policy`](../reference/verdicts.md#policy) says what a solution may import and rest on. Its "
    "lists of modules and axioms add to the catalog's, or to the target's imports and the standard axioms."
)


def _dependencies(dependant: Any) -> Iterator[Any]:
    yield dependant
    for inner in dependant.dependencies:
        yield from _dependencies(inner)


def _route(route: Any) -> Iterator[str]:
    parts = list(_dependencies(route.dependant))
    token = next((_TOKENS[part.call] for part in parts if part.call in _TOKENS), "no token")
    yield from (f"### {min(route.methods)} {route.path_format}", prose(route.description))
    # A route that checks for more than its dependencies do says so in its own words.
    if "It needs" not in " ".join(route.description.split()):
        yield f"It needs {token}."
    rows = [
        (f"`{one.alias}`", default(one.field_info), prose(one.field_info.description))
        for part in parts
        for one in (*part.query_params, *part.header_params)
    ]
    if rows:
        yield table(["Query or header", "Default", "Meaning"], rows)


def blocks() -> Iterator[str]:
    yield from ("# Routes and jobs", "[The API](../reference/api.md) explains states, errors and scopes.")
    yield from (
        "## Jobs",
        "Sending a job needs the scope `submit`, unless its kind names another below.",
        "A job's body has its `kind`, that kind's fields, and perhaps these:",
        fields(Options),
    )
    yield from ("The kinds that run Lean also take these:", fields(LeanRequest, without={"kind"}))
    for name in NAMES:
        request = kind_named(name).request
        shared = LeanRequest.model_fields if issubclass(request, LeanRequest) else ()
        yield from (f"### {name}", prose(request.__doc__), fields(request, without={"kind", *shared}))
    yield "## Parts of a body"
    for title, use, model in (
        ("A pair", "Each of a `grade-lean` job's `pairs` has:", Pair),
        ("A policy", _POLICY, Policy),
        ("A budget", "The `budget` of an `open-episodes` job holds for each episode. It has:", Budget),
        ("A step", "The body of `POST /v1/episodes/{run_id}/steps` has:", StepRequest),
        ("Kimina's request", "The body of `POST /api/check` has:", kimina.CheckRequest),
        ("Kimina's older request", "The body of `POST /verify` has:", kimina.VerifyRequest),
    ):
        yield from (f"### {title}", use, fields(model))
    yield from ("## A job, as the service shows it", written_fields(Job), "## Routes")
    for module in (jobs, batches, objects, episodes, operations, kimina):
        for route in module.router.routes:
            if route.include_in_schema or module is episodes:
                yield from _route(route)
