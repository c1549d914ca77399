"""The ablation search, on runs that are drawn from known pass rates."""

from rerunner.stats.ablation import Score, Trial, combine, expected_runs, search
from tests.support.ablations import Draws, simulate


def lacking(*pieces):
    """A measure that always fails once all of `pieces` are gone, and else always passes."""
    return lambda removed: 0 if removed >= set(pieces) else 1


def test_three_of_thirty_are_found_in_few_runs():
    seen = simulate(0.95, 0.15, (1, 1, 1), 100, seed=501)
    assert seen.found >= 0.85 and seen.wrong <= 0.1 and seen.runs <= 90
    assert abs(expected_runs(30, 3) - seen.runs) < 8


def test_chance_seldom_makes_a_piece_needed_however_many_measures_there_are():
    assert simulate(0.5, 0.5, (), 80, seed=502, idle_measures=5).wrong <= 0.1


def test_each_piece_names_what_needs_it_and_what_stands_in_for_it():
    rates = {"task": lacking(3), "lint": lacking(3), "tests": lacking(0, 11), "docs": lacking(5, 6, 9)}
    effects = search(12, Draws(rates | {"idle": lambda _: 1}, 0))
    assert {at: (e.status, e.needed_by, e.together_with) for at, e in enumerate(effects) if e.needed_by} == {
        3: ("needed", ("task", "lint"), ()),
        0: ("needed-together", ("tests",), (11,)),
        11: ("needed-together", ("tests",), (0,)),
        5: ("needed-together", ("docs",), (6, 9)),
        6: ("needed-together", ("docs",), (5, 9)),
        9: ("needed-together", ("docs",), (5, 6)),
    }
    assert effects[1].status == "no-effect-seen" and 0.2 < effects[1].missed_drop < 0.4


def test_a_drop_that_fresh_runs_do_not_repeat_makes_nothing_needed():
    def play(trials, runs):
        return [{"task": Score(0 if 2 in each.removed and not each.fresh else runs, runs)} for each in trials]

    assert {(each.status, each.why_not_reached) for each in search(6, play)} == {("not-reached", "unsettled")}


def test_a_handbook_that_moves_nothing_is_never_split():
    play = Draws({"task": lambda _: 1}, 0)
    assert {effect.status for effect in search(200, play)} == {"no-effect-seen"}
    assert {trial.removed for trial in play.made} == {frozenset(), frozenset(range(200))}
    assert play.runs == expected_runs(200, 0)


def test_a_stop_at_any_run_keeps_what_was_confirmed_and_claims_no_more():
    rates = {"task": lambda removed: 0 if removed & {1, 6} else 1}
    whole = Draws(rates, 0)
    final, kept = search(8, whole), set()
    for budget in range(whole.runs):
        effects = search(8, Draws(rates, 0, budget))
        assert all(e == end or e.why_not_reached == "budget" for e, end in zip(effects, final, strict=True))
        kept.add(sum(effect.status == "needed" for effect in effects))
    assert kept == {0, 1, 2}


def test_a_task_that_never_passes_says_nothing_of_any_piece():
    play = Draws({"task": lambda _: 0}, 0)
    assert {effect.why_not_reached for effect in search(3, play)} == {"never-passed"}
    assert Trial(frozenset(range(3))) not in play.made


def test_no_effect_seen_needs_every_task_that_could_tell():
    passes = {"task": lambda _: 1}
    (clear,), (stopped,) = search(1, Draws(passes, 0)), search(1, Draws(passes, 0, budget=12))
    (broken,), (needed,) = search(1, Draws({"a": lambda _: 0}, 0)), search(1, Draws({"b": lacking(0)}, 0))
    assert combine([clear, stopped]) == stopped
    assert combine([broken, clear]) == clear
    assert combine([clear, stopped, needed]) == needed
