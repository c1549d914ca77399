"""Makes the runs that the search asks for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from posixpath import dirname

from rerunner.runs.engine import RunEngine
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.root_cause.pieces import ChangeSplit, Piece
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.stats.cause_search import Score, Trial


class Stopped(Exception):
    """The search cannot go on. Its text says why."""


class Trials:
    def __init__(
        self, engine: RunEngine, scheduler: Scheduler, head: Arm, split: ChangeSplit, pieces: Sequence[Piece]
    ) -> None:
        self._engine, self._scheduler, self._split, self._pieces = engine, scheduler, split, pieces
        self._folder = dirname(head.folder)
        self._arms: dict[Trial, Arm] = {}
        self._ordered = Counter[Trial]()

    def play(self, trials: Sequence[Trial], runs: int) -> list[Score]:
        for trial in trials:
            self._require_going()
            if trial not in self._arms:
                self._arms[trial] = self._arm(trial)
                # One at a time: a `setup` that fails must leave no job behind in the pool.
                self._engine.preparation.build([self._arms[trial]])
        numbers = range(1, runs + 1)
        self._scheduler.run(
            [PendingRun(self._arms[t], n) for n in numbers for t in trials if n > self._ordered[t]]
        )
        self._ordered |= dict.fromkeys(trials, runs)
        self._require_going()
        scores = [self._score(trial) for trial in trials]
        if not all(score.runs for score in scores):
            raise Stopped("No run of a trial could be counted.")
        return scores

    def searched(self) -> dict[frozenset[int], Score]:
        """The trials before the confirmation, in the order they began."""
        scores = {trial.pieces: self._score(trial) for trial in self._arms if not trial.confirms}
        return {pieces: score for pieces, score in scores.items() if score.runs}

    def _arm(self, trial: Trial) -> Arm:
        kind = "trial" if not trial.confirms else "with" if trial.pieces else "without"
        number = 1 + sum(arm.folder.rstrip("0123456789").endswith(f"/{kind}") for arm in self._arms.values())
        return self._split.arm(
            [self._pieces[i] for i in sorted(trial.pieces)], f"{self._folder}/{kind}{number}"
        )

    def _score(self, trial: Trial) -> Score:
        counted = [run for run in self._scheduler.log.runs[self._arms[trial]] if run.counted]
        return Score(sum(run.outcome == "passed" for run in counted), len(counted))

    def _require_going(self) -> None:
        if self._scheduler.log.stopped:
            raise Stopped(self._scheduler.log.stopped)
