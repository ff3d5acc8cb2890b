"""Tells statements that were written for an older Mathlib from statements that are simply wrong."""

import re
from collections.abc import Mapping

from leanref.syntax.lexer import mask
from leanref.tracks.dataset.problems import Dataset

_SUM_IN = re.compile(r"[∑∏][^,\n∈]{1,80}?\sin\s")


def explain_old_syntax(dataset: Dataset, errors: Mapping[int, str]) -> tuple[set[int], str]:
    """Finds the problems that fail to compile because they use the old notation `∑ x in s`.

    `errors` has Lean's message for each problem that does not compile, by its index in the dataset. Returns
    the indexes found, and a message about them all, which is empty if there are none.
    """
    old = {
        place
        for place, message in errors.items()
        if "token 'in'" in message and _SUM_IN.search(mask(dataset.problems[place].target.text).text)
    }
    if not old:
        return old, ""
    written_for = (
        f"the dataset's lean-toolchain names {dataset.toolchain}"
        if dataset.toolchain
        else "the dataset is for an older Lean, as DeepSeek-Prover's miniF2F and ProofNet are for 4.9"
    )
    return old, (
        f"{len(old):,} of them write `∑ x in s` or `∏ x in s`, which this Mathlib spells with `∈`; "
        f"{written_for}. Make an environment of that version, or use an edition of the dataset for this one"
    )
