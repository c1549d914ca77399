import random
from itertools import combinations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.stats.max_t import adjusted_p_values
from rerunner.stats.verdict import p_lower

FLIP = [True] * 3 + [False] * 3


@given(st.lists(st.booleans(), min_size=1, max_size=6), st.lists(st.booleans(), min_size=1, max_size=6))
def test_one_measure_of_one_task_is_fishers_test(base, head):
    (p,) = adjusted_p_values([(len(base), len(head))], [{0: base + head}], "lower")
    assert p == pytest.approx(float(p_lower(sum(head), len(head), sum(base), len(base))))


def test_independent_measures_pay_for_each_other_and_identical_ones_do_not():
    sizes = [(3, 3)] * 2
    assert adjusted_p_values(sizes, [{0: FLIP}, {1: FLIP}], "lower") == pytest.approx([1 - 0.95**2] * 2)
    assert adjusted_p_values(sizes, [{0: FLIP}, {0: FLIP}], "lower") == pytest.approx([0.05] * 2)


def test_a_stronger_measure_does_not_hide_a_weaker_one():
    everywhere = dict.fromkeys(range(3), FLIP)
    assert adjusted_p_values([(3, 3)] * 3, [{0: FLIP}, everywhere], "lower") == pytest.approx(
        [0.05, 1 / 8000]
    )


def test_directions_and_measures_that_never_vary():
    measures = [{0: FLIP}, {0: [True] * 6}, {0: [None] * 6}]
    found = [adjusted_p_values([(3, 3)], measures, way) for way in ("lower", "higher", "either")]
    assert found == [pytest.approx(each) for each in ([0.05, 1, 1], [1, 1, 1], [0.1, 1, 1])]


@pytest.mark.parametrize("seed", range(4))
def test_over_all_deals_no_more_than_the_level_are_flagged(seed):
    draw = random.Random(seed)
    measures = [{t: draw.choices([True, False, None], [4, 4, 1], k=6) for t in (0, 1)} for _ in range(12)]
    orders = [[*base, *(n for n in range(6) if n not in base)] for base in combinations(range(6), 3)]
    flagged = 0
    for deal in product(orders, repeat=2):
        dealt = [{t: [values[n] for n in deal[t]] for t, values in each.items()} for each in measures]
        flagged += min(adjusted_p_values([(3, 3)] * 2, dealt, "lower")) < 0.1
    assert 0 < flagged <= 40


def test_random_deals_are_seeded_and_near_the_exact_value():
    sizes, measures = [(3, 3)] * 5, [{task: FLIP} for task in range(5)]
    found = adjusted_p_values(sizes, measures, "lower")
    assert found == adjusted_p_values(sizes, measures, "lower")
    assert found == pytest.approx([1 - 0.95**5] * 5, abs=0.015)
