"""Untrusted text with LaTeX in it, as HTML in which only the formulas are markup.

A grader must see all that a response says. So a formula that would link, hide, colour or move
anything is not cleaned up: it is shown as its source, like one that does not parse.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise
from xml.etree.ElementTree import Element, tostring

import nh3
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

MAX_FORMULA = 4000
# Of one text. Conversion is slow Python, and a response may be megabytes of formulas.
MAX_FORMULAS_TOTAL = 100_000
_LEAST_COST = 50

_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot", "menclose"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_WORDS = {
    *("display", "displaystyle", "stretchy", "fence", "form", "accent", "accentunder", "largeop"),
    *("movablelimits", "separator", "symmetric", "mathvariant", "columnalign", "notation", "linebreak"),
}
_LENGTHS = {"width", "minsize", "maxsize", "lspace", "rspace", "linethickness"}
_MODEST_LENGTH = re.compile(r"[0-3](\.\d+)?(em|ex|px|pt)?|\d{1,2}mu")

_OPENING = re.compile(
    r"```|`|\\\\|\\\$|\$\$|\$|\\\(|\\\[|\\begin\{(?:equation|align|gather|multline|eqnarray)\*?\}"
)
_CLOSING = {"```": "```", "`": "`", "$$": "$$", r"\(": r"\)", r"\[": r"\]"}
# As in Pandoc, so that "$5 or $6" is money: no space inside either end, and no digit after.
_DOLLAR_FORMULA = re.compile(r"(?!\s)(?:[^$\\\n]|\\.|\n(?!\s*\n))++(?<!\s)\$(?!\d)")
_KEPT_AS_SOURCE = re.compile(
    r"\\(?:href|url|includegraphics|html[A-Z]\w*|class|style|cssId|unicode|[hv]?phantom|rule|mathchoice"
    r"|(?:text|f|page)?color(?:box)?|[egx]?def|let|(?:re)?new(?:command|environment)|providecommand"
    r"|DeclareMathOperator)(?![A-Za-z])|\\hspace\{(?![-\d. ]+[a-z]{2}\})|&#"
)
# What the converter lacks or gets wrong, in terms of what it has.
_RESPELT = (
    (re.compile(r"\\(begin|end)\{(?:aligned|align|eqnarray\*?)\}"), r"\\\1{align*}"),
    (re.compile(r"\\(begin|end)\{(?:gather(?:ed|\*)?|multline\*?)\}"), r"\\\1{matrix}"),
    (re.compile(r"\\mathrm\{([A-Za-z])\}"), r"\\mathrm{\1{}}"),
    (re.compile(r"(?<!\\)%"), r"\\%"),
)
_CHARACTER = re.compile(r"&#x([0-9A-Fa-f]{1,6});")
# These reorder the text around them, so that it reads otherwise than it was written.
_BIDI_CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")


def visible(text: str) -> str:
    return _BIDI_CONTROL.sub(lambda match: f"[U+{ord(match[0]):04X}]", text)


def _styled(character: str, variant: str) -> str:
    """Chromium ignores `mathvariant`; Unicode has a letter of its own for each style."""
    name = unicodedata.name(character, "").replace("LATIN ", "").replace("GREEK ", "").replace("LETTER ", "")
    style = variant.upper().replace("BOLD-", "BOLD ")
    for candidate in (f"MATHEMATICAL {style} {name}", f"{style} {name}", f"BLACK-LETTER {name}"):
        try:
            return unicodedata.lookup(candidate)
        except KeyError:
            continue
    return character


def _mend(element: Element) -> None:
    """Makes the converter's tree one that browsers draw. Its text holds character references."""
    text = _CHARACTER.sub(lambda match: chr(int(match[1], 16)), element.text or "")
    variant = element.get("mathvariant", "normal")
    element.text = text if variant == "normal" else "".join(_styled(letter, variant) for letter in text)
    for name in _LENGTHS & element.attrib.keys():
        if not _MODEST_LENGTH.fullmatch(element.attrib[name]):
            del element.attrib[name]
    # TeX sets these tight, and leaves a thin space after the name of a function.
    if element.tag == "mo" and text in ("|", "/"):
        element.attrib |= {"lspace": "0", "rspace": "0"}
    elif element.tag == "mi" and len(text) > 1 and text.isalpha():
        element.set("form", "prefix")
    children = list(element)
    for child in children:
        _mend(child)
    for child, following in pairwise(children):
        if child.tag == "mpadded" and "".join(child.itertext()) == "⧸" and following.text:
            following.text = unicodedata.normalize("NFC", following.text + "\u0338")
            element.remove(child)


def _mathml(latex: str, block: bool) -> Markup | None:
    if len(latex) > MAX_FORMULA or _KEPT_AS_SOURCE.search(latex):
        return None
    for pattern, replacement in _RESPELT:
        latex = pattern.sub(replacement, latex)
    try:
        tree = convert_to_element(latex, display="block" if block else "inline")
        _mend(tree)
        html = tostring(tree, encoding="unicode", short_empty_elements=False)
    except Exception:  # The converter's errors have no common base, and include IndexError.
        return None
    if any(element.tag not in _TAGS for element in tree.iter()) or not "".join(tree.itertext()).strip():
        return None
    return Markup(nh3.clean(html, tags=_TAGS, attributes={"*": _WORDS | _LENGTHS}))


def _formulas(text: str) -> Iterator[tuple[int, int, str, bool]]:
    """Each formula outside code: its start, its end, its LaTeX, and whether it stands on its own line."""
    position = 0
    never_closed: set[str] = set()
    while match := _OPENING.search(text, position):
        opening, position = match[0], match.end()
        if opening == "$":
            if rest := _DOLLAR_FORMULA.match(text, position, position + MAX_FORMULA):
                position = rest.end()
                yield match.start(), position, rest[0][:-1], False
        elif opening not in (r"\\", r"\$") and opening not in never_closed:
            closing = _CLOSING.get(opening, opening.replace("begin", "end"))
            end = text.find(closing, position)
            if end < 0:
                never_closed.add(opening)
                continue
            position = end + len(closing)
            if opening.startswith(r"\begin"):
                yield match.start(), position, text[match.start() : position], True
            elif "`" not in opening:
                yield match.start(), position, text[match.end() : end], opening != r"\("


def render(text: str) -> Markup:
    text = visible(text)
    parts: list[Markup] = []
    position = spent = 0
    after_block = False
    for start, end, latex, block in _formulas(text):
        spent += max(end - start, _LEAST_COST)
        if spent > MAX_FORMULAS_TOTAL:
            break
        formula = _mathml(latex, block)
        block = block and formula is not None
        # A block breaks the line by itself.
        before = text[position:start].lstrip() if after_block else text[position:start]
        parts.append(escape(before.rstrip() if block else before))
        if formula is None:
            parts.append(
                Markup('<code class="tex" title="Shown as written">{}</code>').format(text[start:end])
            )
        else:
            parts.append(Markup('<span class="formula">{}</span>').format(formula) if block else formula)
        position, after_block = end, block
    parts.append(escape(text[position:].lstrip() if after_block else text[position:]))
    return Markup().join(parts)
