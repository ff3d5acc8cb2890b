"""Prints what `leanref verify` found."""

import json
from dataclasses import asdict

from leanref.render.terminal import inert, say
from leanref.results.subject import ResultToVerify
from leanref.verify.regrade import Regraded


def show_findings(found: ResultToVerify, regraded: Regraded | None, is_verified: bool, as_json: bool) -> None:
    # A failed check cuts others short, so what those left unchecked is then not worth listing.
    for gap in found.gaps if found.problems else found.unchecked:
        say(f"not checked: {gap}")
    for problem in found.problems:
        say(f"error: {problem}")
    if as_json:
        findings = {
            "verified": is_verified,
            "result_sha256": found.hashes[found.main] if found.main and not found.problems else None,
            "checked": found.checked,
            "unchecked": found.unchecked,
            "unchecked_parts": found.unchecked_parts,
            "problems": list(map(asdict, found.problems)),
            "regrade": regraded and asdict(regraded),
        }
        print(json.dumps(findings, indent=2))
    elif not found.problems:
        print(inert("\n".join(f"verified {claim}" for claim in found.checked)))
