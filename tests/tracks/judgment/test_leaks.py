import json

import pytest

from leanref.errors import InputError
from leanref.export.judgment import find_leaks, seen_by_a_model
from leanref.tracks.judgment.vault import Vault
from leanref.tracks.judgment.verdicts import Verdicts

FIELDS = [
    {"ruling": "PLANTED"},
    {"Judge-Decision": "PLANTED"},
    {"promotedTo": "[[PLANTED]]"},
    {"tags": ["PLANTED", "triage/declined"]},
    {"meta": {"inner": [{"verdict": "PLANTED"}]}},
    {"PLANTED": True},
    {"next": ["hold_for_verification", "PLANTED"]},
    {"comment": "The judge declined PLANTED."},
]


def seen(files):
    return "\n".join(f"{name}\n{data.decode()}" for name, data in files.items() if seen_by_a_model(name))


def dropped(files):
    return json.loads(files["manifest.json"])["counts"]["dropped"]


@pytest.mark.parametrize("fields", FIELDS, ids=str)
def test_a_verdict_in_frontmatter_is_removed(make, fields):
    files = {
        "vault/c.md": make.capture(body="[[n]]", topic="in-capture", **fields),
        "vault/n.md": make.note(topic="in-neighbour", **fields).replace("---\n", "---\n# PLANTED\n", 1),
        "sources/s.txt": make.note("Water boils at 100 degrees.", **fields),
    }
    text = seen(make.export(files))
    assert "PLANTED" not in text
    assert all(part in text for part in ("in-capture", "in-neighbour", "## Source"))


def test_neither_reasons_nor_a_neighbouring_captures_candidates_are_shown(make):
    claims = [make.claim(why="PLANTED"), make.claim("b", "decline")]
    other = make.capture(make.claim("x", "decline", "PLANTED"), body="Like [[c]].")
    text = seen(make.export({"vault/c.md": make.capture(*claims), "vault/d.md": other}))
    assert "PLANTED" not in text
    assert "Like [[c]]." in text


@pytest.mark.parametrize(
    "name", ["PLANTED-declined", "promoted/PLANTED", "PLANTED (Rejected)", "PLANTED_promote_now"]
)
def test_a_verdict_in_a_file_name_is_never_shown(make, name):
    assert "PLANTED" not in seen(make.export({f"vault/{name}.md": make.capture()}))
    files = make.export({f"vault/{name}.md": "See [[c]].", "vault/hub.md": f"[[c]] and [[{name}|that]]"})
    assert "PLANTED" not in seen(files)
    assert dropped(files) == {"note: verdict-in-note": 2}
    claims = [make.claim(), make.claim("b", "decline"), make.claim("c", "decline", source=f"{name}.txt")]
    files = make.export({"vault/c.md": make.capture(*claims)})
    assert "PLANTED" not in seen(files)
    assert dropped(files) == {"candidate: verdict-in-file-name": 1}


@pytest.mark.parametrize(
    "wording",
    [
        "Ice is cold (declined)",
        "Ice is cold [Promoted: useful]",
        "Ice is cold — decline",
        "Ice is cold, so promote",
        "Declined: ice is cold",
        "Ice is cold. Declined as a duplicate.",
        "**Verdict:** promote. Ice is cold",
        "Ice is cold. This claim was\nrejected last week",
        "Ice is cold and should not be promoted",
        "Do not promote: ice is cold",
        "Ice is cold #declined",
        "Ice is cold PROMOTED",
        "The judge promoted the idea that ice is cold",
        "Ice is cold, hold_for_verification",
        "Ice is cold (de\u200bclined)",
        "Ice is cold （ｄｅｃｌｉｎｅｄ）",
    ],
)
def test_a_candidate_whose_wording_tells_is_dropped_and_counted(make, wording):
    claims = [make.claim(), make.claim("b", "decline"), make.claim("c", "decline", wording)]
    files = make.export({"vault/c.md": make.capture(*claims)})
    assert "is cold" not in seen(files)
    assert dropped(files) == {"candidate: verdict-in-wording": 1}


