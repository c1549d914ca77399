"""Which pieces of a change, restored to base, bring a task back. The caller makes the runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

from rerunner.common.records import record
from rerunner.stats.verdict import ALPHA, p_lower

MOST_TRIED_SINGLY = 6
# With a look after each pair, a piece that does nothing is still confirmed less than ALPHA of the time.
FEWEST_PAIRS, MOST_PAIRS = 3, 8
# Each member of a set costs a halving of its own.
_MOST_MEMBERS = 3
# A step of the halving ends when base's rate explains its runs this much better than head's, or the reverse.
_DECISIVE = log(25)
_FEWEST_STEP_RUNS, _MOST_STEP_RUNS = 2, 8

Pieces = frozenset[int]


class Score(NamedTuple):
    passed: int
    runs: int


class Trial(NamedTuple):
    """Head with some pieces of the change restored to base."""

    pieces: Pieces
    # The pieces that it is to confirm, which gives it fresh runs. Empty during the search.
    confirms: Pieces = frozenset()


# Brings each trial up to this many runs, and gives its score over those that count. Raises to end the search.
Play = Callable[[Sequence[Trial], int], Sequence[Score]]


@record
class Confirmation:
    """Fresh runs of a candidate cause, restored, against fresh runs of head."""

    pieces: Pieces
    restored: Score
    head: Score

    @property
    def holds(self) -> bool:
        return _beats(self.restored, self.head)


def search(count: int, base: Score, head: Score, play: Play) -> list[Confirmation]:
    """Finds and confirms which of `count` pieces cause a regression.

    The best candidate comes first. Others follow only if it held, so that chance gets one try in all.
    """
    searcher = _Searcher(base, head, play)
    best, *others = searcher.try_each(count) if count <= MOST_TRIED_SINGLY else [searcher.halve(count)]
    first = confirm(best, play)
    return [first, *(confirm(pieces, play) for pieces in others if first.holds)]


def confirm(pieces: Pieces, play: Play) -> Confirmation:
    """Tests whether restoring `pieces` beats head.

    Both sides run afresh: head's first runs were picked for being low, and the winner's for being high.
    """
    sides = Trial(pieces, pieces), Trial(frozenset(), pieces)
    for pairs in range(FEWEST_PAIRS, MOST_PAIRS + 1):
        restored, head = play(sides, pairs)
        left = MOST_PAIRS - pairs
        at_best = Score(restored.passed + left, restored.runs + left), Score(head.passed, head.runs + left)
        if _beats(restored, head) or restored.passed <= head.passed or not _beats(*at_best):
            break
    return Confirmation(pieces, restored, head)


def _beats(score: Score, other: Score) -> bool:
    """Whether `score` is significantly better than `other`."""
    return p_lower(*other, *score) < ALPHA


class _Searcher:
    """Finds candidate causes, by trying each piece or by bisection."""

    def __init__(self, base: Score, head: Score, play: Play) -> None:
        self._head, self._play = head, play
        self._runs = max(base.runs, head.runs)
        # Drawn towards a half, since a few runs never show a rate of 0 or 1.
        high, low = ((side.passed + 0.5) / (side.runs + 1) for side in (base, head))
        self._per_pass, self._per_failure = log(high / low), log((1 - high) / (1 - low))
        self._known: dict[Pieces, bool] = {}

    def try_each(self, count: int) -> list[Pieces]:
        """Restores each piece alone, and returns the candidates, best first."""
        singles = [frozenset({index}) for index in range(count)]
        scores = dict(zip(singles, self._play([Trial(one) for one in singles], self._runs), strict=True))
        self._known = {one: self._evidence(score) > 0 for one, score in scores.items()}
        best, *others = sorted(singles, key=lambda one: -self._evidence(scores[one]))
        if not self._known[best]:
            return [self.halve(count)]
        return [best, *(one for one in others if _beats(scores[one], self._head))]

    def halve(self, count: int) -> Pieces:
        """Bisects for the last piece that is needed and, while that is not enough, the last one before it."""
        self._known[frozenset(range(count))] = True
        needed: Pieces = frozenset()
        while count and len(needed) < _MOST_MEMBERS:
            too_few, enough = 0, count
            while enough - too_few > 1:
                middle = (too_few + enough) // 2
                if self._restores(needed.union(range(middle))):
                    enough = middle
                else:
                    too_few = middle
            count = enough - 1
            needed |= {count}
            if self._restores(needed):
                return self._pruned(needed)
        return needed.union(range(count))

    def _pruned(self, pieces: Pieces) -> Pieces:
        """Drops the pieces that are not needed, which an unlucky step of the bisection takes in."""
        for index in sorted(pieces, reverse=True):
            if len(pieces) > 1 and self._restores(pieces - {index}):
                pieces -= {index}
        return pieces

    def _restores(self, pieces: Pieces) -> bool:
        """Whether the task passes at base's rate with these pieces restored."""
        if pieces not in self._known:
            for runs in range(_FEWEST_STEP_RUNS, _MOST_STEP_RUNS + 1):
                evidence = self._evidence(self._play([Trial(pieces)], runs)[0])
                if abs(evidence) >= _DECISIVE:
                    break
            self._known[pieces] = evidence > 0
        return self._known[pieces]

    def _evidence(self, score: Score) -> float:
        """Log odds that these runs came from base's pass rate and not from head's."""
        return score.passed * self._per_pass + (score.runs - score.passed) * self._per_failure
