"""A check of some cores on this machine, for the commands that go on from its verdicts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leanref.catalog.model import Catalog
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.jobs.local import run_locally
from leanref.jobs.view import view
from leanref.lean.project.files import find_project
from leanref.render.progress import ProgressBar
from leanref.settings import Settings
from leanref.wire import Options


def checked_items(
    catalog: Catalog, folder: Path, settings: Settings, title: str, only: list[str] | None = None
) -> dict[str, dict[str, Any]]:
    """By id. It is the job of `leanref check`, so the two share their cached verdicts."""
    request, objects = CheckLean(catalog=catalog.tree.save(), only=only), catalog.tree.objects
    assert isinstance(objects, MemoryObjects)
    with ProgressBar(title) as bar:
        result = run_locally(
            request, Options(), objects, settings, bar.update, find_project(folder) or folder
        )
    return {item["id"]: item for item in view(result)["items"]}


def first_error(item: Mapping[str, Any]) -> str:
    errors = (found["message"].strip() for found in item["diagnostics"] if found["severity"] == "error")
    first_line = next(errors, item["verdict"]).partition("\n")[0]
    return f"{item['reason']}: {first_line}"
