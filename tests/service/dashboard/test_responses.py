"""A response is shown whole, with its Markdown and its mathematics."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from dashboard_support import prose_run
from leanref_service.dashboard.written import Writer

WORDS = "No, the sequence of values does not have to converge to zero, as the following example shows."
WIDE = "+".join(f"x_{{{number}}}" for number in range(60))
LONG = rf"""$$\boxed{{\text{{{WORDS}}}}}$$ Inline, $\text{{{WORDS}}}$.
$$\begin{{aligned}} a &= b && \text{{{WORDS}}} \end{{aligned}}$$
$$\frac{{{WIDE}}}{{2}}$$"""
# How far each piece of text reaches out of its column, unless a note says that it scrolls.
OVERHANGS = """column => [...column.querySelectorAll("mtext, mi, mn, .words")]
  .filter((part) => !part.closest(".scrolls"))
  .map((part) => part.getBoundingClientRect().right - column.getBoundingClientRect().right)"""
FORMULAS = {
    r"\begin{aligned} a &= 1 \\[6pt] b &= 2 \end{aligned}": "a=1b=2",
    r"x = 1 \tag{3}": "x=1(3)",
    r"y = 2 \label{eq:y}": "y=2[eq:y]",
    r"\begin{alignat}{2} a &= 1 &\quad b &= 2 \end{alignat}": "a=1b=2",
    r"\operatorname*{argmin}_t f": "argmintf",
    r"\text{if $n^2$ is odd}": "ifn2isodd",
}
MARKDOWN = (
    "## Proof\n\nIt is **clear** that 2*3*4 = 24.\n\n1. one\n2. `two`\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
)


def shown(site, sign_in, response, **options):
    frozen = site.run("prose-freeze", prose_run({"fm-001": response}))
    page = sign_in(f"/ui/grading/{frozen.id}/tasks/1", "grade", **options)
    expect(page.locator("#response tex-formula:not(.drawn, .source)")).to_have_count(0)
    return page.locator("#response .written")


def letters(text):
    return re.sub(r"[\s\u2061]", "", text)


@pytest.mark.parametrize("width", [390, 1280])
def test_no_part_of_a_long_formula_is_hidden(site, sign_in, width):
    column = shown(site, sign_in, LONG, viewport={"width": width, "height": 800})
    expect(column.locator(".drawn")).to_have_count(4)
    assert letters(column.text_content()).count(letters(WORDS)) == 3
    expect(column.locator(".scrolls mfrac")).to_have_count(1)
    note = column.locator(".scrolls").last.evaluate("piece => getComputedStyle(piece, '::after').content")
    assert "scroll sideways" in note
    assert max(column.evaluate(OVERHANGS)) <= 1


def test_markdown_and_mathematics_are_drawn_as_they_are_meant(site, sign_in):
    column = shown(site, sign_in, MARKDOWN + "\n\n".join(f"$${tex}$$" for tex in (*FORMULAS, r"\frac{1}{")))
    assert list(map(letters, column.locator(".drawn").all_text_contents())) == list(FORMULAS.values())
    expect(column.locator("munder")).to_have_count(1)
    assert r"$$\frac{1}{$$" in column.inner_text()
    for tag, text in (("h5", "Proof"), ("strong", "clear"), ("li code", "two"), ("td:last-child", "2")):
        expect(column.locator(tag)).to_have_text(text)
    expect(column).to_contain_text("2*3*4 = 24")


@given(
    st.lists(st.sampled_from([*"$*_`#>|-[]()<&\\\n {}", "$$", "\\(", "\\)", "1. ", "```", "word"])).map(
        "".join
    )
)
def test_no_word_is_lost_and_nothing_links(text):
    page = str(Writer()(text))
    assert re.sub("<[^>]*>", "", page).count("word") == text.count("word")
    assert not re.search("<(a|img|script|style)\\b", page)
