"""A response is shown whole, with its Markdown and its mathematics."""

import html
import re
from xml.etree import ElementTree

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from math_core import LatexToMathML
from playwright.sync_api import expect

from dashboard_support import prose_run
from leanref_service.dashboard.mathml import _to_mathml
from leanref_service.dashboard.typesetter import PROCESSES_FOR_A_PAGE, Typesetter
from leanref_service.dashboard.written import Writer

WORDS = "No, the sequence of values does not have to converge to zero, as the following example shows."
WIDE = "+".join(f"x_{{{number}}}" for number in range(60))
LONG = rf"""$$\boxed{{\text{{{WORDS}}}}}$$ Inline, $\text{{{WORDS}}}$.
$$\begin{{aligned}} a &= b && \text{{{WORDS}}} \end{{aligned}}$$
$$\frac{{{WIDE}}}{{2}}$$ And $x$ fits."""
# How far each piece of text reaches out of its column, unless a note says that it scrolls.
OVERHANGS = """column => [...column.querySelectorAll("mtext, mi, mn")]
  .filter((part) => !part.closest(".scrolls"))
  .map((part) => part.getBoundingClientRect().right - column.getBoundingClientRect().right)"""
FORMULAS = {
    r"\begin{aligned} a &= 1 \\[6pt] b &= 2 \end{aligned}": "a=1b=2",
    r"x = 1 \tag{3}": "x=1(3)",
    r"y = 2 \label{eq:y}": "y=2[eq:y]",
    r"\begin{alignat}{2} a &= 1 &\quad b &= 2 \end{alignat}": "a=1b=2",
    r"\operatorname*{argmin}_t f": "argmintf",
    r"\text{if $n^2$ is odd}": "ifn2isodd",
    r"50% \label{a_b}": "50%[a_b]",
    r"{\textstyle{a_b}} \textbf{c_d}": "abc_d",
    r"\sum_{\substack{a \\ b}} \textit{c}": "∑abc",
}
MARKDOWN = (
    "## Proof\n\nIt is **clear** that 2*3*4 = 24.\n\n1. one\n2. `two`\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
)


def shown(site, sign_in, response, **options):
    frozen = site.run("prose-freeze", prose_run({"fm-001": response}))
    page = sign_in(f"/ui/grading/{frozen.id}/tasks/1", "grade", **options)
    page.evaluate("document.fonts.ready")
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
    return page.locator("#response .written")


def letters(text):
    return re.sub(r"[\s\u2061]", "", text)


@pytest.mark.parametrize("width", [390, 1280])
def test_no_part_of_a_long_formula_is_hidden(site, sign_in, width):
    column = shown(site, sign_in, LONG, viewport={"width": width, "height": 800})
    expect(column.locator(".drawn")).to_have_count(5)
    assert letters(column.text_content()).count(letters(WORDS)) == 3
    expect(column.locator(".scrolls mfrac")).to_have_count(1)
    note = column.locator(".scrolls").last.evaluate("piece => getComputedStyle(piece, '::after').content")
    assert "scroll sideways" in note
    assert max(column.evaluate(OVERHANGS)) <= 1


def test_markdown_and_mathematics_are_drawn_as_they_are_meant(site, sign_in):
    column = shown(site, sign_in, MARKDOWN + "\n\n".join(f"$${tex}$$" for tex in (*FORMULAS, r"\frac{1}{")))
    assert list(map(letters, column.locator(".drawn").all_text_contents())) == list(FORMULAS.values())
    expect(column.locator("munder")).to_have_count(2)
    assert r"$$\frac{1}{$$" in column.inner_text()
    for tag, text in (("h5", "Proof"), ("strong", "clear"), ("li code", "two"), ("td:last-child", "2")):
        expect(column.locator(tag)).to_have_text(text)
    expect(column).to_contain_text("2*3*4 = 24")


