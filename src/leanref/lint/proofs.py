"""The lint rules whose evidence is a proof: contradictory hypotheses, and tasks that are trivial to prove."""

import re
from collections.abc import Sequence
from textwrap import dedent

from leanref.lint.findings import Finding, LintReport, Rule
from leanref.lint.prover import Attempt, Prover

# Tactics that replace the goal by `False`. They fail if the goal already is `False`, since contradictory
# hypotheses are then the point of the task. `intros` does not unfold a negation.
_TO_FALSE = "intros\nfail_if_success show False\nexfalso\n"
# Proofs of a contradiction. If the task's imports lack one of these tactics, that attempt simply fails.
_REFUTING = [
    _TO_FALSE + name for name in ("contradiction", "omega", "simp_all", "grind", "nlinarith", "aesop")
]
# These are tried before `exact?`, which would close the same goals, often with an irrelevant lemma.
_WITHOUT_LEMMAS = ["intros\nrfl", "intros\nsolve_by_elim", "decide"]
_WITH_LEMMAS = [
    f"intros\n{name}"
    for name in ("omega", "simp_all", "grind", "norm_num", "ring", "positivity", "nlinarith", "aesop")
]
_SEARCH = "intros\nexact?"
_SUGGESTION = re.compile(r"Try this:\s*(?:\[apply\] )?(.+)", re.DOTALL)


def _tactic(attempt: Attempt) -> str:
    return attempt.proof.rpartition("\n")[2]


def _first_proof(prover: Prover, attempts: Sequence[Attempt]) -> Attempt | None:
    return next((attempt for attempt in attempts if attempt.compiled and prover.confirm(attempt)), None)


def _cut_short(rule: Rule, attempts: Sequence[Attempt], report: LintReport) -> list[Finding]:
    if not (cut := [attempt for attempt in attempts if attempt.limit]):
        return []
    report.limits += [attempt.limit for attempt in cut if attempt.limit]
    which = ", ".join(f"`{_tactic(attempt)}` ({attempt.limit})" for attempt in cut)
    return [Finding(rule=rule, message=f"cut short by a limit: {which}")]


def _search_for_lemma(prover: Prover, unfolding: Sequence[str], report: LintReport) -> bool:
    search = prover.search(_SEARCH)
    suggested = [dedent(found[1]) for found in map(_SUGGESTION.match, search.messages) if found]
    # The proof that `exact?` suggests does not always compile, so `exact?` itself is the fallback.
    spelt_out = [Attempt(f"intros\n{proof}", search.compiled) for proof in suggested[:1]]
    if found := _first_proof(prover, [*spelt_out, search]):
        how = " ".join(suggested[0].split()) if suggested else "exact?"
    elif found := _first_proof(prover, [Attempt(f"intros\n{proof}", True) for proof in unfolding]):
        how = _tactic(found)
    else:
        report.unchecked += _cut_short("closed-by-lemma", [search], report)
        return False
    message = f"one lemma that the task is given closes it: `{how}`"
    report.findings.append(
        Finding(rule="closed-by-lemma", message=message, evidence=prover.task.command(found.proof))
    )
    return True


def try_proofs(prover: Prover, unfolding: Sequence[str], report: LintReport) -> None:
    """Applies `vacuous`, `closed-by-lemma` and `closed-by-tactic`, and reports only the first that holds.

    The later rules would follow from it. `unfolding` has proofs by a lemma that fits only once definitions
    are unfolded, which `exact?` misses.
    """
    groups = _REFUTING, _WITHOUT_LEMMAS, _WITH_LEMMAS
    attempts = {one.proof: one for one in prover.attempt([proof for group in groups for proof in group])}
    refuting, without_lemmas, with_lemmas = ([attempts[proof] for proof in group] for group in groups)
    if found := _first_proof(prover, refuting):
        message = f"its hypotheses contradict each other: `{_tactic(found)}` derives `False` from them"
        report.findings.append(
            Finding(rule="vacuous", message=message, evidence=prover.task.command(found.proof))
        )
        return
    report.unchecked += _cut_short("vacuous", refuting, report)
    found = _first_proof(prover, without_lemmas)
    if not found and _search_for_lemma(prover, unfolding, report):
        return
    if found := found or _first_proof(prover, with_lemmas):
        message, evidence = f"`{_tactic(found)}` closes it", prover.task.command(found.proof)
        report.notes.append(Finding(rule="closed-by-tactic", message=message, evidence=evidence))
    else:
        report.notes += _cut_short("closed-by-tactic", [*without_lemmas, *with_lemmas], report)
