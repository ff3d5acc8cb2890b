"""pass@k and intervals, against enumeration and against their formulas."""

import random
from fractions import Fraction
from itertools import combinations
from math import sqrt

import pytest

from leanref.scoring import intervals
from leanref.scoring.counts import Count, score
from leanref.scoring.pass_at_k import pass_at_k


@pytest.mark.parametrize("samples", range(1, 13))
def test_the_estimator_is_the_share_of_all_draws_that_hold_a_pass(samples):
    for k in range(1, samples + 1):
        firsts = [min(draw) for draw in combinations(range(samples), k)]
        for passed in range(samples + 1):
            share = Fraction(sum(first < passed for first in firsts), len(firsts))
            assert pass_at_k(samples, passed, k) == float(share)


def test_the_estimator_does_not_overflow():
    assert pass_at_k(25_600, 1, 6400) == 0.25


@pytest.mark.parametrize(("right", "tasks"), [(0, 20), (7, 20), (244, 244)])
def test_right_or_wrong_tasks_get_wilson_s_interval(right, tasks):
    z, share = 1.959963984540054, right / tasks
    spread = z * sqrt(share * (1 - share) / tasks + z**2 / (4 * tasks**2))
    expected = [(share + z**2 / (2 * tasks) + side * spread) / (1 + z**2 / tasks) for side in (-1, 1)]
    found = intervals.score([[(task < right, 1)] for task in range(tasks)])
    assert (found.value, found.interval) == (share, pytest.approx(expected, abs=1e-9))


def test_a_difference_has_the_interval_that_judgment_reports_were_published_with():
    chance = random.Random(1)
    gains = [chance.randint(-3, 5) for _ in range(40)]
    chance.seed(0)
    draws = sorted(sum(chance.choices(gains, k=40)) / 320 for _ in range(2000))
    found = intervals.difference([[(3, 8)]] * 40, [[(3 + gain, 8)] for gain in gains])
    assert (found.value, found.interval) == (
        sum(gains) / 320,
        pytest.approx([draws[50], draws[-51]], abs=1e-12),
    )


def test_tasks_that_all_score_alike_give_no_interval():
    assert intervals.score([[(0.5, 1)]] * 3) == intervals.Estimate(0.5, None)


def test_a_sample_with_no_verdict_is_not_a_wrong_one():
    found = score([Count(samples=4, passed=1, no_verdict=2), Count(samples=4, no_verdict=1)], [1, 4])
    assert found["pass_at_k"] == {"1": 0.25, "4": None}
    assert found["bounds"] == {"1": [0.125, 0.5], "4": [0.5, 1]}
