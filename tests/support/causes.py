"""The real root-cause search, with draws in place of runs."""

import random
from collections import defaultdict
from typing import NamedTuple

from rerunner.stats.cause_search import Score, search
from rerunner.stats.verdict import verdict_of


class Draws:
    def __init__(self, passes):
        self.passes, self.made = passes, defaultdict(list)

    def __call__(self, trials, runs):
        for trial in trials:
            made = self.made[trial]
            made += [self.passes(trial.pieces) for _ in range(runs - len(made))]
        return [Score(sum(self.made[trial]), len(self.made[trial])) for trial in trials]


class Shares(NamedTuple):
    right: float
    wrong: float
    runs: float


def simulate(high, low, runs, pull_requests, pieces=12):
    """The cause among other pieces counts as wrong, and so does any answer if `high == low`."""
    chance = random.Random(f"{high} {low} {runs}")
    right = wrong = spent = 0
    for _ in range(pull_requests):
        cause = chance.randrange(pieces)
        draws = Draws(lambda restored, cause=cause: chance.random() < (high if cause in restored else low))
        named = [c.pieces for c in search(pieces, *_flagged(chance, high, low, runs), draws) if c.holds]
        is_right = high != low and named == [{cause}]
        right += is_right
        wrong += bool(named) and not is_right
        spent += sum(map(len, draws.made.values()))
    return Shares(right / pull_requests, wrong / pull_requests, spent / pull_requests)


def _flagged(chance, high, low, runs):
    while True:
        base, head = (Score(sum(chance.random() < rate for _ in range(runs)), runs) for rate in (high, low))
        if base.passed > head.passed + 1 and verdict_of(*base, *head)[0] == "REGRESSED":
            return base, head
