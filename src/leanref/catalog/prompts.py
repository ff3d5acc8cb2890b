"""Builds the prompt rows that a model is given for a core. They hold no answer."""

from collections.abc import Mapping
from typing import Any

from leanref.catalog.model import Catalog, Core
from leanref.catalog.schema import LEAN_TRACK, PROSE_TRACK
from leanref.catalog.wording import phrase
from leanref.errors import InputError

_COPIED = ("id", "family", "domain", "library_domains", "skills", "title", "split", "assumptions")
_PAGES = ("id", "book_page", "pdf_page", "book_page_end", "pdf_page_end", "wording_status")


def prompt_row(catalog: Catalog, core: Core, track: str) -> dict[str, Any]:
    if core.failure:
        raise InputError(core.failure)
    if core.unwritten:
        raise InputError(f"core {core.id} is a draft; write its {', '.join(core.unwritten)} first")
    if track not in core.row["track_levels"]:
        raise InputError(f"core {core.id} has no {track} track")
    if track == PROSE_TRACK:
        return prose_prompt_row(core.row)
    return _prompt(core.row, LEAN_TRACK, phrase(catalog.wording, "lean.preamble") + core.row["lean_task"])


def prose_prompt_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """The natural-language prompt of a materialised core. It needs no catalog."""
    return _prompt(row, PROSE_TRACK, row["question"])


def _prompt(row: Mapping[str, Any], track: str, question: str) -> dict[str, Any]:
    prompt = {name: row[name] for name in (*_COPIED, "binding_sha256")}
    prompt |= {"track": track, "level": row["track_levels"][track], "question": question}
    if isinstance(row.get("textbook_exercise"), dict):
        prompt["exercise_source"] = _exercise_source(row["textbook_exercise"])
    return prompt


def _exercise_source(exercise: Mapping[str, Any]) -> dict[str, Any]:
    book = exercise["book"] if isinstance(exercise.get("book"), dict) else {}
    source = {name: exercise[name] for name in _PAGES if name in exercise}
    source |= {name: book[name] for name in ("title", "authors", "edition") if name in book}
    if "number" in exercise:
        source["exercise"] = exercise["number"]
    if "pdf_url" in book and "pdf_page" in exercise:
        source["source_url"] = f"{book['pdf_url']}#page={exercise['pdf_page']}"
    return source