def test_each_part_of_a_formula_stands_where_it_was_written(site, sign_in):
    response = r"""$1\;2\,3\:4$ and $\boxed{5}$. Then $6 \vdots \bigl(7\bigr)^8$ and $$91 \\ 92$$
$$\begin{aligned} 10 &= 11 \\ 1200000 &= 13 \end{aligned}$$
$$\tag{a} 14$$ $\text{first of many words that cannot fit} 15 \text{on one line of a phone, and last} 16$"""
    column = shown(site, sign_in, response, viewport={"width": 390, "height": 800})
    expect(column.locator(".drawn")).to_have_count(7)
    assert column.evaluate("() => [...document.fonts].map((font) => font.status)") == ["loaded"]
    box = {number.text_content(): number.bounding_box() for number in column.locator("mn").all()}
    right = {number: one["x"] + one["width"] for number, one in box.items()}
    assert all(box[after]["x"] - right[before] > 2 for before, after in ("12", "23", "34"))
    expect(column.locator("menclose")).to_have_text("5")
    expect(column.locator("menclose")).to_have_css("border-top-style", "solid")
    expect(column.locator("math").nth(2)).to_have_text("6⋮(7)8")
    assert box["8"]["x"] > right["7"] and box["8"]["y"] < box["7"]["y"]
    assert box["8"]["width"] < box["7"]["width"]
    opening, closing = (one.bounding_box() for one in column.locator("mo[minsize]").all())
    assert abs(opening["y"] - closing["y"]) < 1
    assert box["92"]["y"] > box["91"]["y"] + box["91"]["height"]
    assert abs(right["10"] - right["1200000"]) < 1
    tag, first, last = (
        one.bounding_box() for one in column.locator("mtext", has_text=re.compile(r"\S")).all()
    )
    assert box["14"]["x"] - tag["x"] - tag["width"] > 20
    assert (
        first["x"] < box["15"]["x"] < last["x"] < box["16"]["x"] and abs(box["15"]["y"] - box["16"]["y"]) < 2
    )


def reading(element):
    """Its tree, without what has no ink and no effect: a row of one, and an empty name."""
    parts = list(filter(None, map(reading, element)))
    if element.tag == "mrow" and len(parts) == 1 and not element.attrib:
        return parts[0]
    attributes = {name.removeprefix("data-"): value for name, value in element.items()}
    return (element.tag, attributes, element.text, parts) if element.text or element.tag != "mi" else None


ATOMS = ["x", "12", r"\alpha", r"\vdots", r"\text{if a}", r"\textbf{b}", r"\mathbb{R}", r"\sin y", r"5\%"]
SHAPES = [
    *(r"A\;B", r"A\,B", "A+B", "{A}_{B}", r"\frac{A}{B}", r"\boxed{A}.B", r"\bigl(A\bigr)^{B}"),
    *(r"\textstyle{{A}_{B}}", r"\left[A\right]_{B}", r"\begin{cases}A & 1 \\ B & 2\end{cases}"),
]


def shaped(parts):
    filled = st.tuples(st.sampled_from(SHAPES), parts, parts)
    return filled.map(lambda one: re.sub("[AB]", lambda hole: f" {one[1 + (hole[0] == 'B')]} ", one[0]))


@given(st.recursive(st.sampled_from(ATOMS), shaped, max_leaves=6), st.booleans())
def test_a_formula_reads_as_the_library_alone_draws_it(tex, display):
    theirs = LatexToMathML(allow_unreliable_rendering=True).convert_with_local_state(
        tex, displaystyle=display
    )
    theirs = re.sub(r"&[A-Z]\w+;", lambda name: html.unescape(name[0]), theirs)
    assert reading(ElementTree.fromstring(_to_mathml(tex, display))) == reading(
        ElementTree.fromstring(theirs)
    )


@pytest.mark.parametrize(
    "tex",
    [
        r"\color{white} x",
        r"\phantom{x}",
        r"\newcommand{\drop}[1]{} \drop{x}",
        r"\mathchoice{a}{b}{c}{d}",
        r"x \hspace{-3em} y",
        r"x \hspace{900em} y",
        r"x \!\!\!\! y",
        r"\text{\tiny x}",
        r"\boxed{1 \\ 2}",
        "x^{" * 50 + "}" * 50,
        pytest.param("(" * 60, id="enough open brackets to keep the library busy for ever"),
        pytest.param("{" * 9999, id="enough groups to overflow the library's stack"),
        pytest.param("x" + "^" * 9999, id="thousands of superscripts"),
    ],
    ids=lambda tex: tex[:30],
)
def test_a_formula_that_would_not_show_all_that_it_says_is_not_drawn(tex):
    typeset = Typesetter()
    assert typeset(tex, display=True) is None
    assert typeset("x", display=False) == "<math><mi>x</mi></math>"


def test_a_page_of_endless_formulas_is_shown_as_written_and_leaves_no_process():
    before = set(psutil.Process().children())
    page = Writer()(f"${'(' * 60}$ " * (PROCESSES_FOR_A_PAGE + 500))
    assert page.count("(" * 60) == page.count("Shown as written") == PROCESSES_FOR_A_PAGE + 500
    assert set(psutil.Process().children()) <= before


@given(
    st.lists(st.sampled_from([*"$*_`#>|-[]()<&\\\n {}", "$$", "\\(", "\\)", "1. ", "```", "word"])).map(
        "".join
    )
)
def test_no_word_is_lost_and_nothing_links(text):
    page = str(Writer()(text))
    assert re.sub("<[^>]*>", "", page).count("word") == text.count("word")
    assert not re.search("<(a|img|script|style)\\b", page)
