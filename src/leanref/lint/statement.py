"""The rules that read the elaborated statement: is it false, or is it unlikely to be what was meant?"""

import re
from collections.abc import Sequence

from leanref.common import some_of
from leanref.lean.verdict import Stop
from leanref.lint.findings import Finding, LintReport, Rule
from leanref.lint.prover import Prover, Suspect, limit_of

_MESSAGES: dict[Rule, str] = {
    "truncated-subtraction": "{} can stop at 0 where it would be negative, and no hypothesis prevents that",
    "truncated-division": "{} is a division of whole numbers, which drops the remainder",
    "division-by-zero": "{} can divide by zero, which gives 0, and no hypothesis prevents that",
    "implication-under-exists": "{} holds for any witness that fails the condition; is `∧` meant for `→`?",
    "unused-hypothesis": "{} is about nothing that the conclusion depends on",
}
_PLAUSIBLE_VALUE = re.compile(r"^(\S+) := (.+)$", re.MULTILINE)


def _values(suspect: Suspect) -> str:
    return ", ".join(f"{name} := {' '.join(value.split())}" for name, value in suspect.values)


def _counterexample(suspect: Suspect) -> Finding:
    at = f" for {_values(suspect)}" if suspect.values else ""
    evidence = f"-- The kernel has accepted a proof of the negation of\n{suspect.part}"
    evidence += f"\n-- The part that fails:\n{suspect.outcome}" * (suspect.outcome != suspect.part)
    return Finding(rule="counterexample", message=f"it is false{at}", evidence=evidence)


def _finding(rule: Rule, suspects: Sequence[Suspect]) -> Finding:
    parts = {" ".join(one.part.split()): one for one in reversed(suspects)}
    shown = [f"{part}  -- for {_values(one)}" for part, one in sorted(parts.items()) if one.values]
    message = _MESSAGES[rule].format(some_of([f"`{part}`" for part in sorted(parts)], 3))
    return Finding(rule=rule, message=message, about=sorted(parts), evidence="\n".join(shown) or None)


def _by_plausible(prover: Prover, report: LintReport) -> list[Suspect]:
    """Looks for a counterexample with Plausible.

    Plausible runs compiled code and proves nothing, so its values are only hints for the driver's own search.
    """
    if not (tried := prover.sample()):
        return []
    if tried.limit:
        report.notes.append(Finding(rule="counterexample", message="Plausible did not finish"))
    hints = [found for error in tried.errors for found in _PLAUSIBLE_VALUE.findall(error)]
    suspects = prover.probe(may_be_false=True, hints=hints) if hints else None
    return [one for one in suspects or () if one.rule == "counterexample"]


def examine_statement(prover: Prover, is_proved: bool, report: LintReport) -> list[str]:
    """Applies the rules on the statement, and adds their findings to `report`.

    Returns any one-lemma proofs of the task that the driver came across. They have yet to be confirmed.
    """
    try:
        if (suspects := prover.probe(may_be_false=not is_proved)) is None:
            message = (
                "its statement could not be read, so neither this rule nor those on its form were applied"
            )
            report.unchecked.append(Finding(rule="counterexample", message=message))
            return []
    except Stop as stop:
        report.cut_short("counterexample", limit_of(stop.verdict))
        return []
    if not is_proved and all(one.rule != "counterexample" for one in suspects):
        try:
            suspects = [*_by_plausible(prover, report), *suspects]
        except Stop as stop:
            report.cut_short("counterexample", limit_of(stop.verdict))
    report.findings += [_counterexample(one) for one in suspects if one.rule == "counterexample"]
    for rule in _MESSAGES:
        for is_note, said in ((False, report.findings), (True, report.notes)):
            if found := [one for one in suspects if one.rule == rule and one.is_likely_meant == is_note]:
                said.append(_finding(rule, found))
    return [one.part for one in suspects if one.rule == "closed-by-lemma"]
