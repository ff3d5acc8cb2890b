from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.errors import InputError
from leanref.lint.findings import LintRule
from leanref.lint.waivers import Waiver, WaiverFile, Waivers

GOOD = '[[waiver]]\nid = "a"\nrule = "vacuous"\nreason = "why"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOOD + GOOD.replace('"why"', '" "'), "w.toml:5: reason"),
        (GOOD + GOOD.replace('reason = "why"', ""), "w.toml:5: reason is missing"),
        (GOOD.replace("vacuous", "vacous"), "w.toml:1: 'vacous' is not a rule"),
        (GOOD.replace("vacuous", "stale-waiver"), "'stale-waiver' is not a rule"),
        (GOOD + 'abut = ["x"]', "w.toml:1: abut is not a known field"),
        (GOOD.replace("[[waiver]]", "[waiver]"), "double brackets"),
        (GOOD.replace("waiver", "waivers"), "waivers is not a known field"),
        (GOOD + "id", "not valid TOML"),
    ],
)
def test_a_bad_waiver_is_refused_with_its_line(text, cause):
    with pytest.raises(InputError) as refusal:
        Waivers(WaiverFile(name="w.toml", text=text), get_args(LintRule))
    assert cause in str(refusal.value)


NAMES = st.text("a?![].«»", min_size=1, max_size=4)


@given(NAMES, NAMES)
def test_only_a_star_is_special_in_an_id(name, other):
    assert Waiver(id=name, rule="sorry", reason="r").names(other) == (name == other)
    assert Waiver(id=f"{name}*", rule="sorry", reason="r").names(other) == other.startswith(name)
