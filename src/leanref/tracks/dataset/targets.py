"""From a statement, as datasets write it, to a target file whose `sorry`s are the holes."""

import re
from dataclasses import dataclass
from typing import Any

from leanref.files.hashing import lf
from leanref.syntax.header import NAME, split_header
from leanref.syntax.lexer import mask, words
from leanref.syntax.responses import has_hole
from leanref.syntax.scanner import TESTS, THEOREMS, Source
from leanref.syntax.theorem import proof_start

# Lean Workbook's rows have no header. This is the one that DeepSeek-Prover gives such rows.
WORKBOOK_HEADER = (
    "import Mathlib\nimport Aesop\n\nset_option maxHeartbeats 0\n\nopen BigOperators Real Nat Topology Rat\n"
)

_THEOREM = re.compile(rf"{words('theorem', 'lemma')}\s+({NAME})")
_STATEMENTS = ("theorem", "lemma", "example", "def", "abbrev", "instance")
# PutnamBench gives each answer in a comment below the definition that it belongs in.
_KNOWN_ANSWER = re.compile(
    r"^(?:noncomputable )?(?P<head>(?:abbrev|def) \S+_solution\b.*?:=) *(?:by +)?sorry *\n"
    r" *-- *+(?P<answer>\S.*)$",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Target:
    text: str
    # The same with its true answers, where the dataset has them. Its proofs are still `sorry`.
    answered: str | None = None

    def pair(self, item_id: str, source: str, read: str = "response") -> dict[str, Any]:
        """As a `grade-lean` job takes it."""
        known = {"answer": self.answered} if self.answered else {}
        return {
            "id": item_id,
            "target": self.text,
            "source": source,
            "read": read,
            "binds_all_variables": True,
            **known,
        }


def theorem_name(statement: str) -> str | None:
    found = list(_THEOREM.finditer(mask(statement).text))
    return statement[slice(*found[-1].span(1))] if found else None


def _with_hole(statement: str) -> str:
    """One spelling for every way of leaving the last proof open. A proof that is there makes way for it."""
    code = mask(statement).text.rstrip()
    head = code.removesuffix("sorry").rstrip().removesuffix("by").rstrip()
    if head.endswith(":="):  # As nearly all do, which spares parsing them.
        return f"{statement[: len(head[:-2].rstrip())]} := by\n  sorry\n"
    source = Source(statement)
    statements = [one for one in source.commands if one.keyword in _STATEMENTS]
    if not statements:
        return f"{statement[: len(code)]} := by\n  sorry\n"
    last, tests = statements[-1], ""
    # Tests after it belong to the problem, and so do the helpers between the two.
    asked = [one for one in statements if has_hole(source, one) or one.keyword in THEOREMS]
    tests_end = max((one.end for one in source.commands if one.keyword in TESTS), default=0)
    if asked and tests_end > asked[-1].end and any(has_hole(source, one) for one in asked):
        last, tests = asked[-1], f"\n{statement[asked[-1].end : tests_end].strip()}\n"
        if last.keyword not in THEOREMS:
            return f"{statement[:tests_end]}\n"
    end = proof_start(source, last) or last.end
    return f"{statement[: len(code[:end].rstrip())]} := by\n  sorry\n{tests}"


def _clean(text: str) -> str:
    return lf(text).lstrip("\ufeff").strip()


def make_target(
    statement: str, header: str = "", *, new_header: str | None = None, answered: str = ""
) -> Target:
    """`header` goes before a statement that has no imports. `new_header` replaces it, and any imports."""

    def whole(text: str) -> str:
        imports_end = split_header(text := _clean(text))[1]
        if new_header is not None:
            start, text = new_header, text[imports_end:].lstrip()
        elif imports_end:
            start = ""
        else:
            start = header or (WORKBOOK_HEADER if "theorem lean_workbook" in text else "")
        return f"{_clean(start)}\n\n{_with_hole(text)}".lstrip()

    text = whole(statement)
    if not _KNOWN_ANSWER.search(text):
        return Target(text, whole(answered) if answered.strip() else None)
    # The comment is left out of the target, which is what a model is shown.
    hidden = _KNOWN_ANSWER.sub(lambda found: found[0].partition("\n")[0], text)
    return Target(hidden, _KNOWN_ANSWER.sub(r"noncomputable \g<head> \g<answer>", text))
