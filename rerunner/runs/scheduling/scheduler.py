"""Hands runs to the pool, retries those that infrastructure failed, and knows when to stop."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from rerunner.agents.observation import Observation
from rerunner.common.errors import CannotRun
from rerunner.common.waits import waiting_for
from rerunner.grading.evidence import RunEvidence
from rerunner.runs.grading import graded
from rerunner.runs.judging.judge import Case
from rerunner.runs.judging.queue import JudgeQueue
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.records import INTERRUPTED, Progress, Run, StopReason
from rerunner.runs.scheduling.attempt import Attempt
from rerunner.runs.scheduling.budget import Budget
from rerunner.runs.scheduling.outcome import conclude
from rerunner.runs.scheduling.pool import Worker, WorkerPool
from rerunner.runs.scheduling.provider_faults import (
    PATIENCE_S,
    OutageWatch,
    Refusals,
    was_answered,
    was_refused_at_once,
)
from rerunner.runs.worker.loop import JobDone, JobFailed
from rerunner.runs.worker.steps import WorkerWarning

# The wait before each further attempt, unless the provider asks for a longer one.
BACKOFF_S = (1.0, 4.0)
_TICK_S = 0.1
# Told of each run as it ends, and gives the runs that are wanted because of it.
FollowUp = Callable[[Arm, Run], Iterable[PendingRun]]


@dataclass
class SchedulerResults:
    """Every run that ended, and why the rest did not."""

    runs: dict[Arm, list[Run]] = field(default_factory=lambda: defaultdict(list))
    stop_reason: StopReason | None = None
    # The stop, in words.
    stopped: str | None = None
    warnings: dict[str, None] = field(default_factory=dict)

    def stop(self, reason: StopReason, message: str) -> None:
        self.stop_reason, self.stopped = reason, message

    @property
    def refused(self) -> bool:
        """Whether the stop is one that the user must mend, such as a refused key."""
        return self.stop_reason in ("refused", "cannot-run")


class Scheduler:
    """Hands pending runs to idle workers, and retries those that infrastructure failed."""

    def __init__(
        self,
        pool: WorkerPool,
        options: RunOptions,
        start_attempt: Callable[[PendingRun, Worker], Attempt],
        keep: Callable[[Run], Run],
        budget: Budget | None,
        judging: JudgeQueue | None = None,
    ) -> None:
        self.log = SchedulerResults()
        self._pool, self._options, self._start_attempt, self._keep = pool, options, start_attempt, keep
        self.budget, self._judging = budget or Budget(None), judging
        self._follow_up: FollowUp = lambda arm, run: ()
        self._waiting: list[PendingRun] = []
        self._attempts: dict[Worker, Attempt] = {}
        # A run that awaits another attempt, as it stands if none comes.
        self._failed: dict[tuple[Arm, int], Run] = {}
        self._outage, self._refusals = OutageWatch(), Refusals()
        self._done, self._seconds, self._total = 0, 0.0, 0

    def run(self, pending_runs: Iterable[PendingRun], follow_up: FollowUp = lambda arm, run: ()) -> None:
        """Makes the runs, and those that `follow_up` asks for, until all have ended or the review stops."""
        self._follow_up = follow_up
        self._waiting = list(pending_runs)
        self._total += len(self._waiting)
        if self._waiting:
            self._report()
        self._advance_judging()
        while self._is_busy() or (self._waiting and not self.log.stopped):
            if self._options.cleanup.interrupted:
                self.log.stop("interrupted", INTERRUPTED)
            if self._options.cleanup.interrupted or self.log.refused:
                break
            self._dispatch()
            self._sit_out_backoff()
            for worker, message in self._pool.messages(_TICK_S):
                self._receive(worker, message)
            self._abandon_unanswered()
            self._advance_judging()
        if self._judging:
            self._judging.stop()
        for attempt in self._attempts.values():
            self._close(attempt)
        for (arm, _), run in list(self._failed.items()):
            self._record(arm, run)

    def _sit_out_backoff(self) -> None:
        """Waits, and shows it, while nothing is under way and no further attempt is due yet."""
        if self._is_busy() or self.log.stopped or not self._waiting:
            return
        due = min(pending.not_before for pending in self._waiting)
        with waiting_for("waiting to try a run again"):
            while time.monotonic() < due and not self._options.cleanup.interrupted:
                time.sleep(_TICK_S)

    def _is_busy(self) -> bool:
        """Whether a run is under way, or awaits the judge."""
        return bool(self._attempts or (self._judging and self._judging.is_busy))

    def _advance_judging(self) -> None:
        """Records the runs that have been judged, and stops the review if no more can be."""
        if self._judging:
            self._judging.advance(runs_under_way=bool(self._attempts))
            if (obstacle := self._judging.obstacle) and not self.log.stopped:
                self.log.stop(*obstacle)

    def _dispatch(self) -> None:
        """Starts waiting runs on idle workers, as far as the budget allows."""
        while not self.log.stopped and (worker := self._pool.idle()):
            if (pending := self._next_run()) is None:
                return
            if not self.budget.admit(pending, self._waiting):
                if not self._is_busy():
                    self.log.stop("budget", self.budget.refusal(pending))
                return
            self._waiting.remove(pending)
            try:
                self._attempts[worker] = self._start_attempt(pending, worker)
            except CannotRun as obstacle:
                self.log.stop("cannot-run", str(obstacle))

    def _next_run(self) -> PendingRun | None:
        """Picks the next run. The twin of one that has begun goes first, since its money is set aside."""
        promised = (pending for pending in self._waiting if pending in self.budget.set_aside)
        due = (pending for pending in self._waiting if pending.not_before <= time.monotonic())
        return next(promised, None) or next(due, None)

    def _abandon_unanswered(self) -> None:
        """Ends the attempts whose provider responds to nothing."""
        for worker, attempt in list(self._attempts.items()):
            if self._outage.is_dead(attempt):
                self._pool.abandon(worker)
                self._receive(worker, Observation("provider", error="the provider never answered"))
                self._receive(worker, JobDone(None))

    def _receive(self, worker: Worker, message: object) -> None:
        """Handles one message from a worker."""
        attempt = self._attempts[worker]
        if isinstance(message, Observation):
            self._pool.reply(worker, attempt.observed(message))
            self.budget.settle(attempt.pending, attempt.cost_usd)
        elif isinstance(message, WorkerWarning):
            self.log.warnings[message.message] = None
        elif isinstance(message, JobDone | JobFailed):
            self._outage.note_progress(attempt)
            self._close(self._attempts.pop(worker))
            evidence = message.result if isinstance(message, JobDone) else None
            self._ended(attempt, conclude(attempt, message), evidence)

    def _close(self, attempt: Attempt) -> None:
        """Ends an attempt's gateway session and settles its cost."""
        attempt.disconnect()
        if not attempt.observation:
            self.budget.settle(attempt.pending, attempt.cost_usd)

    def _ended(self, attempt: Attempt, run: Run, evidence: RunEvidence | None) -> None:
        """Decides what follows an attempt: record it, retry it, or stop the review."""
        pending, ending = attempt.pending, attempt.observation.ending if attempt.observation else None
        if was_answered(attempt):
            self._refusals.answered(pending.arm)
        if ending == "refused":
            self._stop_refused(_key(pending.arm), run, "Check it, or set another.")
        elif run.counted:
            self._outage.worked()
        elif ending == "provider" and self._outage.failed(attempt, self._attempts.values()):
            self._stop_for_outage(run)
        if was_refused_at_once(attempt):
            self._refused_at_once(attempt, replace(run, counted=False))
        elif self._refusals.is_test(pending.arm):
            self._tested_base(attempt, run)
        elif run.counted and evidence and self._judging:
            self._record_once_judged(self._judging, pending, run, evidence)
        elif run.counted or pending.attempt > len(BACKOFF_S):
            self._record(pending.arm, run)
        else:
            self._failed[pending.arm, pending.number] = run
            self._waiting.insert(0, _retry(attempt, run))

    def _stop_refused(self, what: str, run: Run, advice: str) -> None:
        said = (run.error or "").rstrip(". ")
        self.log.stop("refused", f"the provider refused {what}: {said}. {advice}")

    def _stop_for_outage(self, run: Run) -> None:
        if not self.log.refused:
            self.log.stop("outage", f"The provider seems to be down: {run.error}")

    def _refused_at_once(self, attempt: Attempt, run: Run) -> None:
        """Handles a refused first request, which counts only once it is known to be head's fault."""
        arm = attempt.pending.arm
        if self._refusals.is_at_fault(arm):
            error = f"the provider refused its first request, and answered base's: {run.error}"
            self._record(arm, replace(run, counted=True, refused=True, error=error))
            return
        if not self._refusals.is_test(arm):
            self._failed[arm, run.number] = run
        if self._refusals.refuses_base_too(arm):
            where = "on base" if arm.replaced_by else "on base too"
            self._stop_refused(f"the first request of `{arm.task.id}`, {where}", run, _refusal_advice(arm))
        elif not arm.base and run.attempts > len(BACKOFF_S):
            self._record(arm, run)
        else:
            self._waiting[:0] = self._refusals.hold(_retry(attempt, run))

    def _tested_base(self, attempt: Attempt, run: Run) -> None:
        """Handles the end of a run that tested whether base is answered."""
        if was_answered(attempt):
            self._waiting[:0] = self._refusals.release(attempt.pending.arm, was_answered=True)
        elif not run.counted and run.attempts <= len(BACKOFF_S):
            self._waiting.insert(0, _retry(attempt, run))
        else:
            # Nothing shows whose fault the refusals were, so they do not count.
            for held in self._refusals.release(attempt.pending.arm, was_answered=False):
                self._record(held.arm, self._failed[held.arm, held.number])

    def _record_once_judged(
        self, judging: JudgeQueue, pending: PendingRun, run: Run, evidence: RunEvidence
    ) -> None:
        """Queues a run for the judge. Its worker is free for another meanwhile."""
        arm = pending.arm
        judging.add(
            Case(arm.task, run.number, self._options.out / pending.folder, evidence),
            lambda judged: self._record(arm, graded(run, judged, arm.task, arm.suite_entries)),
        )

    def _record(self, arm: Arm, run: Run) -> None:
        """Logs a finished run, and queues the runs that follow from it."""
        self._failed.pop((arm, run.number), None)
        self.log.runs[arm].append(run)
        more = list(self._follow_up(arm, run))
        self._waiting += more
        self._total += len(more)
        self._done += 1
        self._seconds += run.duration_s or 0
        label = arm.variant.label
        self._report((f"{arm.task.id} ({label})" if label else arm.task.id, self._keep(run)))

    def _report(self, finished: tuple[str, Run] | None = None) -> None:
        """Sends the progress to the caller."""
        ages = [time.monotonic() - attempt.started for attempt in self._attempts.values()]
        left, jobs = self._total - self._done, self._pool.size
        seconds_left = time_left(self._seconds / self._done, left, ages, jobs) if self._done else None
        progress = Progress("running", self._done, self._total, self.budget.spent_usd, seconds_left, finished)
        self._options.progress(progress)


