from random import Random

import pytest

from scoring.chance import at_least, at_most, upper_bound
from scoring.suspects import Suspects

CHECKED = 400  # of 450 requests


def events(random, trials, rate):
    count, at = 0, random.expovariate(rate)
    while at < trials:
        count, at = count + 1, at + random.expovariate(rate)
    return count


def fails(random, rate):
    """A run of the gate, with its further rounds, where this share of replies is wrong only under load."""
    checked, wrong = CHECKED, events(random, CHECKED, rate)
    for _ in range(4):
        if not Suspects(checked, wrong, wrong, wrong).just_short:
            break
        checked, wrong = checked + CHECKED // 2, wrong + events(random, CHECKED // 2, rate)
    return Suspects(checked, wrong, wrong, wrong).corrupt


def test_the_binomial_sums_match_known_values():
    assert at_most(2, 10, 0.5) == pytest.approx(56 / 1024)
    assert at_least(4, 4, 0.2) == pytest.approx(0.0016)
    assert at_least(0, 0, 0.2) == at_most(5, 5, 0.2) == 1
    assert at_least(1100, 10**6, 0.001) == pytest.approx(0.00096, rel=0.05)
    assert upper_bound(0, 300) == pytest.approx(1 - 0.05 ** (1 / 300))


@pytest.mark.parametrize(
    ("tally", "corrupt", "just_short", "unsettled"),
    [
        (Suspects(400, 0, 0, 0), False, False, False),
        (Suspects(400, 1, 1, 1), False, True, False),
        (Suspects(400, 3, 3, 3), False, True, False),
        (Suspects(400, 4, 4, 4), True, False, False),
        (Suspects(600, 1, 1, 1), False, False, False),
        (Suspects(400, 20, 20, 4), False, False, False),
        (Suspects(400, 20, 20, 8), False, True, True),
        (Suspects(400, 20, 20, 12), True, False, False),
        (Suspects(40, 3, 3, 3), False, True, True),
        (Suspects(10**6, 1000, 24, 24), False, False, False),
        (Suspects(10**6, 1200, 24, 24), True, False, False),
        (Suspects(10**6, 30_000, 24, 5), False, False, False),
        (Suspects(10**6, 30_000, 24, 20), True, False, False),
    ],
)
def test_the_count_is_judged_against_both_the_replies_and_the_suspects(tally, corrupt, just_short, unsettled):
    assert (tally.corrupt, tally.just_short, tally.unsettled) == (corrupt, just_short, unsettled)


def test_a_fault_in_one_percent_of_replies_fails_95_runs_in_100():
    random = Random(0)
    assert sum(fails(random, 0.01) for _ in range(2000)) >= 1900


def test_rounding_that_spoils_one_reply_in_a_thousand_fails_under_one_run_in_100():
    random = Random(0)
    assert sum(fails(random, 0.001) for _ in range(2000)) < 20


@pytest.mark.parametrize(("wrong_rate", "borderline"), [(0.001, 1), (0.03, 0.2)])
def test_a_million_canaries_on_a_noisy_model_fail_under_one_soak_in_100(wrong_rate, borderline):
    random, mean = Random(0), wrong_rate * 10**6
    soaks = [
        Suspects(10**6, round(random.gauss(mean, mean**0.5)), 24, sum(random.random() < borderline for _ in range(24)))
        for _ in range(500)
    ]
    assert sum(each.corrupt for each in soaks) < 5
