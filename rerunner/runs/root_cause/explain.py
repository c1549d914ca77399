"""Searches for the root cause of one regression: runs the trials, and words the conclusion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from posixpath import dirname
from typing import Literal, NamedTuple

from rerunner.common.errors import CannotRun
from rerunner.common.masking import mask
from rerunner.common.processes import Cancelled
from rerunner.common.records import record
from rerunner.runs.engine import RunEngine
from rerunner.runs.plan import Arm, Comparison, PendingRun
from rerunner.runs.records import INTERRUPTED, SIDES, PieceResult, Run, TaskResult
from rerunner.runs.root_cause.installed import InstalledSplit
from rerunner.runs.root_cause.pieces import ChangeSplit, why_unreached
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.stats.cause_search import Confirmation, Pieces, Score, Trial, search

_MOST_NAMED_IN_A_ROW = 6
_NOTHING_TO_TRY = "No piece of the change can have reached the model, so the drop may be chance."

_STOPPED_EARLY = "The search stopped early and names no cause:"


@record
class Target:
    """What a search tries to bring back: a task's outcome, one of its grades, or a suite-wide entry."""

    # They must all hold.
    grades: tuple[str, ...]
    kind: Literal["task", "grade", "entry"]

    def score(self, runs: Iterable[Run]) -> Score:
        known = [held for run in runs if run.counted and (held := self._holds(run)) is not None]
        return Score(sum(known), len(known))

    def _holds(self, run: Run) -> bool | None:
        if run.outcome == "errored":
            return False if self.kind == "task" else None
        grades = run.suite_grades if self.kind == "entry" else run.grades
        passed = {grade.name: grade.passed for grade in grades}
        values = [passed.get(name) for name in self.grades]
        return None if None in values else all(values)


class Explanation(NamedTuple):
    """A search's table, and its conclusion in words."""

    rows: tuple[PieceResult, ...]
    summary: str


def explain(trials: Trials, target: Target, result: TaskResult) -> tuple[Explanation, bool]:
    """Returns the root cause of the target's drop in `result`, and whether the search ran to its end."""
    requested = Counter[Trial]()

    def names(chosen: Pieces) -> list[str]:
        return [trials.hide(trials.pieces[index].name) for index in sorted(chosen)]

    def score(trial: Trial) -> Score:
        return target.score(trials.runs(trial, requested[trial]))

    def play(wanted: Sequence[Trial], runs: int) -> list[Score]:
        for trial in wanted:
            requested[trial] = max(requested[trial], runs)
        trials.make(wanted, runs)
        scores = list(map(score, wanted))
        if not all(each.runs for each in scores):
            raise SearchStopped("No run of a trial could be counted.")
        return scores

    if not trials.pieces:
        return Explanation(trials.skipped, _NOTHING_TO_TRY), True
    if target.kind == "task":
        base, head = (Score(counts.passed, counts.counted) for counts in (result.base, result.head))
    else:
        base, head = (target.score(result.first_runs(side)) for side in SIDES)
    is_complete = True
    try:
        confirmations = search(len(trials.pieces), base, head, play)
        summary = " ".join(
            _conclusion(each, names, target)
            for each in confirmations
            if each.holds or each is confirmations[0]
        )
    except (SearchStopped, Cancelled, CannotRun) as stop:
        why = INTERRUPTED if isinstance(stop, Cancelled) else trials.hide(str(stop)).partition("\n")[0]
        confirmations, summary, is_complete = [], f"{_STOPPED_EARLY} {why}", False
    causes = {each.pieces for each in confirmations if each.holds and len(each.pieces) == 1}
    rows = (
        PieceResult(_row_name(names(trial.pieces)), *score(trial), trial.pieces in causes)
        for trial in requested
        if not trial.confirms and score(trial).runs
    )
    return Explanation((*rows, *trials.skipped), summary), is_complete


def _row_name(names: Sequence[str]) -> str:
    """Names a row of the root-cause table after its pieces."""
    if len(names) <= _MOST_NAMED_IN_A_ROW:
        return " + ".join(names)
    return f"{names[0]} + … + {names[-1]} ({len(names)} pieces)"


def _conclusion(confirmation: Confirmation, names: Callable[[Pieces], list[str]], target: Target) -> str:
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
    none_alone = f"No single piece was found to restore the {target.kind}."
    return f"{none_alone} The smallest set found that does is {named}: {fresh}"


class SearchStopped(Exception):
    """The search cannot go on. Its text says why."""


class Trials:
    """Makes the runs that a comparison's searches ask for. A trial is head with pieces restored to base."""

    def __init__(
        self, engine: RunEngine, scheduler: Scheduler, comparison: Comparison, runs: Sequence[Run]
    ) -> None:
        self._engine, self._scheduler, self._base = engine, scheduler, comparison.base
        split: ChangeSplit | InstalledSplit
        split = (InstalledSplit if comparison.head.task.install else ChangeSplit)(engine.inputs, comparison)
        self._split = split
        # The result's own runs have their paths masked.
        runs = [*runs, *(run for arm in comparison.arms for run in scheduler.log.runs[arm])]
        reasons = {piece: why_unreached(engine.inputs, piece, split.items, runs) for piece in split.pieces}
        self.pieces = [piece for piece, reason in reasons.items() if not reason]
        self.skipped = tuple(
            PieceResult(self.hide(piece.name), 0, 0, False, why) for piece, why in reasons.items() if why
        )
        self._folder = dirname(comparison.head.folder)
        self._arms: dict[Trial, Arm] = {}
        self._requested = Counter[Trial]()

    def hide(self, text: str) -> str:
        return mask(text, self._engine.secrets)

    def make(self, trials: Sequence[Trial], runs: int) -> None:
        """Brings each trial up to `runs` runs. Raises SearchStopped if it cannot."""
        for trial in trials:
            self._raise_if_stopped()
            if trial not in self._arms:
                self._arms[trial] = self._arm(trial)
            # A trial that the provider refuses is checked against base, whose runs may all have been cached.
            # One at a time: a `setup` that fails must leave no job behind in the pool.
            for arm in (self._base, self._arms[trial]):
                self._engine.preparation.build([arm])
        numbers = range(1, runs + 1)
        self._scheduler.run(
            [PendingRun(self._arms[t], n) for n in numbers for t in trials if n > self._requested[t]]
        )
        self._requested |= dict.fromkeys(trials, runs)
        self._raise_if_stopped()

    def runs(self, trial: Trial, most: int) -> list[Run]:
        """A trial's first runs. Another search may have made more."""
        made = self._scheduler.log.runs[self._arms[trial]] if trial in self._arms else []
        return [run for run in made if run.number <= most]

    def _arm(self, trial: Trial) -> Arm:
        """Makes a trial's arm, with a folder of its own."""
        kind = "trial" if not trial.confirms else "with" if trial.pieces else "without"
        number = 1 + sum(arm.folder.rstrip("0123456789").endswith(f"/{kind}") for arm in self._arms.values())
        return self._split.arm(
            [self.pieces[i] for i in sorted(trial.pieces)], f"{self._folder}/{kind}{number}"
        )

    def _raise_if_stopped(self) -> None:
        """Raises SearchStopped if the scheduler has stopped."""
        if self._scheduler.log.stopped:
            raise SearchStopped(self._scheduler.log.stopped)
