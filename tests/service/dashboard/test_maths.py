from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref_service.dashboard import maths
from leanref_service.dashboard.maths import render


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], {}, ""
        self.feed(str(render(text)))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("text", "display"),
    [
        (r"so \(a<b\).", "inline"),
        ("so $a<b$.", "inline"),
        (r"so \[a<b\]", "block"),
        ("so $$\na<b\n$$", "block"),
        (r"so \begin{equation}a<b\end{equation}", "block"),
    ],
)
def test_each_delimiter_makes_a_formula(text, display):
    page = Parsed(text)
    assert page.attributes["display"] == display
    assert "a<b" in page.text and "\\" not in page.text and "$" not in page.text


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 or $6.",
        r"a \$x\$ b",
        "`f $x$ y` and ```\n$$x$$\n```",
        r"never \( closed $$ nor \[ this",
        "<script>alert(1)</script> <a href='/x'>x</a> [x](/y) **bold** &amp;",
    ],
)
def test_what_is_no_formula_stays_as_it_is(text):
    page = Parsed(text)
    assert (page.tags, page.text) == ([], text)


@pytest.mark.parametrize(
    "latex",
    [
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x}",
        r"\phantom{not} true",
        r"\color{white} not",
        r"\llap{not} true",
        r"\hspace{not} true",
        r"\def\a{\a\a}\a",
        r"\newcommand{\a}{\a\a}\a",
        r"\text{&#x3C;b&#x3E;}",
        r"\frac{",
        "{" * 1500 + "x" + "}" * 1500,
        "x" * (maths.MAX_FORMULA + 1),
    ],
    ids=lambda latex: latex[:20],
)
def test_a_formula_that_would_link_hide_or_loop_is_shown_as_written(latex):
    page = Parsed(rf"\({latex}\)")
    assert (page.tags, page.text) == (["code"], rf"\({latex}\)")


@pytest.mark.parametrize(
    ("latex", "shown"),
    [
        (r"\text{<script>alert(1)</script>}", "<script>alert(1)</script>"),
        (r"\mathbb E \mathbf{xy} \mathbb{R}", "𝔼𝐱𝐲ℝ"),
        (r"a \not= b \not\le c", "a≠b≰c"),
        ("50% + x", "50%+x"),
        (r"\begin{aligned}a&=b\\c&=d\end{aligned}", "a=bc=d"),
    ],
)
def test_a_formula_shows_what_it_says(latex, shown):
    page = Parsed(rf"\({latex}\)")
    assert (page.tags[0], page.text) == ("math", shown)


def test_spacing_cannot_move_text_out_of_sight():
    assert "width" not in Parsed(r"\(\hspace{-9999em}x\hspace{9999em}\)").attributes


def test_direction_controls_are_shown():
    assert Parsed("a\u202eb").text == "a[U+202E]b"


def test_formulas_past_the_limit_stay_text():
    formula = r"$\text{" + "x" * 991 + "}$ "
    page = Parsed(formula * 102)
    assert page.tags.count("math") == 100 and page.text.endswith(formula * 2)


PIECES = [
    *"${}<>&\"'^_ x",
    *(r"\(", r"\)", r"\text{", r"\frac", r"\hspace{", r"\left", r"\right", r"\big", r"\mathbf", r"\verb|"),
    *("<img src=x onerror=y>", "</math>", '" onclick="x', r"\begin{array}{", r"\end{array}", r"\genfrac"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_only_mathml_is_ever_markup(text):
    page = Parsed(rf"\[{text}\]")
    assert all(tag in ("span", "code") or tag in maths._TAGS for tag in page.tags)
    assert not any(name.startswith("on") or name in ("href", "src", "style") for name in page.attributes)
