from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoring.codes import LENGTH, NUMBERS, code, codes_in

LETTERS = "BCDFGHJKLMNPQRSTVWXZ"


@given(st.integers(0, NUMBERS - 1), st.text(max_size=20), st.text(LETTERS + " é\ud800", max_size=20))
def test_a_code_is_found_with_its_number_in_any_text(number, before, after):
    own = code("run", number)
    assert len(own) == LENGTH
    assert codes_in(before + own + after, "run") == {own: number}


def test_codes_that_touch_are_both_found():
    assert list(codes_in(code("run", 1) + code("run", 2), "run").values()) == [1, 2]


def test_another_runs_codes_are_not_this_runs():
    assert codes_in(" ".join(code("earlier", number) for number in range(5000)), "run") == {}


def test_no_miscopy_by_one_letter_is_a_code():
    for own in (code("run", number) for number in range(10)):
        slips = {own[:at] + letter + own[at + skip :] for at in range(LENGTH) for letter in LETTERS for skip in (0, 1)}
        assert set(codes_in(" ".join(slips), "run")) == {own}


def test_invented_codes_are_not_codes():
    assert codes_in("".join(Random(0).choices(LETTERS, k=20_000)), "run") == {}


def test_neighbouring_numbers_give_codes_that_are_far_apart():
    codes = [code("run", number) for number in range(2000)]
    assert min(sum(map(str.__ne__, one, other)) for one, other in pairwise(codes)) >= 8


@pytest.mark.parametrize("number", [-1, NUMBERS])
def test_a_number_out_of_range_has_no_code(number):
    with pytest.raises(ValueError, match="no code"):
        code("run", number)
