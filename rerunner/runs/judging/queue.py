"""Has runs judged in threads of their own, within the review's budget, while the other runs go on."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rerunner.common.text import plural
from rerunner.common.waits import waiting_for
from rerunner.grading.evidence import RunEvidence
from rerunner.runs.cleanup import CleanupScope
from rerunner.runs.judging.judge import Case, Judge, Ruling
from rerunner.runs.records import StopReason
from rerunner.runs.scheduling.budget import Budget

_MOST_AT_ONCE = 4
_TICK_S = 0.02


@dataclass(eq=False)
class _Job:
    case: Case
    then: Callable[[RunEvidence], None]
    most_usd: float
    # Set once it has begun.
    future: Future[Ruling] | None = None


class JudgeQueue:
    """The runs that await the judge. Only the main thread uses it, and `then` is called there."""

    def __init__(self, judge: Judge, budget: Budget) -> None:
        self._judge, self._budget = judge, budget
        self._jobs: list[_Job] = []
        self._rulings: list[Ruling] = []
        # For cached runs, since a failed judgment is not stored.
        self._by_folder: dict[Path, RunEvidence] = {}
        self._ran_out = False

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    @property
    def obstacle(self) -> tuple[StopReason, str] | None:
        """Why no more runs should be made, if they could not be judged."""
        if said := self._judge.refusal:
            return "refused", f"the provider refused the judge's key: {said}. Check it, or set another."
        if self._ran_out:
            return "budget", f"Judging more runs could pass `max_total_usd` (${self._budget.cap_usd:.2f})."
        return None

    def add(self, case: Case, then: Callable[[RunEvidence], None]) -> None:
        """Queues a run. `then` gets its evidence with the judgments: at once, if it needs none."""
        if not self._judge.unjudged(case):
            then(self._judge.own(case.evidence))
            return
        job = _Job(case, then, self._judge.most_usd(case))
        self._budget.owed_to_judge_usd += job.most_usd
        self._jobs.append(job)

    def advance(self, runs_under_way: bool = False) -> None:
        """Hands on the rulings that are in, and begins those that the budget allows."""
        for job in list(self._jobs):
            if job.future and job.future.done():
                self._finish(job, job.future.result())
        for job in [job for job in self._jobs if not job.future]:
            begun = [other.most_usd for other in self._jobs if other.future]
            if len(begun) == _MOST_AT_ONCE:
                return
            if self._budget.has_room(sum(begun) + job.most_usd, beside_runs=runs_under_way):
                job.future = _in_thread(self._judge, job.case)
            elif not (begun or runs_under_way):
                self._ran_out = True
                self._finish(job, self._judge.declined(job.case, "its cost could pass `max_total_usd`"))

    def stop(self) -> None:
        """Ends all judging now. What was already judged is kept, and the rest is unknown."""
        if self._jobs:
            self._judge.stop()
        deadline = time.monotonic() + 1
        for job in list(self._jobs):
            while job.future and not job.future.done() and time.monotonic() < deadline:
                time.sleep(_TICK_S)
            if job.future and job.future.done():
                self._finish(job, job.future.result())
            else:
                self._finish(job, self._judge.declined(job.case, "the review was stopped"))

    def catch_up(self, cached: Iterable[Case], cleanup: CleanupScope) -> None:
        """Judges the statements that cached runs have no judgment of, and waits for that."""
        for case in cached:
            self.add(case, partial(self._by_folder.__setitem__, case.folder))
        while self._jobs and not cleanup.interrupted:
            self.advance()
            time.sleep(_TICK_S)
        self.stop()

    def judged(self, evidence: RunEvidence, folder: Path) -> RunEvidence:
        """A cached run's evidence, with the judgments of this review's judge alone."""
        return self._by_folder.get(folder) or self._judge.own(evidence)

    def due(self, cached: Sequence[Case]) -> int:
        """Counts the judgments that cached runs lack."""
        return sum(len(self._judge.unjudged(case)) for case in cached)

    def forecast(self, cached: Sequence[Case]) -> Iterator[str]:
        """Says, for a dry run, what judging the cached runs would add."""
        if due := self.due(cached):
            most_usd = sum(map(self._judge.most_usd, cached))
            cost = f", for at most ${most_usd:,.2f}" if most_usd else ""
            yield f"Cached runs need {plural(due, 'judgment')}{cost}."

    def notes(self) -> Iterator[str]:
        """Says which model judged, and what that cost."""
        if not (replies := sum(ruling.replies for ruling in self._rulings)):
            return
        model = "the script" if self._judge.is_scripted else f"`{self._judge.model}`"
        asked = f"The rubric took {plural(replies, 'judgment')} by {model}"
        if any(ruling.unpriced for ruling in self._rulings):
            yield (
                f"{asked}. Their cost is not known, so the budgets and the cost leave it out. "
                f"Give `{self._judge.model}` a price under `[prices]`."
            )
        else:
            yield f"{asked}, for ${sum(ruling.cost_usd for ruling in self._rulings):,.2f} of the cost."

    def _finish(self, job: _Job, ruling: Ruling) -> None:
        self._jobs.remove(job)
        self._rulings.append(ruling)
        self._budget.pay_judge(job.most_usd, ruling.cost_usd)
        job.then(ruling.evidence)


def _in_thread(judge: Judge, case: Case) -> Future[Ruling]:
    """An executor's threads would hold up the exit while one waits to connect, which no cut can end."""
    future: Future[Ruling] = Future()

    def work() -> None:
        try:
            with waiting_for(f"{case.task.id} {case.folder.name}, judge") as wait:
                wait.last_line = f"asking {judge.model}"
                ruling = judge.rule(case)
            future.set_result(ruling)
        except Exception as bug:
            future.set_exception(bug)

    threading.Thread(target=work, name="judge", daemon=True).start()
    return future
