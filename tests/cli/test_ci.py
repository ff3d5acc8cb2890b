"""`leanref ci`: check, lint and admission in one command."""

import json

from junitparser import JUnitXml

from catalogs import write_catalog
from support import leanref, write_files

SOURCE = "theorem typo (n : Nat) (h : n = tow) : n = tow := h\n"
WAIVER = '[[waiver]]\nid = "typo"\nrule = "auto-bound"\nreason = "Any number will do."\n'


def test_each_step_can_fail_it_and_all_are_reported(tmp_path):
    core = {"id": "typo", "declaration": "typo", "source_file": "Lib/A.lean"}
    root = write_catalog(tmp_path / "c", [core], {"Lib/A.lean": SOURCE, "leanref.toml": "lean_only = true\n"})
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": root, "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    flags = ["--junit", tmp_path / "junit.xml", "--output", tmp_path / "out"]
    shown = leanref("ci", *flags, cwd=root, env=github, code=1)
    assert shown.stdout.endswith("check passed, lint failed, admission failed\n")
    assert shown.stderr.count("::error file=Lib/A.lean,line=1,") == 2
    (suite,) = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
    cases = {case.name: [found.type for found in case.result] for case in suite}
    assert cases == {"typo": [], "typo lint": ["findings"], "typo admission": ["pending"]}
    for step in ("check", "lint"):
        leanref("verify", tmp_path / "out" / step, code=0)

    def exit_codes(code):
        return json.loads(leanref("ci", root, "--json", code=code).stdout)["exit_codes"]

    write_files(root, {"waivers.toml": WAIVER})
    assert exit_codes(1) == {"check": 0, "lint": 0, "admission": 1}
    review = ["--verdict", "accept", "--reviewer", "test", "--reviewer-kind", "model"]
    leanref("catalog", "review", "typo", *review, cwd=root, code=0)
    assert exit_codes(0) == {"check": 0, "lint": 0, "admission": 0}
