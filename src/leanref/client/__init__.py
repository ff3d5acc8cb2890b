"""Typed clients for the leanref service: `Client`, and `AsyncClient` for asyncio.

    with Client("http://127.0.0.1:8000", token) as client:
        job = client.submit({"kind": "check-lean", "files": [{"id": "a", "source": "def a := 1"}]})
        for item in client.items(job.id):
            print(item["id"], item["verdict"])

Bad input raises `InputError`, and anything else that goes wrong raises `Fault`. Every request is safe to
repeat, and is repeated while the service is restarting or its queue is full. To read the source, start at
_blocking.py.
"""

from leanref.client._asynchronous import AsyncClient
from leanref.client._blocking import Client
from leanref.client._protocol import Forbidden, NotFound
from leanref.errors import Conflict
from leanref.wire import (
    AcceptedBatch,
    Batch,
    Counts,
    Environment,
    EpisodeList,
    EpisodeTask,
    Feedback,
    Job,
    Progress,
    Pruned,
    Readiness,
    SigningKey,
)

__all__ = [
    "AcceptedBatch",
    "AsyncClient",
    "Batch",
    "Client",
    "Conflict",
    "Counts",
    "Environment",
    "EpisodeList",
    "EpisodeTask",
    "Feedback",
    "Forbidden",
    "Job",
    "NotFound",
    "Progress",
    "Pruned",
    "Readiness",
    "SigningKey",
]
