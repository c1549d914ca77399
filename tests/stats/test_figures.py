"""Each figure is checked against brute force or an independent implementation."""

from fractions import Fraction
from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rerunner.stats.pooled import PassCounts, pooled_p_lower
from rerunner.stats.sensitivity import drop_not_ruled_out, runs_to_settle, worst_false_flag
from rerunner.stats.shift import Shift, shift
from rerunner.stats.verdict import p_lower, verdict_of


def tables(most):
    side = st.integers(1, most).flatmap(lambda runs: st.tuples(st.integers(0, runs), st.just(runs)))
    return st.tuples(side, side).map(lambda sides: PassCounts(*sides[0], *sides[1]))


@settings(max_examples=40)
@given(st.lists(tables(3), min_size=1, max_size=3))
def test_pooled_p_is_the_share_of_all_deals(suite):
    def deals(table):
        passes = table.base_passed + table.head_passed
        outcomes = [index < passes for index in range(table.base_runs + table.head_runs)]
        return [sum(hand) for hand in combinations(outcomes, table.head_runs)]

    totals = [sum(deal) for deal in product(*map(deals, suite))]
    observed = sum(table.head_passed for table in suite)
    assert pooled_p_lower(suite) == Fraction(sum(total <= observed for total in totals), len(totals))


@settings(max_examples=30)
@given(tables(12))
def test_tasks_that_never_vary_leave_fishers_p_alone(table):
    suite = [table, PassCounts(9, 9, 2, 2), PassCounts(0, 1, 0, 7)]
    assert pooled_p_lower(suite) == p_lower(*table[2:], *table[:2])


@settings(max_examples=30)
@given(*[st.lists(st.integers(0, 10**6), min_size=2, max_size=8, unique=True)] * 2)
def test_the_interval_is_welchs(base, head):
    expected = stats.ttest_ind(head, base, equal_var=False).confidence_interval()
    assert shift(base, head).interval == pytest.approx(tuple(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ([0.1] * 3, [0.2] * 3, Shift(0.1, 0.2, (0.1, 0.1), True)),
        ([0] * 3, [2] * 3, Shift(0, 2, (2, 2), True)),
        ([0] * 3, [0] * 3, Shift(0, 0, (0, 0), False)),
        ([10] * 3, [12] * 3, Shift(10, 12, (2, 2), False)),
        ([1, 1], [9, 9], Shift(1, 9, (8, 8), False)),
        ([1], [9, 9], Shift(1, 9, None, False)),
        ([], [1], None),
        ([1], [float("nan"), float("inf"), 10**400, -1], None),
    ],
)
def test_shifts_without_spread_or_values(base, head, expected):
    assert shift(base, head) == expected


def test_one_dear_run_is_no_news():
    assert not shift([1, 1, 1], [1, 1, 30]).notable


@pytest.mark.parametrize(("base_runs", "head_runs"), [(2, 2), (3, 3), (10, 10), (3, 8), (7, 2)])
def test_worst_false_flag_matches_the_verdict(base_runs, head_runs):
    counts = product(range(base_runs + 1), range(head_runs + 1))
    flagged = [(b, h) for b, h in counts if verdict_of(b, base_runs, h, head_runs)[0] == "REGRESSED"]
    rates = [percent / 100 for percent in range(1, 100)]
    chances = sum(
        stats.binom.pmf(b, base_runs, rates) * stats.binom.pmf(h, head_runs, rates) for b, h in flagged
    )
    assert worst_false_flag(base_runs, head_runs) == pytest.approx(max(chances) if flagged else 0)


def test_runs_to_settle():
    assert runs_to_settle(4, 6, 2, 6) == runs_to_settle(2, 6, 4, 6) == 9
    assert verdict_of(10, 15, 5, 15)[0] == "REGRESSED"
    assert runs_to_settle(2, 2, 0, 2) == 1
    assert runs_to_settle(10, 20, 9, 20) is None


def test_a_clean_sheet_bounds_the_drop_by_the_rule_of_three():
    assert drop_not_ruled_out(6, 6, 6, 6) == pytest.approx(1 - 0.05 ** (1 / 6))


@settings(max_examples=30)
@given(st.integers(1, 10), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_a_pass_seldom_understates_the_true_drop(runs, base, head):
    wrong = [k for k in range(runs + 1) if drop_not_ruled_out(k, runs, k, runs) < base - head]
    assert sum(stats.binom.pmf(wrong, runs, base) * stats.binom.pmf(wrong, runs, head)) <= 0.05
