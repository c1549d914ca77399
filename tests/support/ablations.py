"""Seeded ablations through the real search, in which each run is a draw at its trial's pass rate."""

from dataclasses import dataclass
from random import Random

from rerunner.stats.ablation import OutOfRuns, Score, search


class Draws:
    """A `Play` over `rates`, which maps each measure to a function of the pieces removed."""

    def __init__(self, rates, seed, budget=None):
        self.rates, self.random, self.budget = rates, Random(seed), budget
        self.made, self.runs = {}, 0

    def __call__(self, trials, runs):
        for trial in trials:
            made = self.made.setdefault(trial, [])
            while len(made) < runs:
                if self.runs == self.budget:
                    raise OutOfRuns
                made.append(
                    {name: self.random.random() < rate(trial.removed) for name, rate in self.rates.items()}
                )
                self.runs += 1
        return [
            {name: Score(sum(run[name] for run in self.made[trial][:runs]), runs) for name in self.rates}
            for trial in trials
        ]


@dataclass(frozen=True)
class Outcome:
    # Shares of the ablations: every piece that matters got its right status; an idle piece was called
    # needed, alone or together; a piece that matters ended as no effect seen.
    found: float
    wrong: float
    cleared: float
    runs: float


def simulate(high, low, rules, ablations, *, seed=0, count=30, idle_measures=0):
    """`rules` says in how many pieces each rule stands. The rate is `low` once any rule is gone."""
    found = wrong = cleared = runs = 0
    for index in range(ablations):
        places = iter(Random(f"places {seed} {index}").sample(range(count), sum(rules)))
        groups = [{next(places) for _ in range(times)} for times in rules]
        rates = {"task": lambda removed, groups=groups: low if any(g <= removed for g in groups) else high}
        rates |= {f"expectation {n}": lambda _: high for n in range(idle_measures)}
        play = Draws(rates, f"runs {seed} {index}")
        statuses = [effect.status for effect in search(count, play)]
        right = {
            piece: "needed-together" if len(group) > 1 else "needed" for group in groups for piece in group
        }
        found += all(statuses[piece] == status for piece, status in right.items())
        wrong += any(
            status.startswith("needed") for piece, status in enumerate(statuses) if piece not in right
        )
        cleared += any(statuses[piece] == "no-effect-seen" for piece in right)
        runs += play.runs
    return Outcome(*(total / ablations for total in (found, wrong, cleared, runs)))
