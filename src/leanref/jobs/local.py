"""Running a job in this process, with no queue. It is stored as a queued job would be."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from leanref.files.tree import MemoryObjects
from leanref.jobs.bodies import kind_of
from leanref.jobs.kind import Context, Item, Outcome, Request, Result
from leanref.jobs.runner import run_to_the_end
from leanref.jobs.signing import require_key_is_no_input
from leanref.jobs.stored import assemble_job, plan_job, published_key
from leanref.lean.checker import Checker
from leanref.lean.project.named import Environments
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.jobs import Idempotency
from leanref.store.objects import Staged
from leanref.store.records import JobRecord, NewResult
from leanref.store.tokens import LOCAL
from leanref.wire import Options


def run_and_store(
    request: Request,
    options: Options,
    context: Context,
    store: Store,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    once: Idempotency | None = None,
) -> tuple[JobRecord, NewResult]:
    """Runs a job and stores it. The caller owns the store and the checker, and may use them again."""
    started, settings, objects = time.monotonic(), context.checker.settings, Staged(context.objects)
    job = plan_job(request, options, objects, LOCAL, Environments.on_this_machine(settings))
    items = [Item(name, data) for name, data in job.items]
    outcomes: dict[str, Outcome] = {}

    def keep(outcome: Outcome) -> None:
        outcomes[outcome.id] = outcome
        on_progress(len(outcomes), len(job.items))

    key = published_key(settings, store)
    on_progress(0, len(items))
    staged = replace(context, objects=objects)
    run_to_the_end(kind_of(request), items, staged, store.cache, keep, use_cache=not options.no_cache)
    result = assemble_job(request, [outcomes[name] for name, _ in job.items], objects, key)
    lacking = store.objects.missing(job.inputs | result.needs)
    job = replace(job, objects={**job.objects, **{digest: objects.get(digest) for digest in lacking}})
    return store.jobs.add_finished(job, result, time.monotonic() - started, once), result


def run_locally(
    request: Request,
    options: Options,
    inputs: MemoryObjects,
    settings: Settings,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    project: Path | None = None,
) -> Result:
    """Runs one job with a store and a checker of its own.

    `project` is the folder that the inputs came from, whose build Lake may reuse.
    """
    require_key_is_no_input(inputs, settings)
    with Store(settings) as store, Checker(settings, project) as checker:
        _, result = run_and_store(request, options, Context(inputs, checker), store, on_progress)
    # Callers look up what the result names, such as sources, in the objects that they gave.
    inputs.held.update(result.objects)
    return Result(result.files, result.main, result.summary)
