import codecs
import contextlib
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.errors import InputError
from leanref.export.judgment import export_files
from leanref.tracks.judgment.note import Note, read_note
from leanref.tracks.judgment.record import load_record
from leanref.tracks.judgment.tasks import build_tasks
from support import ROOT, write_files

SAMPLE = ROOT / "examples" / "judgment-record"
FILES = {p.relative_to(SAMPLE).as_posix(): p.read_text("utf-8") for p in SAMPLE.rglob("*") if p.is_file()}


def exported(folder):
    return export_files(build_tasks(load_record(folder)))


def problems(folder):
    with pytest.raises(InputError) as raised:
        load_record(folder)
    return [str(problem).removeprefix(f"{folder}/") for problem in raised.value.problems]


def neighbours(make, files):
    return sorted(next(task for task in make.tasks(files).tasks if task.gold.tier == "t2").vault)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"\n\n{text}\n\n".encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "utf-16", "crlf", "blank-lines", "no-final-newline"],
)
def test_files_as_people_save_them_give_the_same_export(tmp_path, save):
    write_files(tmp_path / "mon dossier é", {name: save(text) for name, text in FILES.items()})
    assert exported(tmp_path / "mon dossier é") == exported(SAMPLE)


def test_labels_may_be_a_json_array(tmp_path):
    rows = [json.loads(row) for row in FILES["support.jsonl"].splitlines()]
    assert exported(write_files(tmp_path, FILES | {"support.jsonl": json.dumps(rows, indent=1)})) == exported(
        SAMPLE
    )


def test_decomposed_file_names_give_the_same_export(make):
    def export(form):
        name = unicodedata.normalize(form, "vault/Café.md")
        return make.export({"vault/c.md": make.capture(body="[[café]]"), name: "Coffee."})

    assert export("NFD") == export("NFC")
    assert any(name.endswith("vault/Café.md") for name in export("NFD"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\ntitle: x\nbad: a: b\n---\n", "3: not valid YAML"),
        ("\n\n---\n\ntitle: x\nbad: a: b\n---\n", "6: not valid YAML"),
        ('---\ntitle: "open\nmore: x\n---\n', "2: not valid YAML"),
        ("---\ntitle: x\ntags:\n\t- a\n---\n", "4: not valid YAML"),
        ("---\ntitle: x\nodd: \x07\n---\n", "3: not valid YAML"),
        ("---\ntitle: x\n\nBody", "1: the frontmatter is never closed"),
        ("---\ntitle: x\ntitle: y\n---\n", "3: duplicate key 'title'"),
        ("---\n- a\n---\n", "2: the frontmatter should be lines of"),
        ("---\na: &x [1]\nb: *x\n---\n", "3: *x is a YAML alias"),
        ("---\na: " + "[" * 100 + "\n---\n", "2: the frontmatter is nested deeper"),
        ("# Title\n---\ncandidates:\n- id: a\n---\n", "1: has candidates in its body"),
        ("---\ntype: capture\n---\n", "1: candidates is missing"),
        (
            "---\ncandidates:\n- id: 1\n  claim: x\n  ruling: maybe\n---\n",
            "5: candidates[0].ruling should be",
        ),
        ("---\ncandidates:\n- id: 1\n  ruling: decline\n---\n", "3: candidates[0].claim is missing"),
        (b"---\ntitle: caf\xe9\n---\n", "2: byte 0xe9"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_malformed_note_is_reported_with_file_and_line(make, text, expected):
    (problem,) = problems(make.folder({"vault/sub/bad.md": text}))
    assert problem.startswith(f"vault/sub/bad.md:{expected}")


def test_all_problems_come_at_once(make):
    files = {
        "vault/c.md": make.capture(make.claim(source="../record.json"), make.claim(text="Other.")),
        "vault/d.md": "---\nx",
        "support.jsonl": make.labels(a="true"),
    }
    found = "\n".join(problems(make.folder(files, terms=" ")))
    for part in (
        "not in sources/",
        "repeats the id 'a'",
        "never closed",
        "support.jsonl:1: supported",
        "terms",
    ):
        assert part in found


def test_a_label_names_a_known_candidate_and_who_gave_it(make):
    unsigned = '{"capture": "c", "candidate": "a", "supported": true}\n'
    rows = (
        make.labels("[[C]]", a=True, q=True) + make.labels("gone", a=True) + make.labels(a=False) + unsigned
    )
    assert problems(make.folder({"support.jsonl": rows})) == [
        "support.jsonl:2: c.md has no candidate 'q'",
        "support.jsonl:3: 'gone' is not a capture in the vault",
        "support.jsonl:4: is a second label for one candidate; keep one of them",
        "support.jsonl:5: labelled_by is missing",
    ]


def test_scalars_stay_as_typed():
    note, _ = read_note(
        b"---\na: no\nb: 1.10\nc: 2026-13-45\nd: [[One, two]]\ne:\n---\nBody\n\n---\nMore", "n"
    )
    assert note == Note({"a": "no", "b": "1.10", "c": "2026-13-45", "d": "[[One, two]]"}, "Body\n\n---\nMore")


def test_the_neighbourhood_is_one_hop_in_both_directions(make):
    body = (
        "[[ALIAS|shown]] [[heading#Part]] ![[deep/Embed.md]] | [[table\\|x]] | [[nick]] [[nowhere]] [[#own]]"
    )
    files = {f"vault/{name}.md": "[[far]]" for name in ("Alias", "Heading", "a/deep/embed", "table")}
    files |= {"vault/c.md": make.capture(body=body), "vault/far.md": "Far.", "vault/back.md": "See [[C]]."}
    files |= {"vault/named.md": make.note(aliases=["Nick"]), "vault/b/alias.md": "A namesake."}
    expected = ["Alias.md", "Heading.md", "a/deep/embed.md", "back.md", "named.md", "table.md"]
    assert neighbours(make, files) == expected


def test_no_link_pulls_in_a_file_from_outside_the_vault(make, tmp_path):
    write_files(tmp_path, {"secret.md": "Secret."})
    body = (
        f"[[../outside]] [[../sources/x]] [[{tmp_path}/secret]] [[..\\outside]] [a](../outside.md) [[.git/x]]"
    )
    files = {"outside.md": "Secret.", "sources/x.md": "Secret.", "vault/.git/x.md": "Secret."}
    assert neighbours(make, files | {"vault/c.md": make.capture(body=body)}) == []
    folder = make.folder({"vault/c.md": make.capture(body="[[secret]]")})
    (folder / "vault" / "linked").symlink_to(tmp_path)
    assert not any(b"Secret." in data for data in exported(folder).values())
    (folder / "vault" / "secret.md").symlink_to(tmp_path / "secret.md")
    assert problems(folder) == ["vault/secret.md: is a symbolic link; put the file itself here"]


@given(
    st.lists(st.sampled_from([*"-:[]{}'\"&*!|>#?,\n\t é\x85\u2028", "a", "---", "- ", ": ", "\n  "])).map(
        "".join
    )
)
def test_any_frontmatter_is_refused_or_survives_being_written_anew(header):
    with contextlib.suppress(InputError):
        note, _ = read_note(f"---\nk: {header}\n---\nBody".encode(), "n")
        try:
            again, _ = read_note(note.text().encode(), "n")
        except InputError as error:
            pytest.fail(str(error))
        assert again == note
