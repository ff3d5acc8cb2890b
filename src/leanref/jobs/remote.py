"""Sending a job's inputs to a service, and fetching its result."""

from collections.abc import Iterable, Mapping
from typing import Any

from leanref.client import Client
from leanref.errors import Fault
from leanref.files.tree import MemoryObjects, Tree
from leanref.jobs.kind import Result
from leanref.jobs.signing import require_key_is_no_input
from leanref.settings import Settings
from leanref.wire import TREE_FIELDS, Job


def upload_inputs(
    client: Client, bodies: Iterable[Mapping[str, Any]], objects: MemoryObjects, settings: Settings
) -> None:
    """Uploads what the service lacks. A catalog that it has needs no `upload` scope."""
    require_key_is_no_input(objects, settings)
    values = {(name, value) for body in bodies for name, value in body.items() if isinstance(value, str)}
    trees = sorted({value for name, value in values if name in TREE_FIELDS and value in objects.held})
    new = [digest for digest in trees if not client.has_catalog(digest)]
    wanted = dict(objects.held)
    named = {value for name, value in values if name not in TREE_FIELDS}
    for digest in set(trees) - set(new):
        for had in {digest, *Tree.load(digest, objects).hashes.values()} - named:
            wanted.pop(had, None)
    client.upload_missing(wanted)
    for digest in new:
        if client.upload_catalog(objects.get(digest)) != digest:
            raise Fault(
                "the service gave the catalog another hash; use the same version of leanref as it does"
            )


def fetch_result(client: Client, job: Job) -> Result:
    job.require_completed()
    files = client.files(job)
    if job.main not in files or (job.files or {})[job.main] != job.result_sha256:
        raise Fault(f"the files of job {job.id} do not have its result's hash")
    return Result(files, job.main, job.summary or {})
