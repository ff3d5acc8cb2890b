"""Draws a formula as MathML with math-core, and refuses one that would hide any of what it says.

This is a script, which typesetter.py runs.
"""

import html
import json
import re
import signal
import sys
import time
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from math_core import LatexError, LatexToMathML

# The processor time that one formula, and the whole process, may use.
FORMULA_SECONDS, PROCESS_SECONDS = 0.25, 1.5
MAX_DEPTH = 40

# Commands that could hide text: they define new commands, drop an argument, or move one thing over another.
_CONCEALING = re.compile(
    r"\\([egx]?def|let|futurelet|global|(re)?newcommand|providecommand|DeclareMathOperator"
    r"|mathchoice|TextOrMath|genfrac|char|(math)?[lrc]lap|smash|raisebox|vertoverlay)(?![A-Za-z])|(\\!\s*){4}"
)
# The only elements, lengths and styles that the output may have. So it has no link, no colour, no phantom,
# and nothing far out of its place.
_ELEMENT = re.compile(
    "m(ath|row|i|n|o|text|space|style|padded|frac|sqrt|root|enclose|table|tr|td"
    "|sub|sup|subsup|under|over|underover|multiscripts|prescripts)|b|i|code|span"
)
_LENGTH = re.compile(r"[0-4](\.\d+)?(em|ex)?|\d\d?(\.\d+)?(pt|px)")
_LENGTH_ATTRIBUTES = {"width", "height", "depth", "lspace", "rspace", "voffset", "linethickness"}
_STYLE = re.compile(
    r"(\s*((text-align|justify-items|padding|border|math|font-(weight|style|family))[^;]*"
    r"|margin-left:\s*-0\.[012]\d*em)(;|$))*"
)

# Commands that models write and the library lacks.
_MACROS = {
    "pmb": r"\boldsymbol{#1}",
    "mbox": r"\text{#1}",
    "substack": r"\begin{subarray}{c}#1\end{subarray}",
    "qed": r"\quad\square",
    "qedhere": r"\quad\square",
}
_LIBRARY = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)

_TEXT = re.compile(r"(\\(?:text(?:rm|bf|it|sf|tt|up|sl|md|normal)?|mbox))\s*\{((?:[^{}]|\{[^{}]*+\})*+)\}")
_FORMULA_IN_TEXT = re.compile(r"(?:(?<!\\)\$|\\\()([^$]+?)(?:\$|\\\))")
# A row's break, unless no row follows it.
_ROW_BREAK = re.compile(r"\\\\(?!\s*(\\hline\s*)?(\\end|$))")
_RESPELLINGS = (
    # A model's % is a per cent sign more often than a comment, and a comment would be hidden.
    (r"(?<!\\)((?:\\\\)*)%", r"\1\\%"),
    # One spelling for a row's break. The library would print the extra space after one as text.
    (r"\\\\\[\s*[-+]?[\d.]+\s*(?:pt|mm|cm|in|e[mx]|mu)\s*\]|\\newline(?![A-Za-z])", r"\\\\"),
    (r"\\(begin|end)\{smallmatrix\}", r"\\\1{matrix}"),
    # Equations get no automatic numbers, so a label and the references to it show its name.
    (r"\\(begin|end)\{(?:equation|gather|multline)\*?\}", r"\\\1{gathered}"),
    (r"\\(begin|end)\{(?:align|eqnarray|split)\*?\}", r"\\\1{aligned}"),
    (r"\\(begin|end)\{align(?:ed)?at\*?\}(?:\{\d\})?", r"\\\1{aligned}"),
    (r"\\(?:nonumber|notag)(?![A-Za-z])", " "),
    # A tag or label in the middle of a row gets space after it, so that it does not read as a factor.
    (r"\\(?:tag\*?|label)\{[^{}]*\}(?!\s*(?:\\\\|\\end|\\tag|\\label|$))", r"\g<0>\\qquad "),
    (r"\\tag\{([^{}]*)\}", r"\\qquad\\text{(\1)}"),
    (r"\\tag\*\{([^{}]*)\}", r"\\qquad\\text{\1}"),
    (r"\\label\{([^{}]*)\}", r"\\quad\\text{[\1]}"),
    (r"\\(?:eq)?ref\{([^{}]*)\}", r"\\text{[\1]}"),
)


def _with_formulas_outside(text: re.Match[str]) -> str:
    """The library takes no formula inside a text, so the text stops before each and goes on after it."""
    command, parts = text[1], _FORMULA_IN_TEXT.split(text[2])
    # A label's name, such as eq:a_b, is no subscript.
    texts = [command + "{" + re.sub(r"(?<!\\)_", r"\\_", words) + "}" for words in parts[::2]]
    formulas = ["{" + formula + "}" for formula in parts[1::2]]
    return "{" + "".join(map("".join, zip(texts, [*formulas, ""], strict=True))) + "}"


def _respelt(tex: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        tex = re.sub(pattern, replacement, tex)
    return _TEXT.sub(_with_formulas_outside, tex)


def _is_plain(element: Element, depth: int = 0) -> bool:
    lengths = (value for name, value in element.items() if name in _LENGTH_ATTRIBUTES)
    return bool(
        depth <= MAX_DEPTH
        and _ELEMENT.fullmatch(element.tag)
        and _STYLE.fullmatch(element.get("style", ""))
        and all(map(_LENGTH.fullmatch, lengths))
        and all(_is_plain(child, depth + 1) for child in element)
    )


def _converted(tex: str, display: bool) -> Element | None:
    try:
        mathml = _LIBRARY.convert_with_local_state(tex, displaystyle=display)
        # XML lacks HTML's names for characters, such as &ApplyFunction;.
        root = ElementTree.fromstring(re.sub(r"&[A-Z]\w+;", lambda name: html.unescape(name[0]), mathml))
    except (LatexError, ElementTree.ParseError, UnicodeError):
        return None
    # Outside a table the library ignores a break, and would show the rows 1 and 2 as 12.
    breaks = sum(len(table) - 1 for table in root.iter("mtable"))
    return root if breaks >= len(_ROW_BREAK.findall(tex)) and _is_plain(root) else None


def _to_mathml(tex: str, display: bool) -> str | None:
    if _CONCEALING.search(tex):
        return None
    tex = _respelt(tex)
    root = _converted(tex, display)
    if root is None and _ROW_BREAK.search(tex):
        root = _converted(rf"\begin{{gathered}}{tex}\end{{gathered}}", display)
    if root is None:
        return None
    # Chromium draws a bracket of a given size too low if it carries a script, as in `\bigr)^2`.
    for scripted in root.findall(".//mo[@minsize]/.."):
        if scripted.tag in ("msub", "msup", "msubsup") and scripted[0].tag == "mo":
            base = Element("mrow")
            base.extend([scripted[0], Element("mi")])
            scripted[0] = base
    # The content security policy forbids `style` in a page's text. static/formulas.js applies these.
    for element in root.iterfind(".//*[@style]"):
        element.set("data-style", element.attrib.pop("style"))
    return ElementTree.tostring(root, encoding="unicode")


def _serve() -> None:
    """Answers each line of input with a line of output. If time runs out, the timer's signal ends the
    process.
    """
    for line in sys.stdin:
        left = max(PROCESS_SECONDS - time.process_time(), 0.001)
        signal.setitimer(signal.ITIMER_PROF, min(FORMULA_SECONDS, left))
        print(json.dumps(_to_mathml(*json.loads(line))), flush=True)


if __name__ == "__main__":
    _serve()
