from collections import Counter
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS, early_limit
from rerunner.stats.stopping import StoppingStep, next_step
from rerunner.stats.verdict import ALPHA, verdict_of

RATES = [percent / 100 for percent in range(2, 100, 2)]


def outcomes(marks):
    return tuple(mark == "+" for mark in marks)


def endings(runs, max_runs, cached=()):
    """How many orders of outcomes end in each (step, head's passes, fresh base's passes)."""
    ended, going = Counter(), Counter({((), ()): 1})
    while going:
        before, going, twins = going, Counter(), {}
        for (head, base), ways in before.items():
            step = next_step(runs, max_runs, head, base, cached)
            if step.verdict:
                ended[step, sum(head), sum(base)] += ways
                continue
            for passed in (True, False):
                more = ((*head, passed), base) if len(head) < step.head else (head, (*base, passed))
                twin = twins.setdefault((step, *map(len, more), *map(sum, more)), more)
                going[twin] += ways
    return ended


def expected(ended, base_rate, head_rate, worth):
    return sum(
        worth(step)
        * ways
        * (head_rate**head * (1 - head_rate) ** (step.head - head))
        * (base_rate**base * (1 - base_rate) ** (step.base - base))
        for (step, head, base), ways in ended.items()
    )


@pytest.mark.parametrize(
    ("runs", "max_runs", "cached"),
    [
        *((runs, most, "") for runs, most in [(1, 9), (3, 12), (3, 16), (6, 14), (10, 13)]),
        *((3, 12, cached) for cached in ["+" * 12, "-" * 12, "+", "+-+", "--++++++++++++"]),
        (5, 5, "+++++"),
    ],
)
def test_an_unchanged_task_is_flagged_under_a_tenth_of_the_time(runs, max_runs, cached):
    ended = endings(runs, max_runs, outcomes(cached))
    assert expected(ended, 0.3, 0.6, lambda step: 1) == pytest.approx(1)
    for flag in ("REGRESSED", "IMPROVED"):
        flagged = {ending: ways for ending, ways in ended.items() if ending[0].verdict == flag}
        assert max(expected(flagged, rate, rate, lambda step: 1) for rate in RATES) < ALPHA


def test_three_to_twelve_sees_what_ten_runs_see_for_under_half_the_runs():
    ended = endings(3, 12)
    assert expected(ended, 0.9, 0.4, lambda step: step.verdict == "REGRESSED") > 0.79
    assert expected(ended, 0.9, 0.9, lambda step: step.head + step.base) < 8.4


def test_the_limit_tightens_only_where_it_must():
    assert early_limit(3, 12, ends_when_level=True) == ALPHA
    assert early_limit(3, 16, ends_when_level=True) == Fraction(99, 1000)
    assert 0 < early_limit(3, MOST_ADAPTIVE_RUNS, ends_when_level=False) < Fraction(1, 20)


def test_fixed_runs_are_decided_once():
    assert next_step(1000, 1000, (), ()) == StoppingStep(1000, 1000, 0)
    for head, base in product(product((True, False), repeat=4), repeat=2):
        assert next_step(4, 4, head, base) == StoppingStep(4, 4, 0, *verdict_of(sum(base), 4, sum(head), 4))


@pytest.mark.parametrize(
    ("head", "base", "cached", "answer"),
    [
        ("+++", "+++", "", (3, 3, 0, "PASS")),
        ("---", "+++", "", (3, 3, 0, "REGRESSED")),
        ("+-+", "+++", "", (4, 4, 0, None)),
        ("+++", "+-+", "", (3, 3, 0, "INCONCLUSIVE")),
        ("", "", "+", (3, 2, 1, None)),
        ("+++", "", "++++-+", (3, 0, 3, "PASS")),
        ("+-+", "", "++++++", (4, 0, 4, None)),
        ("+-+", "", "+++", (4, 1, 3, None)),
        ("+-+++++", "", "+" * 12, (7, 0, 7, "INCONCLUSIVE")),
        ("---", "", "+++", (3, 3, 0, None)),
        ("---", "+++", "+++", (3, 3, 0, "REGRESSED")),
        ("---", "---", "+++", (3, 3, 0, "PASS")),
        ("+++", "", "---", (3, 3, 0, None)),
        ("+++", "---", "---", (3, 3, 0, "IMPROVED")),
    ],
)
def test_three_to_twelve_by_example(head, base, cached, answer):
    step = next_step(3, 12, outcomes(head), outcomes(base), outcomes(cached))
    assert (step.head, step.base, step.cached, step.verdict) == answer


def test_no_base_run_is_bought_for_a_head_that_cannot_be_flagged():
    assert next_step(2, 2, outcomes("--"), (), outcomes("++")).verdict == "INCONCLUSIVE"


SIDE = st.lists(st.booleans(), min_size=20, max_size=20)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(1, 6), st.integers(0, 12), SIDE, SIDE, st.lists(st.booleans(), max_size=20))
def test_a_series_ends_on_the_runs_it_asked_for(runs, extra, head, base, cached):
    most, had = runs + extra, StoppingStep(0, 0, 0)
    while not (step := next_step(runs, most, head[: had.head], base[: had.base], cached)).verdict:
        assert had.head <= step.head <= most
        assert had.base <= step.base <= most
        assert step.head + step.base > had.head + had.base
        had = step
    assert (step.head, step.base) == (had.head, had.base)
    assert step == next_step(runs, most, head, base, cached[:most])
    shown = cached[: step.cached] + base[: step.base]
    assert len(shown) == step.head >= runs
    assert (step.verdict, step.p) == verdict_of(sum(shown), len(shown), sum(head[: step.head]), step.head)
    assert not (step.cached and step.verdict in ("REGRESSED", "IMPROVED"))