def time_left(each_s: float, left: int, ages: Sequence[float], jobs: int) -> float:
    """Estimates the seconds until `left` runs end, of which some have been under way for `ages` seconds."""
    free_in = [max(each_s - age, 0) for age in ages] + [0.0] * (jobs - len(ages))
    for _ in range(left - len(ages)):
        free_in[free_in.index(min(free_in))] += each_s
    return max(free_in)


def _retry(attempt: Attempt, run: Run) -> PendingRun:
    """Makes the next attempt at a run, due after the back-off."""
    pending, usage = attempt.pending, attempt.usage()
    asked = (usage.failure.retry_after or 0) if usage and usage.failure else 0
    wait_s = max(BACKOFF_S[min(pending.attempt, len(BACKOFF_S)) - 1], min(asked, PATIENCE_S))
    return replace(
        pending, attempt=pending.attempt + 1, not_before=time.monotonic() + wait_s, spent_usd=run.cost_usd
    )


def _refusal_advice(base: Arm) -> str:
    """Says what to do when the provider refuses base."""
    # A variant names its own model only in `compare`, where there is nothing to merge.
    if base.variant.model or not (base.model and base.replaced_by):
        return f"Check the model, the provider's address and {_key(base)}."
    return (
        f"If `{base.model}` is retired, there is nothing to compare with: merge the move to "
        f"`{base.replaced_by}` on its own, bypassing this check if it requires runs. "
        f"Otherwise check the provider's address and {_key(base)}."
    )


def _key(arm: Arm) -> str:
    """Names the source of an arm's key, for a message."""
    return arm.agent.access.source if arm.agent.access else "the key"
