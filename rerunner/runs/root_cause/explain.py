"""Searches for the root cause of one regressed task: runs the trials, and words the conclusion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from posixpath import dirname

from rerunner.common.errors import CannotRun
from rerunner.common.masking import mask
from rerunner.common.processes import Cancelled
from rerunner.runs.engine import RunEngine
from rerunner.runs.plan import Arm, Comparison, PendingRun
from rerunner.runs.records import INTERRUPTED, PieceResult, TaskResult
from rerunner.runs.root_cause.pieces import ChangeSplit, Piece, why_unreached
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.stats.cause_search import Confirmation, Pieces, Score, Trial, search

_MOST_NAMED_IN_A_ROW = 6
_NOTHING_TO_TRY = "No piece of the change can have reached the model, so the drop may be chance."

_STOPPED_EARLY = "The search stopped early and names no cause:"


def explain(
    engine: RunEngine, scheduler: Scheduler, comparison: Comparison, result: TaskResult
) -> tuple[TaskResult, bool]:
    """Returns the result with its root cause, and whether the search ran to its end."""

    def hide(text: str) -> str:
        return mask(text, engine.secrets)

    def names(chosen: Pieces) -> list[str]:
        return [hide(pieces[index].name) for index in sorted(chosen)]

    split = ChangeSplit(engine.inputs, comparison)
    # The result's own runs have their paths masked.
    runs = [*result.runs, *(run for arm in comparison.arms for run in scheduler.log.runs[arm])]
    reasons = {piece: why_unreached(engine.inputs, piece, split.items, runs) for piece in split.pieces}
    pieces = [piece for piece, reason in reasons.items() if not reason]
    skipped = tuple(PieceResult(hide(p.name), 0, 0, False, why) for p, why in reasons.items() if why)
    if not pieces:
        return replace(result, root_cause=skipped, root_cause_summary=_NOTHING_TO_TRY), True
    trials = Trials(engine, scheduler, comparison.head, split, pieces)
    base, head = (Score(counts.passed, counts.counted) for counts in (result.base, result.head))
    is_complete = True
    try:
        # A trial that the provider refuses is checked against base, whose runs may all have been cached.
        engine.preparation.build([comparison.base])
        confirmations = search(len(pieces), base, head, trials.play)
        summary = " ".join(
            _conclusion(each, names) for each in confirmations if each.holds or each is confirmations[0]
        )
    except (SearchStopped, Cancelled, CannotRun) as stop:
        why = INTERRUPTED if isinstance(stop, Cancelled) else hide(str(stop)).partition("\n")[0]
        confirmations, summary, is_complete = [], f"{_STOPPED_EARLY} {why}", False
    causes = {each.pieces for each in confirmations if each.holds and len(each.pieces) == 1}
    rows = (
        PieceResult(_row_name(names(chosen)), score.passed, score.runs, chosen in causes)
        for chosen, score in trials.searched().items()
    )
    return replace(result, root_cause=(*rows, *skipped), root_cause_summary=summary), is_complete


def _row_name(names: Sequence[str]) -> str:
    """Names a row of the root-cause table after its pieces."""
    if len(names) <= _MOST_NAMED_IN_A_ROW:
        return " + ".join(names)
    return f"{names[0]} + … + {names[-1]} ({len(names)} pieces)"


def _conclusion(confirmation: Confirmation, names: Callable[[Pieces], list[str]]) -> str:
    """Says in a sentence or two what the confirming runs showed."""
    named = " + ".join(f"`{name}`" for name in names(confirmation.pieces))
    restored, head = (f"{s.passed}/{s.runs}" for s in (confirmation.restored, confirmation.head))
    is_single = len(confirmation.pieces) == 1
    them = "it" if is_single else "them"
    fresh = f"on fresh runs, head passed {restored} with {them} restored and {head} without."
    if not confirmation.holds:
        doubt = "The drop may be chance, or too small to trace."
        return f"No cause was confirmed. The best candidate was {named}, but {fresh} {doubt}"
    if is_single:
        return f"The likely cause is {named}: {fresh}"
    return (
        f"No single piece was found to restore the task. The smallest set found that does is {named}: {fresh}"
    )


class SearchStopped(Exception):
    """The search cannot go on. Its text says why."""


class Trials:
    """Makes the runs that the search asks for. Each trial is head with some pieces restored to base."""

    def __init__(
        self, engine: RunEngine, scheduler: Scheduler, head: Arm, split: ChangeSplit, pieces: Sequence[Piece]
    ) -> None:
        self._engine, self._scheduler, self._split, self._pieces = engine, scheduler, split, pieces
        self._folder = dirname(head.folder)
        self._arms: dict[Trial, Arm] = {}
        self._requested = Counter[Trial]()

    def play(self, trials: Sequence[Trial], runs: int) -> list[Score]:
        """Brings each trial up to `runs` runs and returns their scores. Raises SearchStopped if it cannot."""
        for trial in trials:
            self._raise_if_stopped()
            if trial not in self._arms:
                self._arms[trial] = self._arm(trial)
                # One at a time: a `setup` that fails must leave no job behind in the pool.
                self._engine.preparation.build([self._arms[trial]])
        numbers = range(1, runs + 1)
        self._scheduler.run(
            [PendingRun(self._arms[t], n) for n in numbers for t in trials if n > self._requested[t]]
        )
        self._requested |= dict.fromkeys(trials, runs)
        self._raise_if_stopped()
        scores = [self._score(trial) for trial in trials]
        if not all(score.runs for score in scores):
            raise SearchStopped("No run of a trial could be counted.")
        return scores

    def searched(self) -> dict[frozenset[int], Score]:
        """Returns the scores of the trials before the confirmation, in the order they began."""
        scores = {trial.pieces: self._score(trial) for trial in self._arms if not trial.confirms}
        return {pieces: score for pieces, score in scores.items() if score.runs}

    def _arm(self, trial: Trial) -> Arm:
        """Makes a trial's arm, with a folder of its own."""
        kind = "trial" if not trial.confirms else "with" if trial.pieces else "without"
        number = 1 + sum(arm.folder.rstrip("0123456789").endswith(f"/{kind}") for arm in self._arms.values())
        return self._split.arm(
            [self._pieces[i] for i in sorted(trial.pieces)], f"{self._folder}/{kind}{number}"
        )

    def _score(self, trial: Trial) -> Score:
        counted = [run for run in self._scheduler.log.runs[self._arms[trial]] if run.counted]
        return Score(sum(run.outcome == "passed" for run in counted), len(counted))

    def _raise_if_stopped(self) -> None:
        """Raises SearchStopped if the scheduler has stopped."""
        if self._scheduler.log.stopped:
            raise SearchStopped(self._scheduler.log.stopped)
