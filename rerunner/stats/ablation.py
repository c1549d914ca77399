"""Which pieces of a handbook a task needs, found by removing groups of them. The caller makes the runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from math import exp, log, log2
from typing import Literal, NamedTuple

from rerunner.common.records import record
from rerunner.stats.cause_search import Pieces, Score
from rerunner.stats.sensitivity import drop_not_ruled_out
from rerunner.stats.verdict import ALPHA, p_lower

Status = Literal["needed", "needed-together", "no-effect-seen", "not-reached"]
# "unsettled": a group's removal lowered a rate, and no piece of it could be confirmed as the cause.
WhyNotReached = Literal["never-loaded", "never-passed", "budget", "unsettled", "dry-run"]

# The runs a side behind "no effect seen".
CLEARING_RUNS = 10
FIRST_RUNS, _FEWEST_GROUP_RUNS = 5, 2
_FEWEST_CONFIRMING_RUNS, _MOST_CONFIRMING_RUNS = 3, 12
# The side that keeps the piece runs this much more, since the confirmations share it.
_SPARE_RUNS = 2
# A measure's search ends after this many rounds confirm nothing, which caps the tries that chance gets.
_MOST_MISSES = 3
# A rule said more often than this is left unsettled.
_MOST_TOGETHER = 4
# A group is split at once if its drop is this unlikely by chance, and at ALPHA after CLEARING_RUNS.
_PLAIN_DROP = Fraction(1, 20)
# Halving ends when one place holds this share of the likelihood, or after this many runs.
_SURE_OF_PLACE, _MOST_STEPS = 0.9, 40
# Log odds at which a few pieces are taken to bring the drop, or not to. Adding one takes more evidence.
_LIKELY, _UNLIKELY = log(4), -log(100)
_NO_RUNS = Score(0, 0)


class Trial(NamedTuple):
    """The handbook less some pieces."""

    removed: Pieces
    # 0 during the search. Each other number is a batch of runs that no other trial shares.
    fresh: int = 0


_WHOLE = Trial(frozenset())
# Every search starts with FIRST_RUNS of each: the whole handbook, to search by and to confirm against.
FIRST_TRIALS = _WHOLE, Trial(frozenset(), 1)

# Brings each trial up to this many runs, and scores its first so many by measure: a task or an expectation.
Play = Callable[[Sequence[Trial], int], Sequence[Mapping[str, Score]]]


class OutOfRuns(Exception):
    """Raised by a `Play` to end the search, which keeps what it has settled."""


@record
class Contrast:
    """One measure's runs with a piece and without it."""

    measure: str
    with_passed: int
    with_runs: int
    without_passed: int
    without_runs: int


@record
class Effect:
    """What removing one piece did."""

    status: Status
    needed_by: tuple[str, ...] = ()
    together_with: tuple[int, ...] = ()
    # For no effect seen: the largest drop in a pass rate, from 0 to 1, that the runs do not rule out.
    missed_drop: float | None = None
    # The confirmations, or the runs behind `missed_drop`.
    evidence: tuple[Contrast, ...] = ()
    why_not_reached: WhyNotReached | None = None


def search(count: int, play: Play, searches: int = 1) -> list[Effect]:
    """The effect of each of `count` pieces on one task. The `searches` of an ablation share one ALPHA."""
    if not count:
        return []
    runs = _Runs(play)
    measures: list[_MeasureSearch] = []
    with suppress(OutOfRuns):
        runs.make(FIRST_TRIALS, FIRST_RUNS)
        measures = [_MeasureSearch(name, count, runs) for name in runs.measures()]
        # A measure that never passes has nothing to lose, so it says nothing of any piece.
        measures = [measure for measure in measures if measure.can_tell()]
        if not measures:
            return [Effect("not-reached", why_not_reached="never-passed")] * count
        moved = [measure for measure in measures if measure.rest_matters()]
        for measure in moved:
            measure.split(ALPHA / (_MOST_MISSES * searches * len(moved)))
    if not measures:
        return [_UNTRIED] * count
    return [combine([measure.effects[piece] for measure in measures]) for piece in range(count)]


