"""Which of a Lean job's items one page shows, and in what order."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from leanref.errors import InputError
from leanref.files.tree import MemoryObjects
from leanref.jobs.blocked import blocked_lines, unlisted_culprits
from leanref.jobs.bodies import kind_of
from leanref.jobs.kind import Outcome
from leanref.jobs.stored import load_request, load_result
from leanref.jobs.view import item_view, view
from leanref.store import Store
from leanref.store.objects import Staged
from leanref.store.records import VERDICT_COLUMNS, JobRecord
from leanref.tracks.lean.track import UNANSWERED, shown_as
from leanref_service.dashboard.visit import page_of
from leanref_service.documents import public_item

FINDING_LISTS = ("findings", "unchecked", "waived", "notes")
_FINDINGS_LISTED = 100
_WORST_FIRST = {"failed": 0, "error": 1, "limit": 2, "blocked": 3, UNANSWERED: 4, "passed": 5}

Item = dict[str, Any]


@dataclass(frozen=True)
class ItemQuery:
    search: str = ""
    verdict: str = ""
    page: int | None = None


def _for_page(item: Item, in_full: bool) -> Item:
    return {**(item if in_full else public_item(item)), "shown_as": shown_as(item)}


def lean_view(store: Store, job: JobRecord, in_full: bool) -> dict[str, Any]:
    """A completed job's result, or only what every reader may see of it."""
    result = view(load_result(job, store.objects))
    return {**(result if in_full else {}), "items": [_for_page(item, in_full) for item in result["items"]]}


def _narrowed(items: Sequence[Item], asked: ItemQuery) -> tuple[list[Item], dict[str, int]]:
    """The items that match the search and the verdict, and the count for each verdict's tab."""

    def text(item: Item) -> str:
        why = UNANSWERED if item["shown_as"] == UNANSWERED else item["reason"]
        return f"{item['id']} {why or ''} {item.get('declaration') or ''}".casefold()

    found = [item for item in items if asked.search in text(item)]
    counts = Counter(item["shown_as"] for item in found)
    tabs = [*VERDICT_COLUMNS, *([UNANSWERED] if counts[UNANSWERED] else [])]
    return [item for item in found if asked.verdict in ("", item["shown_as"])], {
        one: counts[one] for one in tabs
    }


def _with_blocked_as_lines(items: Sequence[Item], result: Mapping[str, Any]) -> list[Item]:
    """Replaces blocked items with one line for each cause, which has the errors that no item shows."""
    if not any(item.get("blocked_by") for item in items):
        return list(items)
    culprits = unlisted_culprits(result)
    lines = [
        {
            "shown_as": "blocked",
            "id": line.ids[0],
            "blocked": line,
            "diagnostics": [one for name in line.by for one in culprits.pop(name, {}).get("diagnostics", ())],
        }
        for line in blocked_lines({**result, "items": items})
    ]
    return [*(item for item in items if not item.get("blocked_by")), *lines]


def _findings(result: Mapping[str, Any], search: str) -> dict[str, tuple[list[Item], int]]:
    """For a lint or an audit, the first entries of each list of findings, and that list's length."""
    lists = {
        name: [one for one in result[name] if search in f"{one['id']} {one['rule']}".casefold()]
        for name in FINDING_LISTS
        if name in result
    }
    return {name: (found[:_FINDINGS_LISTED], len(found)) for name, found in lists.items()}


def select(result: Mapping[str, Any], asked: ItemQuery) -> dict[str, Any]:
    """The values for one page of a `lean_view`. It keeps little else, since a helper process may send it
    back.
    """
    items, counts = _narrowed(result["items"], asked)
    items = _with_blocked_as_lines(items, result)
    page = page_of(sorted(items, key=lambda item: (_WORST_FIRST[item["shown_as"]], item["id"])), asked.page)
    execution = result.get("execution", {})
    named = {one.get("file") for item in page.rows for one in item.get("diagnostics", ())}
    sources = {name: digest for name, digest in execution.get("sources", {}).items() if name in named}
    return {
        "report": {
            **result,
            **dict.fromkeys(("items", *FINDING_LISTS), ()),
            "execution": {**execution, "sources": sources},
        },
        "findings": _findings(result, asked.search),
        "counts": counts,
        "unanswered": sum(item["shown_as"] == UNANSWERED for item in result["items"]),
        "page": page,
    }


def select_from_store(store: Store, job: JobRecord, in_full: bool, asked: ItemQuery) -> dict[str, Any]:
    return select(lean_view(store, job, in_full), asked)


def select_so_far(store: Store, job: JobRecord, in_full: bool, asked: ItemQuery) -> dict[str, Any]:
    """One page of a job that has no result. Items stay in the order of finishing, so none moves on
    a reload.
    """
    light = [
        {**_for_page({**outcome.get("data", {}), "reason": None, **outcome}, False), "turn": turn}
        for turn, outcome in enumerate(store.outcomes.all(job))
    ]
    items, counts = _narrowed(light, asked)
    page = page_of(items, asked.page)
    if in_full:
        outcomes = (outcome for item in page.rows for outcome in store.outcomes.page(job, item["turn"], 1))
        page = replace(page, rows=[_for_page(item_view(Outcome(**one)), True) for one in outcomes])
    unanswered = sum(item["shown_as"] == UNANSWERED for item in light)
    return {
        "report": {"execution": {"sources": {}}},
        "counts": counts,
        "unanswered": unanswered,
        "page": page,
    }


def select_of_cancelled(store: Store, job: JobRecord, asked: ItemQuery) -> dict[str, Any]:
    """One page of a cancelled job, with full details.

    Its finished items are assembled as for a result, to place and blame their errors, but nothing is stored.
    """
    request, objects = load_request(job, store.objects), Staged(store.objects)
    outcomes = [Outcome(**one) for one in store.outcomes.all(job)]
    try:
        result = view(kind_of(request).assemble(request, outcomes, objects))
    except InputError:  # The job would have ended with this refusal, and with no result either.
        return select_so_far(store, job, True, asked)
    finished = {
        "items": [_for_page(item, True) for item in result["items"]],
        "execution": result["execution"],
    }
    values = select(finished, asked)
    shown = MemoryObjects()
    for digest in values["report"]["execution"]["sources"].values():
        shown.put(objects.get(digest))
    return {**values, "objects": shown}
