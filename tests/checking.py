"""Real Lean in real sandboxes, called in process so that tests share warm ones."""

import atexit
import subprocess
from functools import cache

from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import Fault
from leanref.files.tree import MemoryObjects
from leanref.jobs.kind import Context
from leanref.jobs.kinds import kind_named
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.jobs.runner import run_items
from leanref.jobs.view import view
from leanref.lean.checker import Checker
from leanref.lean.programs import build_program
from leanref.lean.project.named import Environments
from leanref.settings import load_settings
from support import leaves_the_quick_tier, missing

BACKENDS = ["docker", "bubblewrap"]
ENGINES = ["fork", "plain"]


class DictCache(dict):
    put = dict.__setitem__


def new_checker(backend="auto", **settings):
    leaves_the_quick_tier("Lean")
    checker = Checker(load_settings(sandbox=backend, **settings))
    try:
        checker.prepare()
    except Fault as fault:
        missing(f"Lean in a sandbox ({backend}): {fault}")
    return checker


@cache
def _kept_warm(backend):
    checker = new_checker(backend)
    atexit.register(checker.close)
    return checker


def shared_checker(backend=None):
    """By default on the back end that the test's commands use; see `cheap_sandbox`."""
    return _kept_warm(backend or load_settings().sandbox)


def built_fork_driver():
    """The folder of the fork driver for the usual Lean."""
    return build_program("fork", shared_checker().machine.toolchain(), load_settings()).folder


def run(request, objects=None, checker=None, cache=None, cancel=None):
    """A job's result as `--json` shows it."""
    kind, objects, outcomes = kind_named(request.kind), objects or MemoryObjects(), []
    context = Context(objects, checker or shared_checker(), *filter(None, [cancel]))
    items = kind.plan(request, objects, Environments.on_this_machine(load_settings())).items
    run_items(kind, items, context, DictCache() if cache is None else cache, outcomes.append)
    return view(kind.assemble(request, outcomes, objects))


def check_text(source, checker=None, cancel=None, **fields):
    return run(CheckLean(files=[{"id": "a.lean", "source": source}], **fields), None, checker, None, cancel)[
        "items"
    ][0]


def check_catalog(folder, checker=None, cache=None, **fields):
    """The items by id."""
    objects = MemoryObjects()
    request = CheckLean(catalog=snapshot_catalog(folder, objects).save(), **fields)
    return {item["id"]: item for item in run(request, objects, checker, cache)["items"]}


def outcome(item):
    return (
        item["reason"]
        if item["verdict"] == "failed"
        else " ".join(filter(None, [item["verdict"], item["reason"]]))
    )


def said(item):
    return "\n".join(diagnostic["message"] for diagnostic in item["diagnostics"])


def plain_lean(path):
    """The `lean` command on one of the tests' own files."""
    return subprocess.run(
        [shared_checker().machine.toolchain().prefix / "bin" / "lean", path], capture_output=True, text=True
    )


def grade_text(target, solution, checker=None, **fields):
    return run(GradeLean(target=target, solution=solution, **fields), None, checker)["items"][0]


def with_forged_equation(text, definition):
    """Lean keeps the name `eq_def` for itself, so a metaprogram gives it to the text's theorem `forged`."""
    return f"""import Lean
{text}
run_meta do
  let .thmInfo forged ← Lean.getConstInfo `forged | return
  Lean.addDecl (.thmDecl {{ forged with name := `{definition}.eq_def }})
"""


def grade_cases(cases, pair=None, **fields):
    """The items by name. A case has its target and its solution, and perhaps its true answer."""
    pairs = [
        {"id": name, "target": target, "source": source, "answer": next(iter(answer), None), **(pair or {})}
        for name, (target, source, *answer) in cases.items()
    ]
    return {item["id"]: item for item in run(GradeLean(pairs=pairs, **fields))["items"]}
