"""Applies the stopping rule to one comparison: which runs to make next, and which the verdict rests on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, islice, takewhile

from rerunner.runs.cache import RunCache
from rerunner.runs.grading import unknown_grades, without_grades
from rerunner.runs.plan import Comparison, PendingRun
from rerunner.runs.records import SIDES, Run, SideName
from rerunner.stats.stopping import StoppingStep, next_step


class SequentialTest:
    """Asks for one comparison's runs in rounds, until the stopping rule reaches a verdict.

    It decides only when none of its runs is under way, so never on those that finished first.
    """

    def __init__(
        self,
        comparison: Comparison,
        cache: RunCache,
        would_block: Callable[[Sequence[Run]], bool] = lambda runs: False,
    ) -> None:
        self.comparison, self.cache = comparison, cache
        self.task = task = comparison.head.task
        # A skill that base lacks cannot fire there.
        self.is_head_only = task.trigger is not None and not task.trigger.on_base
        self.least = task.runs
        self.most = task.runs if task.is_watched else max(task.runs, task.max_runs or 0)
        self.is_adaptive = self.most > self.least
        # The rule's last word. None if the runs were stopped, or too many were lost.
        self.settled: StoppingStep | None = None
        # Grades that some run could not show. They decide no run's outcome.
        self._left_out: frozenset[str] = frozenset()
        self._would_block = would_block
        self._made = {side: cache.own(side) for side in SIDES}
        self._earlier = cache.earlier_base()
        # Whether base's runs from beside other heads may still stand in for fresh ones.
        self.is_screening = True
        self._under_way = 0

    def record(self, run: Run) -> list[PendingRun]:
        """Takes a finished run. Returns the next round's runs if it was the last of its round."""
        self._made[run.side][run.number] = run
        self._under_way -= 1
        return [] if self._under_way else self.next_runs()

    def next_runs(self) -> list[PendingRun]:
        """Returns the runs of the next round: none once there is a verdict."""
        step = self._step()
        if step.verdict is not None:
            self.settled = step
            if not (step.cached and self._would_block(self.runs())):
                return []
            # A block, like a flag, may not rest on another review's base.
            return self.refresh_base()
        pending_runs = []
        for arm, wanted in zip(self.comparison.arms, (step.base, step.head), strict=True):
            free = (number for number in range(1, self.most + 1) if number not in self._made[arm.side])
            pending_runs += [
                PendingRun(arm, number)
                for number in islice(free, max(0, wanted - len(self._counted(arm.side))))
            ]
        self._under_way = len(pending_runs)
        return sorted(pending_runs, key=lambda pending: pending.number)

    def refresh_base(self) -> list[PendingRun]:
        """Gives up base's runs from beside other heads, and returns the runs that are wanted instead."""
        self.settled, self.is_screening = None, False
        return self.next_runs()

    def runs(self) -> list[Run]:
        """Lists base's runs, then head's. One that the verdict does not rest on is marked as not counted."""
        runs = self._listed()
        left_out = self._left_out if self.settled else unknown_grades(runs)
        return [without_grades(run, left_out) for run in runs]

    def rests_on_earlier_base(self) -> bool:
        """Whether the verdict uses base runs that another review made."""
        return any(run is earlier for run in self._listed() for earlier in self._earlier[:1])

    def _listed(self) -> list[Run]:
        if not (step := self.settled):
            base, head = (
                [run for n, run in sorted(self._made[side].items()) if n <= self.most] for side in SIDES
            )
            return [*self._earlier[: max(0, len(head) - len(base))], *base, *head]
        runs = self._earlier[: step.cached]
        for side, length in zip(SIDES, (step.base, step.head), strict=True):
            used = {run.number for run in self._counted(side)[:length]}
            for number, run in sorted(self._made[side].items()):
                if number in used:
                    runs.append(run)
                elif not run.cached or unknown_grades([run]) & self._left_out:
                    runs.append(replace(run, counted=False))
        return runs

    def _step(self) -> StoppingStep:
        """Asks the stopping rule about the runs so far, and again whenever it meets an unknown grade."""
        head, base = self._counted("head"), self._counted("base")
        if self.is_head_only:
            return StoppingStep(self.least, 0, 0, "INCONCLUSIVE" if len(head) >= self.least else None)
        earlier = self._earlier if self.is_screening else []
        self._left_out = frozenset()
        while True:
            passes = (
                [without_grades(run, self._left_out).outcome == "passed" for run in runs]
                for runs in (head, base, earlier)
            )
            step = next_step(self.least, self.most, *passes)
            unknown = unknown_grades([*head[: step.head], *base[: step.base], *earlier[: step.cached]])
            if unknown <= self._left_out:
                return step
            self._left_out |= unknown

    def _counted(self, side: SideName) -> list[Run]:
        """Lists a side's counted runs in planned order, up to the first that is still to be made."""
        made = self._made[side]
        return [made[number] for number in takewhile(made.__contains__, count(1)) if made[number].counted]
