"""Converts a kind's plans and results to the store's records, and back."""

import json
from collections.abc import Sequence

from leanref.errors import Fault, TooLarge
from leanref.files.hashing import json_line
from leanref.files.keys import PrivateKey
from leanref.files.sealing import SIGNATURE
from leanref.files.tree import Objects
from leanref.jobs.bodies import body_bytes, kind_of
from leanref.jobs.kind import Outcome, Request, Result
from leanref.jobs.kinds import kind_named
from leanref.jobs.signing import sign_result, signing_key
from leanref.lean.project.named import Environments
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.objects import Staged
from leanref.store.records import JobRecord, Lane, NewJob, NewResult
from leanref.wire import Options


def plan_job(
    request: Request, options: Options, objects: Staged, owner: str, environments: Environments
) -> NewJob:
    kind, settings = kind_of(request), environments.settings
    plan = kind.plan(request, objects, environments)
    if len(plan.items) > settings.max_items:
        raise TooLarge(f"{len(plan.items):,} items are more than the limit of {settings.max_items:,} a job")
    body = body_bytes(request)
    return NewJob(
        kind=kind.name,
        lane=Lane.LEAN if kind.uses_lean else Lane.PLAIN,
        request=body,
        items=[(item.id, item.data) for item in plan.items],
        owner=owner,
        scope=kind.scope(request),
        inputs=plan.inputs | objects.used,
        objects=objects.unsaved(),
        environment=plan.environment,
        toolchain=plan.toolchain,
        claim=plan.claim,
        keep=kind.keep or plan.keep,
        priority=options.priority or 0,
        labels=options.labels,
        no_cache=options.no_cache,
        input_bytes=len(body) + objects.bytes_read,
    )


def published_key(settings: Settings, store: Store) -> PrivateKey | None:
    """The key to sign with, or None. Its public half is first added to the store's list of keys."""
    if key := signing_key(settings):
        store.keys.publish(key.public)
    return key


def assemble_job(
    request: Request, outcomes: Sequence[Outcome], objects: Staged, key: PrivateKey | None
) -> NewResult:
    result = kind_of(request).assemble(request, outcomes, objects)
    signature = (
        {SIGNATURE: sign_result(key, request, outcomes, result)} if key and kind_of(request).is_signed else {}
    )
    return NewResult(
        files={**result.files, **signature},
        main=result.main,
        summary=json.loads(json_line(result.summary)),
        outcomes=[vars(outcome) for outcome in outcomes],
        needs=frozenset(objects.used),
        objects=objects.unsaved(),
    )


def load_request(job: JobRecord, objects: Objects) -> Request:
    request: Request = kind_named(job.kind).request.model_validate_json(objects.get(job.request_sha256))
    return request


def load_result(job: JobRecord, objects: Objects) -> Result:
    if job.files is None or job.main is None or job.summary is None:
        raise Fault(f"job {job.id} is {job.state} and has no result")
    return Result({name: objects.get(digest) for name, digest in job.files.items()}, job.main, job.summary)
