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
from leanref.store.objects import Staged
from leanref.store.tokens import LOCAL
from leanref.wire import Options


def run_locally(
    request: Request,
    options: Options,
    inputs: MemoryObjects,
    settings: Settings,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    project: Path | None = None,
) -> Result:
    """`project` is the folder that the inputs came from, whose build Lake may reuse."""
    started = time.monotonic()
    require_key_is_no_input(inputs, settings)
    objects = Staged(inputs)
    job = plan_job(request, options, objects, LOCAL, Environments.on_this_machine(settings))
    items = [Item(name, data) for name, data in job.items]
    outcomes: dict[str, Outcome] = {}

    def keep(outcome: Outcome) -> None:
        outcomes[outcome.id] = outcome
        on_progress(len(outcomes), len(job.items))

    with Store(settings) as store:
        key = published_key(settings, store)
        on_progress(0, len(items))
        with Checker(settings, project) as checker:
            context, use_cache = Context(objects, checker), not options.no_cache
            run_to_the_end(kind_of(request), items, context, store.cache, keep, use_cache=use_cache)
        result = assemble_job(request, [outcomes[name] for name, _ in job.items], objects, key)
        lacking = store.objects.missing((job.inputs | result.needs) & inputs.held.keys())
        job = replace(job, objects={**job.objects, **{digest: inputs.get(digest) for digest in lacking}})
        store.jobs.add_finished(job, result, time.monotonic() - started)
    # Callers look up what the result names, such as sources, in the objects that they gave.
    inputs.held.update(result.objects)
    return Result(result.files, result.main, result.summary)