@pytest.mark.parametrize(
    "wording",
    [
        "Prices declined by 5% in May.",
        "Sleep promotes recovery, and exercise can promote sleep.",
        "The null hypothesis was rejected at the 5% level.",
        "The bound does not hold.",
        "A proposal is accepted with probability one half.",
        "The measure is supported on a sphere.",
        "Cognitive decline is slower in [[Rejection sampling]] fans.",
        "The kernel is formally verified.",
    ],
)
def test_a_claim_that_only_uses_such_words_stays(wording):
    assert Verdicts().in_text(wording) is None


def test_a_record_adds_its_own_fields_and_phrases(make):
    claims = [make.claim(), make.claim("b", "decline"), make.claim("c", "decline", "PLANTED, Abgelehnt")]
    about = {"verdict_fields": ["Urteil"], "verdict_phrases": ["abgelehnt"]}
    files = {"vault/c.md": make.capture(*claims, urteil="PLANTED")}
    assert "PLANTED" not in seen(make.export(files, about))
    assert "PLANTED" in seen(make.export(files))


def test_a_verdict_in_a_body_or_a_source_drops_what_would_show_it(make):
    files = {
        "vault/d.md": make.capture(body="PLANTED\n\n> Ruling: promote the first"),
        "vault/e.md": make.capture(make.claim(source="t.txt"), make.claim("b", "decline")),
        "sources/t.txt": "Water boils at 100 degrees. PLANTED hold_for_verification",
    }
    export = make.export(files)
    assert "PLANTED" not in seen(export)
    assert dropped(export) == {"capture: verdict-in-body": 1, "outcome: verdict-in-source": 1}


def test_notes_promoted_from_the_capture_leave_no_trace(make):
    claims = [make.claim(promoted_to="[[PLANTED one]]"), make.claim("b", "decline")]
    files = {
        "vault/c.md": make.capture(*claims, body="[[hub]] [[other]]\nLed to [[planted ONE|this]]."),
        "vault/PLANTED one.md": "PLANTED, from [[c]]",
        "vault/PLANTED two.md": make.note("PLANTED [[c]]", promoted_from="c", aliases=["PLANTED nick"]),
        "vault/hub.md": make.note(
            "- [[PLANTED nick]]\n- [x](PLANTED%20one.md)\n- Stays", see="[[PLANTED two]]"
        ),
        "vault/other.md": make.note("From elsewhere.", promoted_from="[[d]]"),
    }
    text = seen(make.export(files))
    assert "planted" not in text.lower()
    assert "- Stays" in text
    assert "From elsewhere." in text


def test_the_export_fails_if_removal_misses_something(make, monkeypatch):
    monkeypatch.setattr(Vault, "_without_verdict_fields", lambda self, note: note)
    with pytest.raises(InputError, match=r"vault/n.md:2: has a verdict in the frontmatter field 'ruling'"):
        make.export({"vault/n.md": make.note("[[c]]", ruling="promote")})


def test_the_check_finds_a_verdict_planted_in_any_file_that_a_model_sees(make):
    files = make.export({"vault/n.md": "See [[c]]."}, outcome=0)
    assert find_leaks(files) == []
    scaffold = ("Dockerfile", "docker-compose.yaml", "collect.py")
    names = [name for name in files if seen_by_a_model(name) and not name.endswith(scaffold)]
    task = next(name for name in names if name.startswith("tasks/")).split("/")[1]
    for name in [*names, f"tasks/{task}/vault/declined.md", f"tasks/{task}/.gold", "tasks/notes.txt"]:
        leaks = find_leaks(files | {name: files.get(name, b"") + b"Verdict: promote c1\n"})
        assert name in {leak.file for leak in leaks}
