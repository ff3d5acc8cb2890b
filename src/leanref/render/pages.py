"""HTML pages for an evaluation and a comparison. Each stands alone, with no script and nothing to load."""

from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from leanref.render.curves import curves
from leanref.render.evaluation import commonest_first, notes_on, score_table
from leanref.render.leaderboard import HEAD, sections
from leanref.results.evaluation import Evaluation
from leanref.scoring.standing import Standing
from leanref.tracks.registry import standing

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


def page_from(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def _page(title: str, runs: Sequence[Standing], parts: Sequence[tuple[Any, ...]]) -> bytes:
    """Each part has a heading, a table's head and rows, and some lines of text."""
    # With samples that have no verdict there is no chart, since its points would be mistaken for scores.
    chart = None if any(run.no_verdict for run in runs) else curves(runs)
    return page_from("page.html", title=title, chart=chart, names=[run.name for run in runs], parts=parts)


def evaluation_page(name: str, evaluation: Evaluation) -> bytes:
    report = evaluation.as_json()
    names = "Many samples that use one unknown name were probably written for another version of Mathlib."
    parts = [
        ("Score", *score_table(report), list(notes_on(report))),
        ("Why samples failed", ["kind", "samples"], commonest_first(evaluation.failures), []),
        ("Unknown names", ["name", "samples"], commonest_first(evaluation.unknown_names), [names]),
        ("Unsolved problems", ["problem"], [[problem] for problem in evaluation.unsolved], []),
    ]
    return _page(name, [standing(name, report)], [part for part in parts if part[2]])


def comparison_page(comparison: Mapping[str, Any], runs: Sequence[Standing]) -> bytes:
    parts = [(title, HEAD, rows, notes) for title, rows, notes in sections(comparison)]
    return _page(f"{len(runs)} runs compared", runs, parts)
