import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml
from markdown_it import MarkdownIt

from leanref.render.ci_output import junit, report_to_github

HOSTILE = "x\n::stop-commands::t\r::error::y\n\n##[error]z %0A \x1b[2J</pre><img src=x>\n\n# [a](b) ]]>\ufffe"


def diagnostic(message="goal\n⊢ False", severity="error", file="Lib/A.lean", line=7, column=2):
    return {"severity": severity, "file": file, "line": line, "column": column, "message": message}


def item(id, verdict="passed", reason=None, *diagnostics, axioms=()):
    fields = {"axioms": list(axioms), "cached": verdict == "passed", "seconds": 0.5}
    return {"id": id, "verdict": verdict, "reason": reason, "diagnostics": list(diagnostics), **fields}


def view(*items):
    return {"result_sha256": "a" * 64, "summary": {}, "items": list(items)}


MIXED = view(
    item("a", "passed", None, diagnostic("unused", "warning", column=None), diagnostic("3", "info")),
    item("b", "failed", "compile-error", diagnostic(), diagnostic("second", line=None)),
    item("c", "failed", "sorry", diagnostic("declaration uses `sorry`", "warning", line=1, column=0)),
    item("d", "failed", "axiom", axioms=["bad"]),
    item("e", "limit", "timeout"),
    item("f", "error", None, diagnostic("no sandbox", file=None, line=None, column=None)),
)


@pytest.fixture
def github(monkeypatch, tmp_path, capsys):
    summary = tmp_path / "summary.md"
    for name, value in {"ACTIONS": "true", "WORKSPACE": tmp_path, "STEP_SUMMARY": summary}.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))

    def report(result, root=tmp_path / "my project"):
        report_to_github(result, root)
        printed = capsys.readouterr()
        assert printed.out == ""
        return printed.err.splitlines(), summary.read_text("utf-8") if summary.is_file() else None

    return report


def test_a_junit_library_reads_the_report():
    (suite,) = JUnitXml.fromstring(junit(MIXED))
    assert (suite.tests, suite.failures, suite.errors, suite.time) == (6, 4, 1, 3)
    cases = {case.name: case for case in suite}
    assert [[type(result) for result in case.result] for case in suite] == [[], *[[Failure]] * 4, [Error]]
    (failure,) = cases["b"].result
    assert (failure.type, failure.message) == ("compile-error", "failed (compile-error): goal")
    assert failure.text == "Lib/A.lean:7:2: error: goal\n⊢ False\nLib/A.lean: error: second"
    assert "unused" in cases["a"].system_out
    assert b'file="Lib/A.lean" line="7"' in junit(MIXED)


@given(st.text(st.characters(categories=["C", "P", "S", "Z"])) | st.just(HOSTILE))
def test_any_text_gives_well_formed_xml(text):
    report = junit(view(item(text, "failed", "crash", diagnostic(text, file=text))))
    assert [len(case.result) for suite in JUnitXml.fromstring(report) for case in suite] == [1]


def test_annotations_point_at_the_source_line(github):
    at = "file=my project/Lib/A.lean"
    assert github(MIXED)[0] == [
        f"::error {at},line=7,col=3,title=b%3A failed (compile-error)::Lib/A.lean:7:2: goal%0A⊢ False",
        f"::error {at},line=1,col=1,title=c%3A failed (sorry)::Lib/A.lean:1:0: declaration uses `sorry`",
        "::error title=d%3A failed (axiom)::axioms used: bad",
        "::error title=e%3A limit (timeout)::limit (timeout)",
        "::error title=f%3A error::no sandbox",
        f"::error {at},title=b%3A failed (compile-error)::Lib/A.lean: second",
        f"::warning {at},line=7,title=a::Lib/A.lean:7: unused",
    ]


def test_an_error_that_fails_several_items_is_annotated_once(github):
    (command,), _ = github(view(*(item(id, "failed", "compile-error", diagnostic()) for id in "abc")))
    assert "title=a and 2 more%3A failed" in command


def test_a_file_outside_the_workspace_is_named_but_not_pointed_at(github, tmp_path):
    (command,), _ = github(view(item("b", "failed", "sorry", diagnostic("m"))), tmp_path.parent)
    assert command == "::error title=b%3A failed (sorry)::Lib/A.lean:7:2: m"


def test_the_summary_counts_and_is_appended(github):
    github(view(item("a")))
    _, summary = github(MIXED)
    assert "1 of 1 passed\n" in summary
    assert "1 of 6 passed, 1 error, 3 failed, 1 limit" in summary
    assert "Lib/A.lean:7:2: error: goal\n⊢ False" in html.unescape(summary)


def test_leans_text_stays_text(github):
    hostile = item(HOSTILE, "failed", "sorry", diagnostic(HOSTILE, file="a,line=1::b\n.lean"))
    (command,), summary = github(view(hostile))
    _, properties, message = command.split("::", 2)
    assert [part.split("=")[0] for part in properties.split(",")] == ["error file", "line", "col", "title"]
    assert "%250A" in message
    assert "##[" not in command
    assert "\x1b" not in command
    tags = set(re.findall(r"<(\w+)", MarkdownIt().render(summary)))
    assert tags == {"h3", "p", "code", "details", "summary", "pre"}


def test_a_huge_failure_stays_within_githubs_limits(github):
    loud = (item(str(n), "failed", "compile-error", diagnostic("⊢<" * 5000, line=n)) for n in range(500))
    commands, summary = github(view(*loud))
    assert len(set(commands)) == len(commands) == 11
    assert commands[-1].startswith("::notice::490 more")
    assert len(summary.encode()) < 2**20
    assert "more did not pass" in summary


def test_errors_do_not_use_up_the_annotations_for_warnings(github):
    failures = [item(f"f{n}", "failed", "compile-error", diagnostic("no", line=n + 1)) for n in range(30)]
    warned = item("w", "passed", None, {**diagnostic("unused"), "severity": "warning"})
    levels = [command[2:].split()[0].split("::")[0] for command in github(view(*failures, warned))[0]]
    assert levels == ["error"] * 10 + ["warning", "notice"]


def test_an_unwritable_summary_is_only_a_warning(github, tmp_path):
    (tmp_path / "summary.md").mkdir()
    assert github(view(item("a")))[0][0].startswith("warning: cannot write the step summary")


def test_nothing_happens_elsewhere(github, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert github(MIXED) == ([], None)
