"""What `regrade` found, for a person to read."""

from leanref.render.columns import print_columns
from leanref.render.evaluation import with_interval
from leanref.render.terminal import print_lines
from leanref.results.regrading import Regrading, Side

_MAX_ROWS = 60


def _scores(title: str, side: Side, metrics: list[str]) -> list[str]:
    figures = (side.metrics.get(name) for name in metrics)
    cells = [with_interval(one.score, one.interval) if one else "" for one in figures]
    return [f"{title} ({side.version})" if side.version else title, f"{side.solved} of {side.tasks}", *cells]


def show_regrading(found: Regrading) -> None:
    rows = found.answers
    if len(rows) > _MAX_ROWS:  # Those that can move the score come first.
        others = (one for one in rows if one.state != "kept")
        rows = sorted(others, key=lambda one: (one.before == "passed") == (one.after == "passed"))[:_MAX_ROWS]
    if rows:
        cells = [[one.task, one.attempt, one.state, one.before, one.after] for one in rows]
        print_columns(["task", "attempt", "state", "before", "after"], cells)
    if more := len(found.answers) - len(rows):
        print(f"... and {more:,} more, which --json has")
    print_lines("", ", ".join(f"{count:,} {state}" for state, count in found.summary.items()), "")
    metrics = list({**found.before.metrics, **found.after.metrics})
    scores = [_scores("before", found.before, metrics), _scores("after", found.after, metrics)]
    print_columns(["score", "solved", *(f"{name} (95% interval)" for name in metrics)], scores)
    unjudged = [f"Answers with no verdict: {found.after.no_verdict:,}. The score after is a lower bound."]
    print_lines(
        *found.notes, *unjudged * bool(found.after.no_verdict), f"result_sha256 {found.after.result_sha256}"
    )
