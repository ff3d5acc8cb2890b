"""Renders untrusted Markdown and LaTeX as HTML that shows all that was written, and links to nothing."""

import html
import re
import time
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from leanref_service.dashboard import formulas
from leanref_service.dashboard.typesetter import Typesetter

MAX_TEXT = 200_000
MAX_FORMULAS = 5000
# The processor time that all the texts of one page may use.
PAGE_SECONDS = 3.0

# Stands for a formula while Markdown is read. It is a private-use character, which `visible` spells out.
_HOLE = "\ue000"
# Characters that are invisible, or that reorder the text around them so that it misleads.
_UNSEEN = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
    f"\U000e0000-\U000e007f{_HOLE}]"
)
_STARS = re.compile(r"\*+|_+")
_BEFORE_EMPHASIS = "([\"'“‘—–"
# The characters that Markdown may turn into layout, and so need not appear in its output.
_MARKUP = re.compile(r"[\s*_`~#>|:+\-.)\\]+")
_LIST_ITEM = re.compile(r'<li value="(\d+)"[^>]*>')
_BULLETS = {"-": "minus", "+": "plus", "*": "star"}


class _NotShown(Exception):
    """A text cannot be shown as Markdown. The message says why."""


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda match: f"[U+{ord(match[0]):04X}]", text)


def _check_time(deadline: float) -> None:
    if time.thread_time() >= deadline:
        raise _NotShown("formatting this page took too long")


def _watch_the_time(state: Any, *_: Any) -> bool:
    """A Markdown rule that only checks the deadline. It matches nothing, and is tried before the others."""
    _check_time(state.env["deadline"])
    return False


def _keep_operators(state: StateInline, silent: bool) -> bool:
    """A Markdown rule that keeps the signs in `2*3*4`, `f^*g` and `S\\{0}`, which would be read as markup."""
    source, start = state.src, state.pos
    if source[start] == "\\" and source[start + 1 : start + 2] not in ("*", "_", "$", "`", "#"):
        end = start + 1
    elif stars := _STARS.match(source, start):
        end, run = stars.end(), state.scanDelims(start, True)
        begins_word = start == 0 or source[start - 1].isspace() or source[start - 1] in _BEFORE_EMPHASIS
        ends_bold = run.length > 1 and run.can_close and source[end : end + 1] in ".,:;"
        if not run.can_open or ends_bold or (begins_word and not run.can_close):
            return False
    else:
        return False
    if not silent:
        state.pending += source[start:end]
    state.pos = end
    return True


def _parser(*more: str) -> MarkdownIt:
    # No links, images, HTML or entities. Nor indented code or underlined headings, which a model writes
    # only by accident, as when a line holds just "=".
    rules = ["heading", "list", "blockquote", "hr", "fence", "backticks", "emphasis", "escape", "newline"]
    parser = MarkdownIt("zero", {"breaks": True}).enable([*rules, *more])
    parser.block.ruler.before("table", "time", _watch_the_time)
    parser.inline.ruler.before("text", "time", _watch_the_time)
    parser.inline.ruler.before("escape", "operators", _keep_operators)
    return parser


# A table drops the extra cells of a row, as when a cell has |x|. The second parser, with no tables, is for
# that.
_PARSERS = (_parser("table"), _parser())


def _adapt(tokens: Sequence[Token]) -> None:
    for token in tokens:
        if token.type == "list_item_open":
            # The number or sign as written: "3." after "1." stays 3, and "- x" may be a negative.
            token.attrs = {"value": token.info} if token.info else {"class": _BULLETS[token.markup]}
            if len(token.info) > 2:
                token.attrs["class"] = "long"
        elif token.type in ("heading_open", "heading_close"):
            # A text's headings rank below the page's own, so that none can pass for one of those.
            token.tag = f"h{min(int(token.tag[1]) + 3, 6)}"
        elif token.type == "fence" and token.info:
            token.content, token.info = f"{token.markup}{token.info}\n{token.content}", ""
        elif style := token.attrs.pop("style", None):
            token.attrs["class"] = str(style).removeprefix("text-align:")


def _shows_all(page: str, text: str) -> bool:
    shown = html.unescape(re.sub("<[^>]*>", "", _LIST_ITEM.sub(r"\1", page)))
    return _MARKUP.sub("", shown) == _MARKUP.sub("", text)


def _markdown(text: str, deadline: float) -> str:
    for parser in _PARSERS:
        tokens = parser.parse(text, {"deadline": deadline})
        _adapt(tokens)
        page: str = parser.renderer.render(tokens, parser.options, {})
        if _shows_all(page, text):
            return page
    raise _NotShown("Markdown would leave a part of it out")


def _element(formula: formulas.Formula, text: str, typeset: Typesetter) -> Markup:
    element = Markup('<tex-formula class="{} {}" title="{}">{}</tex-formula>')
    kind, source = "display" if formula.display else "inline", text[formula.start : formula.end]
    if mathml := typeset(formula.tex, formula.display):
        return element.format(kind, "drawn", source, Markup(mathml))
    return element.format(kind, "source", "Shown as written", source)


def _formatted(text: str, deadline: float, typeset: Typesetter) -> Markup:
    if len(text) > MAX_TEXT:
        raise _NotShown(f"it has more than {MAX_TEXT:,} characters")
    between, elements, position = [], [], 0
    for formula in formulas.search(text):
        _check_time(deadline)
        if formula:
            between.append(text[position : formula.start])
            elements.append(_element(formula, text, typeset))
            position = formula.end
    if len(elements) > MAX_FORMULAS:
        raise _NotShown(f"it has more than {MAX_FORMULAS:,} formulas")
    parts = _markdown(_HOLE.join([*between, text[position:]]), deadline).split(_HOLE)
    return Markup("".join(f"{part}{element}" for part, element in zip_longest(parts, elements, fillvalue="")))


class Writer:
    """Formats the texts of one page. Once they have used up its time, the rest are shown as written."""

    def __init__(self, seconds: float = PAGE_SECONDS) -> None:
        self._seconds_left = seconds
        self._typeset = Typesetter()

    def __call__(self, text: object) -> Markup:
        source = visible(str(text)).replace("\r\n", "\n").replace("\r", "\n")
        began = time.thread_time()
        try:
            body = _formatted(source, began + self._seconds_left, self._typeset)
        except _NotShown as reason:
            plain = Markup('<small>Shown as written, since {}.</small><p class="prose">{}</p>')
            body = plain.format(reason, source)
        self._seconds_left -= time.thread_time() - began
        return Markup('<div class="written">{}</div>').format(body)
