import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.catalog.drafting.draft import drafts
from leanref.syntax.header import parse_header
from leanref.syntax.lexer import mask, replace_in_code
from leanref.syntax.scanner import THEOREMS, Source
from leanref.syntax.theorem import is_recursive, proof_start

WORDS = r"""
theorem lemma def instance example namespace section mutual end open variable include omit in
private protected public module import all meta by where with fun match let have notation
a A.b «x» « » /- -/ /-- /-! -- " \" ' '"' r#" "# s!" { } ( ) [ ] @[ `( := : | => . #check
"""
FRAGMENTS = [*WORDS.split(), "\n", "\n\n", "\n  ", "𝓝", "\x01"]
texts = st.lists(
    st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from(["", " ", " ", "\n"])), max_size=60
).map(lambda pairs: "".join(word + gap for word, gap in pairs))


def text_of(source, name):
    command = source.declarations[name]
    return source.text[command.keyword_start : command.end]


@given(texts)
def test_masking_keeps_every_position(text):
    masked = mask(text).text
    assert [len(line) for line in masked.split("\n")] == [len(line) for line in text.split("\n")]


@given(texts)
def test_any_text_splits_into_ordered_commands(text):
    source = Source(text)
    for command in source.commands:
        assert command.outer_start <= command.start <= command.keyword_start <= command.end <= len(text)
        if command.keyword in THEOREMS and command.name and (proof := proof_start(source, command)):
            assert command.name_end <= proof < command.end
            assert all(isinstance(fields["context"], str) for fields in drafts(source, command, proof, None))
    assert all(one.end <= other.outer_start for one, other in pairwise(source.commands))


@given(texts)
def test_a_header_reads_back_as_it_is_written(text):
    header = parse_header(f"module public import {text}")
    assert parse_header(str(header)) == header


@given(texts)
def test_nothing_in_a_comment_or_a_string_is_a_command(text):
    comment = "".join(f"-- {line}\n" for line in text.split("\n"))
    string = text.replace("\\", "\\\\").replace('"', '\\"')
    source = Source(f'{comment}def a := "{string}"\ntheorem b : True := trivial\n{comment}')
    assert [command.name for command in source.commands] == ["a", "b"]
    assert text_of(source, "b") == "theorem b : True := trivial"


@pytest.mark.parametrize(
    "decoy",
    [
        "/- /- nested -/\ntheorem no : False := x -/",
        "def c := '\"'",
        "def c := ('\\'', '(')",
        'def r := r#"a " \\"#',
        'def s := s!"{f "--"} /-"',
        "def «theorem no -- » := 1",
        'macro "mk" : command => `(\ntheorem no : True := trivial)',
        "attribute [instance] x",
        "def n := `theorem",
        "def broken := (1 +",
    ],
)
def test_decoys_hide_nothing_and_declare_nothing(decoy):
    source = Source(f"{decoy}\ntheorem yes : True := trivial\n")
    assert [c.name for c in source.commands if c.keyword in THEOREMS] == ["yes"]


@pytest.mark.parametrize(
    "body",
    [
        ":= by\nintro x\n\nsimp",
        ":=\nhave h := x\nf h",
        ":= by\n  open Nat in simp",
        ":=\n  set_option maxRecDepth 9 in\n  x",
        ":= go\nwhere\n  /-- doc -/\n  @[simp] go := x",
        "\n| 0 => x\n| n + 1 => t n\ntermination_by n => n\ndecreasing_by omega",
    ],
)
@pytest.mark.parametrize(
    "following",
    [
        "",
        "@[simp]\nprivate theorem u : p := x",
        "/-- doc -/\nmy_command x",
        "open Nat in\ndef d := 1",
        "#check t",
    ],
)
def test_a_theorem_ends_where_its_command_ends(body, following):
    theorem = f"theorem t : p {body}"
    assert text_of(Source(f"{theorem} -- comment\n\n{following}"), "t") == theorem


def test_names_follow_namespaces():
    source = Source(
        "namespace A.B\nsection S\nmutual\ntheorem «a» : p := x\nend\nend S\nend B\n"
        "  @[simp] protected theorem C.«d e».{u} : p := x\n  lemma _root_.ε₀' : p := x\nend A\ndef f := 1"
    )
    assert set(source.declarations) == {"A.B.a", "A.C.«d e»", "ε₀'", "f"}


@pytest.mark.parametrize(
    ("statement", "proof"),
    [
        ("(n : Nat := 1) : let x := n; have y := x; y = n", ":= rfl"),
        (": ∀ n, |n| ≤ |n + 1| ∨ (a || b)", "| 0 => by have := x"),
        (":\n    |x| = (fun y => y) 1", ":= h"),
        (": match n with\n    | 0 => p\n    | _ => q", ":= h"),
        (": ∀ n, match n with\n    | 0 => p\n    | _ => q\n ", "| 0 => h"),
        (": p ∧ q", "where\n  left := h"),
    ],
)
def test_the_statement_ends_at_its_proof(statement, proof):
    source = Source(f"theorem t {statement} {proof}")
    assert source.text[proof_start(source, source.commands[0]) :] == proof


@pytest.mark.parametrize(
    ("theorem", "expected"),
    [
        ("theorem t : p := by exact t", True),
        ("theorem t : p := N.t", True),
        ("theorem t : p := h.t\ntermination_by n", True),
        ("theorem t : p := Other.t h.t", False),
        ("theorem t : p := by\n  have t := x\n  exact t", False),
        ("protected theorem t : p := t", False),
        ("nonrec theorem t : p := t", False),
    ],
)
def test_recursion_by_the_theorems_own_name(theorem, expected):
    source = Source(f"namespace N\n{theorem}")
    command = source.commands[1]
    assert is_recursive(source, command, proof_start(source, command)) is expected


def test_a_replacement_touches_only_code():
    text = 'f x -- f x\n/- f /- f -/ -/ "f \\" f" r#"f"# f y'
    assert replace_in_code(re.compile("f"), "g", text) == f"g{text[1:-3]}g y"
