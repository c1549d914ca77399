from functools import cache

import pytest

from rerunner.stats.cause_search import FEWEST_PAIRS, MOST_PAIRS, Score, confirm, search
from tests.support.causes import Draws, simulate

FLIP = Score(6, 6), Score(0, 6)


def named(count, passes):
    return [set(each.pieces) for each in search(count, *FLIP, Draws(passes)) if each.holds]


@pytest.mark.parametrize("count", [1, 2, 6, 7, 40])
def test_a_certain_cause_is_found_wherever_it_stands(count):
    for cause in range(count):
        assert named(count, lambda restored, cause=cause: cause in restored) == [{cause}]


@pytest.mark.parametrize(("count", "needed"), [(2, {0, 1}), (5, {1, 3}), (12, {0, 5, 11})])
def test_pieces_that_work_only_together_are_named_together(count, needed):
    assert named(count, lambda restored: needed <= restored) == [needed]


def test_two_pieces_that_each_suffice_are_both_named():
    assert named(4, lambda restored: bool(restored & {1, 2})) == [{1}, {2}]


@pytest.mark.parametrize("count", [3, 12])
@pytest.mark.parametrize("passes", [True, False])
def test_nothing_is_named_when_restoring_makes_no_difference(count, passes):
    assert named(count, lambda _: passes) == []


def test_one_cause_in_twelve_is_found_cheaply():
    found = simulate(0.95, 0.15, runs=6, pull_requests=500)
    assert found.right >= 0.9
    assert found.wrong <= 0.05
    assert found.runs <= 24


def test_a_piece_that_does_nothing_is_confirmed_less_than_a_tenth_of_the_time():
    @cache
    def outcome(history):
        """None while the confirmation wants another pair."""
        try:
            return confirm(frozenset({0}), lambda _, pairs: history[pairs - 1]).holds
        except IndexError:
            return None

    def confirmed(rate):
        total, going = 0, {(0, 0): (1, ())}
        for pairs in range(1, MOST_PAIRS + 1):
            before, going = going, {}
            for (restored, head), (weight, history) in before.items():
                for a, b in ((0, 0), (0, 1), (1, 0), (1, 1)):
                    share = weight * rate ** (a + b) * (1 - rate) ** (2 - a - b)
                    longer = (*history, (Score(restored + a, pairs), Score(head + b, pairs)))
                    if pairs < FEWEST_PAIRS or outcome(longer) is None:
                        state = restored + a, head + b
                        going[state] = share + going.get(state, (0,))[0], longer
                    elif outcome(longer):
                        total += share
        assert not going
        return total

    assert 0.05 < max(confirmed(percent / 100) for percent in range(1, 100)) < 0.08
