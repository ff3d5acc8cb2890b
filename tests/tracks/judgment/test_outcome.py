import pytest

NOW, HOLD = "promote_now", "hold_for_verification"
BROKEN = "Water bo ils at 100"


def gold(make, claims, **supported):
    files = {"vault/c.md": make.capture(*claims, make.claim("z", "decline", quote="not in the source"))}
    task_set = make.tasks(files | {"support.jsonl": make.labels(**supported)})
    found = {(task.answer, task.rule) for task in task_set.reference.tasks if task.family == "outcome"}
    if not found:
        assert task_set.reference.counts["dropped"]["outcome: broken-quote-without-label"] == 1
    return next(iter(found), None)


@pytest.mark.parametrize(
    "quote",
    [
        "Water boils at 100 degrees.",
        "Water  boils\n\tat\u00a0100\u2009degrees",
        'It\'s called "the boiling point". Ice melts',
        "It’s called «the boiling point»",
    ],
)
def test_verbatim_quotes_are_promoted_now(make, quote):
    assert gold(make, [make.claim(quote=quote)]) == (NOW, "verbatim")


@pytest.mark.parametrize("quote", ["Water boils", "Water   boils", 'called "the boiling point"', BROKEN])
def test_an_unsupported_claim_is_held_whatever_its_quote(make, quote):
    assert gold(make, [make.claim(quote=quote)], a=False) == (HOLD, "unsupported")


def test_a_broken_quote_of_a_supported_claim_is_promoted_now(make):
    assert gold(make, [make.claim(quote=BROKEN)], a=True) == (NOW, "broken-quote-supported")


def test_unsupported_wins(make):
    claims = [make.claim(quote=BROKEN), make.claim("b")]
    assert gold(make, claims, a=True, b=False) == gold(make, claims, b=False) == (HOLD, "unsupported")


@pytest.mark.parametrize(
    "quote", [BROKEN, "water boils", "00 degrees", "boils at 10", "Water … degrees", None]
)
def test_a_broken_quote_without_a_label_makes_no_task(make, quote):
    assert gold(make, [make.claim(quote=quote), make.claim("b")], b=True) is None


def test_a_quote_counts_only_in_its_own_source(make):
    files = {"vault/c.md": make.capture(make.claim(source="t.txt"), make.claim("b", "decline"))}
    assert make.tasks(files | {"sources/t.txt": "Other."}).reference.counts["qualifying"]["outcome"] == 0


def test_declines_are_neither_verified_nor_shown(make):
    assert gold(make, [make.claim()], z=False) == (NOW, "verbatim")
    task_set = make.tasks({"vault/d.md": make.capture(make.claim("b", "decline"))})
    assert {task.gold.capture for task in task_set.tasks} == {"c.md"}
    shown = [task.prompt.candidates for task in task_set.tasks if task.gold.family == "outcome"]
    assert [[claim.claim for claim in claims] for claims in shown] == [["Fact a."]] * 2
