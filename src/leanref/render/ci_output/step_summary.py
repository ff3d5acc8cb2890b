"""The step summary of GitHub Actions: the counts, what changed, and each failure."""

import html
from collections import Counter
from collections.abc import Iterable, Iterator

from leanref.common import some_of
from leanref.jobs.blocked import blocked_lines
from leanref.jobs.change_words import HEADINGS, caveats, grouped, headline, overview, versions
from leanref.render.ci_output.words import Json, details, outcome, short, title, unblocked
from leanref.render.terminal import inert

# GitHub drops a summary above 1 MiB, so each kind of change, and the failures, get a limited size.
_BYTES_OF_A_KIND = 50_000
_BYTES_OF_FAILURES = 400_000
_MAX_VERSIONS = 6


def _html(text: str, limit: int = 4000) -> str:
    """Escapes text for an HTML block. Newlines are escaped too, since Markdown resumes after a blank line."""
    return html.escape(inert(short(text, limit))).replace("\n", "&#10;")


def _within(size: int, blocks: Iterable[str], rest: str) -> Iterator[str]:
    """Yields the blocks that fit in `size` bytes, then the number of the others followed by `rest`."""
    remaining = iter(blocks)
    for block in remaining:
        if (size := size - len(block.encode()) - 2) < 0:
            yield f"<p>{1 + sum(1 for _ in remaining)} {rest}</p>"
        else:
            yield block


def _change(ids: list[str], change: Json) -> str:
    def cell(text: str | None) -> str:
        return f"<td><pre>{_html(text, 1500)}</pre></td>" if text else "<td>not used</td>"

    parts = list(versions(change))
    rows = [
        f"<tr><td>{_html(name)}</td>{cell(old)}{cell(new)}</tr>" for name, old, new in parts[:_MAX_VERSIONS]
    ]
    if rest := [name for name, _, _ in parts[_MAX_VERSIONS:]]:
        rows.append(f'<tr><td colspan="3">and also {_html(some_of(rest))}</td></tr>')
    table = f"<table><tr><th></th><th>Before</th><th>Now</th></tr>{''.join(rows)}</table>" if rows else ""
    return f"<p>{_html(headline(ids, change))}</p>{table}"


def _changes(view: Json) -> Iterator[str]:
    yield f"<h4>{_html(overview(view))}</h4>"
    if refused := view["baseline"].get("refused"):
        names = _html(some_of(list(refused)))
        yield f"<p><b>The run fails, since statements changed or could not be compared: {names}.</b></p>"
    for kind, groups in grouped(view["changes"]).items():
        yield f"**{HEADINGS[kind]}**"
        yield from _within(
            _BYTES_OF_A_KIND, (_change(*group) for group in groups), "more; --json lists them."
        )
    yield from (f"<p>{_html(caveat)}</p>" for caveat in caveats(view["baseline"]))


def _failures(view: Json) -> Iterator[str]:
    failures = (item for item in unblocked(view) if item["verdict"] != "passed")
    for shown, item in enumerate(failures):
        heading = f"<summary><code>{_html(title(item))}</code>: {_html(outcome(item))}</summary>"
        text = _html(details(item) or "No diagnostics.")
        yield f"<details{' open' if shown < 10 else ''}>{heading}<pre>{text}</pre></details>"
    yield from (f"<p>{_html(group.text)}</p>" for group in blocked_lines(view))


def step_summary(view: Json) -> str:
    items = view["items"]
    counts = Counter(item["verdict"] for item in items)
    others = "".join(f", {counts[verdict]} {verdict}" for verdict in sorted(counts.keys() - {"passed"}))
    cached = sum(bool(item.get("cached")) for item in items)
    parts = [
        f"### leanref: {counts['passed']} of {len(items)} passed{others}",
        f"{cached} from the cache. Result `{view['result_sha256']}`",
        *_within(_BYTES_OF_FAILURES, _failures(view), "more did not pass; the log lists them."),
        *(_changes(view) if "baseline" in view else ()),
    ]
    return "\n\n".join(parts) + "\n\n"