def combine(effects: Sequence[Effect]) -> Effect:
    """One piece's effect over several measures or tasks. "No effect seen" needs all of them to say so."""
    if not effects:
        return Effect("not-reached", why_not_reached="never-loaded")
    for status in ("needed", "needed-together"):
        if found := [effect for effect in effects if effect.status == status]:
            return replace(
                found[0],
                needed_by=tuple(dict.fromkeys(name for effect in found for name in effect.needed_by)),
                together_with=tuple(sorted({piece for effect in found for piece in effect.together_with})),
                evidence=tuple(contrast for effect in found for contrast in effect.evidence),
            )
    telling = [effect for effect in effects if effect.why_not_reached != "never-passed"] or effects
    if open_ended := [effect for effect in telling if effect.status == "not-reached"]:
        return open_ended[0]
    return max(telling, key=lambda effect: effect.missed_drop or 0)


def expected_runs(count: int, needed: int) -> int:
    """About how many runs one task takes, if `needed` of `count` pieces each have a large effect."""
    needed = min(needed, count)
    each = 2.5 * log2(max(count / max(needed, 1), 1)) + 12.5
    return 2 * CLEARING_RUNS + round(needed * each) if count else 0


_UNTRIED = Effect("not-reached", why_not_reached="budget")


class _Runs:
    """The runs so far, which the searches of all measures share."""

    def __init__(self, play: Play) -> None:
        self._play = play
        self._scores: dict[Trial, Mapping[str, Score]] = {}
        self.made: dict[Trial, int] = {}

    def make(self, trials: Sequence[Trial], runs: int) -> None:
        if short := [trial for trial in trials if self.made.get(trial, 0) < runs]:
            self._scores.update(zip(short, self._play(short, runs), strict=True))
            self.made.update(dict.fromkeys(short, runs))

    def score(self, trial: Trial, measure: str) -> Score:
        return self._scores.get(trial, {}).get(measure, _NO_RUNS)

    def measures(self) -> list[str]:
        return list(self._scores[_WHOLE])


