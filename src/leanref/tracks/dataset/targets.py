"""Turns a statement, as datasets write it, into a target: a Lean file whose `sorry`s are the holes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from leanref.files.hashing import lf
from leanref.syntax.edits import note_of_replaced, one_line
from leanref.syntax.header import NAME, split_header
from leanref.syntax.lexer import UNFINISHED, mask, words
from leanref.syntax.scanner import TESTS, THEOREMS, Source
from leanref.syntax.theorem import proof_start
from leanref.tracks.dataset.known_answers import with_answers
from leanref.tracks.dataset.lean_files import without_unproved_helpers

# Lean Workbook's rows have no header. This is the one that DeepSeek-Prover gives such rows.
WORKBOOK_HEADER = (
    "import Mathlib\nimport Aesop\n\nset_option maxHeartbeats 0\n\nopen BigOperators Real Nat Topology Rat\n"
)
# A text with this line is one problem as it stands, however many theorems it leaves open.
ALL_HOLES = "-- Every sorry in this file is part of the problem."

_THEOREM = re.compile(rf"{words('theorem', 'lemma')}\s+({NAME})")
_STATEMENTS = ("theorem", "lemma", "example", "def", "abbrev", "instance")
_WHERE = re.compile(words("where"))


@dataclass(frozen=True, slots=True)
class Target:
    text: str
    # The same text with its true answers filled in, if the dataset has them. Its proofs are still `sorry`.
    answered: str | None = None

    def pair(self, item_id: str, source: str, read: str = "response") -> dict[str, Any]:
        """This target and a solution, as one item in the body of a `grade-lean` job."""
        known = {"answer": self.answered} if self.answered else {}
        return {
            "id": item_id,
            "target": self.text,
            "source": source,
            "read": read,
            "binds_all_variables": True,
            **known,
        }


def theorem_names(statement: str) -> list[str]:
    return [statement[slice(*found.span(1))] for found in _THEOREM.finditer(mask(statement).text)]


def _ends_in_fields(statement: str, code: str) -> bool:
    """Whether the statement's last `:=` belongs to a field after `where`, and so does not start a proof."""
    if not _WHERE.search(code) or not (source := Source(statement)).commands:
        return False
    start = proof_start(source, source.commands[-1])
    return start is not None and code.startswith("where", start)


def _with_hole(statement: str) -> str:
    """Ends the last statement with `:= by sorry`, however the dataset ended it.

    An existing proof is dropped.
    """
    code = mask(statement).text.rstrip()
    head = code.removesuffix("sorry").rstrip().removesuffix("by").rstrip()
    if head.endswith(":=") and not _ends_in_fields(statement, code):  # Nearly all statements end in this way.
        return f"{statement[: len(head[:-2].rstrip())]} := by\n  sorry\n"
    source = Source(statement)
    statements = [one for one in source.commands if one.keyword in _STATEMENTS]
    if not statements:
        return f"{statement[: len(code)]} := by\n  sorry\n"
    last, tests = statements[-1], ""
    # Tests after the last statement belong to the problem, and so do any helpers between it and the tests.
    asked = [one for one in statements if source.has_hole(one) or one.keyword in THEOREMS]
    tests_end = max((one.end for one in source.commands if one.keyword in TESTS), default=0)
    if asked and tests_end > asked[-1].end and any(source.has_hole(one) for one in asked):
        last, tests = asked[-1], f"\n{statement[asked[-1].end : tests_end].strip()}\n"
        if last.keyword not in THEOREMS:
            return f"{statement[:tests_end]}\n"
    end = proof_start(source, last) or last.end
    return f"{statement[: len(code[:end].rstrip())]} := by\n  sorry\n{tests}"


def _clean(text: str) -> str:
    return lf(text).lstrip("\ufeff").strip()


def last_statement(text: str) -> str:
    """The last statement of a text, without comments and spacing. It tells two problems of one name apart."""
    source = Source(_with_hole(_clean(text)))
    last = [one for one in source.commands if source.has_hole(one)][-1:]
    return "".join(source.masked[last[0].keyword_end : last[0].end].split()) if last else ""


def _note_on_replaced_header(old_header: str, new_header: str) -> str:
    old, new = Source(old_header), Source(new_header)
    settings = [one_line(old, one) for one in old.commands if one.keyword in ("open", "set_option")]
    kept = {*map(str, new.header.imports), *(one_line(new, one) for one in new.commands)}
    return note_of_replaced(one for one in [*map(str, old.header.imports), *settings] if one not in kept)


def make_target(
    statement: str,
    header: str = "",
    *,
    new_header: str | None = None,
    answered: str = "",
    answers: Sequence[str] = (),
    is_trimmed: bool = False,
) -> Target:
    """Builds a target from a dataset's statement.

    `header` is put before a statement that has no imports. `new_header` replaces both that header and any
    imports. `answered` is the statement with its true answers filled in, and `answers` are the answers alone.
    `is_trimmed` says that the unproved theorems which the statement does not need are already removed.
    """

    def whole(text: str) -> str:
        imports_end = split_header(text := _clean(text))[1]
        own_header = header or (WORKBOOK_HEADER if "theorem lean_workbook" in text else "")
        start = "" if imports_end else _clean(own_header)
        if new_header is not None:
            note = _note_on_replaced_header(start or text[:imports_end], _clean(new_header))
            start, text = f"{_clean(new_header)}\n{note}".strip(), text[imports_end:].lstrip()
        if ALL_HOLES in text:
            return f"{start}\n\n{text}\n".lstrip()
        text = f"{start}\n\n{_with_hole(text)}".lstrip()
        return text if is_trimmed or len(UNFINISHED.findall(text)) < 2 else without_unproved_helpers(text)

    text, filled = with_answers(whole(statement), () if answered.strip() else answers)
    return Target(text, filled or (whole(answered) if answered.strip() else None))