class _MeasureSearch:
    """Takes needed pieces out of the rest, one by one, until removing all the rest lowers nothing."""

    def __init__(self, measure: str, count: int, runs: _Runs) -> None:
        self._measure, self._runs = measure, runs
        self._rest = list(range(count))
        self._misses, self._batch = 0, 1
        self.effects = [_UNTRIED] * count

    def can_tell(self) -> bool:
        return any(self._runs.score(trial, self._measure).passed for trial in FIRST_TRIALS)

    def rest_matters(self) -> bool:
        """Whether removing all the rest lowers the measure. If not, they end as no effect seen."""
        if not self._rest:
            return False
        for runs in range(_FEWEST_GROUP_RUNS, CLEARING_RUNS + 1):
            # Where the first runs show no drop, the confirmations' runs of the whole handbook count too.
            borrowed = Trial(frozenset(), self._batch)
            spare = self._runs.made.get(borrowed, 0) if runs > FIRST_RUNS else 0
            self._runs.make([Trial(frozenset(self._rest))], runs)
            self._runs.make([_WHOLE], runs - spare)
            whole, without = self._score(()), self._score(self._rest)
            if spare:
                more = self._runs.score(borrowed, self._measure)
                whole = Score(whole.passed + more.passed, whole.runs + more.runs)
            if p_lower(*without, *whole) < (ALPHA if runs == CLEARING_RUNS else _PLAIN_DROP):
                # Runs that led the search on are no longer fresh.
                self._batch += bool(spare)
                return True
        if whole.runs and without.runs:
            missed = min(1.0, max(0.0, drop_not_ruled_out(*whole, *without)))
            evidence = (Contrast(self._measure, *whole, *without),)
            self._end_rest(Effect("no-effect-seen", missed_drop=missed, evidence=evidence))
        else:
            self._end_rest(Effect("not-reached", why_not_reached="unsettled"))
        return False

    def split(self, level: Fraction) -> None:
        """Finds the pieces behind a drop. Each must be confirmed at `level`."""
        while self._misses < _MOST_MISSES:
            likeliest = frozenset({self._rest[self._locate(self._rest, frozenset())]})
            if not (self._confirm(likeliest, level) or self._confirm(self._candidate(), level)):
                self._misses += 1
                self._batch += 1
                # The drop itself may have been chance.
                self._runs.make([_WHOLE, Trial(frozenset(self._rest))], CLEARING_RUNS)
            if not self.rest_matters():
                return
        self._end_rest(Effect("not-reached", why_not_reached="unsettled"))

    def _candidate(self) -> Pieces:
        """The fewest pieces whose removal seems to bring the drop."""
        members: Pieces = frozenset()
        before = self._rest
        while before and len(members) < _MOST_TOGETHER:
            place = self._locate(before, members)
            members, before = members | {before[place]}, before[:place]
            if not before or self._drops(members):
                break
        for piece in sorted(members):
            if len(members) > 1 and self._drops(members - {piece}):
                members -= {piece}
        return members

    def _locate(self, pieces: Sequence[int], also: Pieces) -> int:
        """The place of the piece at which removing `also`, and `pieces` from the first on, brings the drop.

        Each step halves the likelihood that is left, not the list, so later runs undo an unlucky one.
        """
        groups = [also.union(pieces[: end + 1]) for end in range(len(pieces) - 1)]
        for step in range(_MOST_STEPS + 1):
            odds = [*accumulate(map(self._evidence, reversed(groups)), initial=0.0)][::-1]
            # Where several pieces matter, the first of them tends to come early.
            odds = [each + log(len(pieces) - place) for place, each in enumerate(odds)]
            best = max(odds)
            weights = [exp(each - best) for each in odds]
            total = sum(weights)
            # After a miss, the same runs would only name the same piece.
            is_sure = total * _SURE_OF_PLACE <= 1 and step >= 4 * self._misses
            if not groups or is_sure or step == _MOST_STEPS:
                break
            gaps = [abs(share - total / 2) for share in accumulate(weights[:-1])]
            self._run_more(groups[gaps.index(min(gaps))])
        return odds.index(best)

    def _drops(self, removed: Pieces) -> bool:
        """Whether the measure seems to fall with just these pieces removed."""
        while _UNLIKELY < self._evidence(removed) < _LIKELY and self._made(removed) < CLEARING_RUNS:
            self._run_more(removed)
        return self._evidence(removed) > -log(3)

    def _confirm(self, members: Pieces, level: Fraction) -> bool:
        """Tests on fresh runs that putting back any one of `members` beats having none of them."""
        without = Trial(members, self._batch)
        contrasts = {}
        for piece in sorted(members):
            kept = Trial(members - {piece}, self._batch)
            if not self._beats(kept, without, level):
                return False
            scores = (self._runs.score(trial, self._measure) for trial in (kept, without))
            contrasts[piece] = Contrast(self._measure, *next(scores), *next(scores))
        for piece, contrast in contrasts.items():
            others = tuple(sorted(members - {piece}))
            status: Status = "needed-together" if others else "needed"
            self.effects[piece] = Effect(status, (self._measure,), others, evidence=(contrast,))
            self._rest.remove(piece)
        return True

    def _beats(self, kept: Trial, without: Trial, level: Fraction) -> bool:
        for runs in range(_FEWEST_CONFIRMING_RUNS, _MOST_CONFIRMING_RUNS + 1):
            self._runs.make([kept], runs + _SPARE_RUNS)
            self._runs.make([without], runs)
            high, low = (self._runs.score(trial, self._measure) for trial in (kept, without))
            if (p := p_lower(*low, *high)) < level:
                return True
            # Too little of a gap for more runs to be worth their cost.
            if p > 2.5 / runs:
                break
        return False

    def _evidence(self, removed: Pieces) -> float:
        """Log odds that a trial's runs came from the rate without the rest, and not the whole handbook's."""
        # Drawn towards a half, since a few runs never show a rate of 0 or 1.
        high, low = ((s.passed + 0.5) / (s.runs + 1) for s in (self._score(()), self._score(self._rest)))
        passed, runs = self._score(removed)
        return passed * log(low / high) + (runs - passed) * log((1 - low) / (1 - high))

    def _score(self, removed: Sequence[int] | Pieces) -> Score:
        return self._runs.score(Trial(frozenset(removed)), self._measure)

    def _made(self, removed: Pieces) -> int:
        return self._runs.made.get(Trial(removed), 0)

    def _run_more(self, removed: Pieces) -> None:
        self._runs.make([Trial(removed)], self._made(removed) + 1)

    def _end_rest(self, effect: Effect) -> None:
        for piece in self._rest:
            self.effects[piece] = effect
