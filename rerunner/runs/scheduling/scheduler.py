"""Hands runs to the pool, retries those that infrastructure failed, and knows when to stop."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from rerunner.agents.observation import Observation
from rerunner.common.errors import CannotRun
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.records import INTERRUPTED, Progress, Run, StopReason
from rerunner.runs.scheduling.attempt import Attempt
from rerunner.runs.scheduling.outage import PATIENCE_S, OutageWatch
from rerunner.runs.scheduling.outcome import conclude
from rerunner.runs.scheduling.pool import Worker, WorkerPool
from rerunner.runs.scheduling.refusals import Refusals, was_answered, was_refused_at_once
from rerunner.runs.worker.loop import JobDone, JobFailed
from rerunner.runs.worker.steps import WorkerWarning


class Budget:
    def __init__(self, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        # With attempts that were cut short. None until a cost is known.
        self.spent_usd: float | None = None
        self.set_aside: set[PendingRun] = set()
        self._dearest_usd = 0.0

    def admit(self, order: PendingRun, waiting: Sequence[PendingRun]) -> bool:
        """Sets money aside for `order` and its twin on the other side, so that a stop leaves them even."""
        if self.cap_usd is None or order in self.set_aside:
            return True
        twins = {other for other in waiting if _pair(other) == _pair(order)}
        # An agent learns that it is over its budget only after the answer that took it there.
        at_stake = sum(
            max(each.arm.task.max_budget_usd, self._dearest_usd) for each in self.set_aside | twins
        )
        if (self.spent_usd or 0) + at_stake > self.cap_usd + 1e-9:
            return False
        self.set_aside |= twins
        return True

    def refusal(self, order: PendingRun) -> str:
        """Why `order` was not admitted."""
        words = f"More runs could pass `max_total_usd` (${self.cap_usd:.2f})."
        pair = 2 * order.arm.task.max_budget_usd
        if pair > (self.cap_usd or 0):
            return f"{words} A run on each side may cost ${pair:.2f}: raise it, or lower `max_budget_usd`."
        return words

    def settle(self, order: PendingRun, cost_usd: float | None) -> None:
        self.set_aside.discard(order)
        if cost_usd is not None:
            self.spent_usd = (self.spent_usd or 0) + cost_usd
            self._dearest_usd = max(self._dearest_usd, cost_usd)


def _pair(order: PendingRun) -> tuple[str, str, int]:
    return order.arm.task.id, order.arm.agent.name, order.number


# The wait before each further attempt, unless the provider asks for a longer one.
BACKOFF_S = (1.0, 4.0)
_TICK_S = 0.1
# Told of each run as it ends, and gives the runs that are wanted because of it.
FollowUp = Callable[[Arm, Run], Iterable[PendingRun]]


@dataclass
class RunLog:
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
    def __init__(
        self,
        pool: WorkerPool,
        options: RunOptions,
        start_attempt: Callable[[PendingRun, Worker], Attempt],
        keep: Callable[[Run], Run],
        max_total_usd: float | None,
    ) -> None:
        self.log = RunLog()
        self._pool, self._options, self._start_attempt, self._keep = pool, options, start_attempt, keep
        self.budget = Budget(max_total_usd)
        self._follow_up: FollowUp = lambda arm, run: ()
        self._waiting: list[PendingRun] = []
        self._attempts: dict[Worker, Attempt] = {}
        # A run that awaits another attempt, as it stands if none comes.
        self._failed: dict[tuple[Arm, int], Run] = {}
        self._outage, self._refusals = OutageWatch(), Refusals()
        self._done, self._seconds, self._total = 0, 0.0, 0

    def run(self, orders: Iterable[PendingRun], follow_up: FollowUp = lambda arm, run: ()) -> None:
        self._follow_up = follow_up
        self._waiting = list(orders)
        self._total += len(self._waiting)
        if self._waiting:
            self._report()
        while self._attempts or (self._waiting and not self.log.stopped):
            if self._options.cleanup.interrupted:
                self.log.stop("interrupted", INTERRUPTED)
            if self._options.cleanup.interrupted or self.log.refused:
                break
            self._dispatch()
            for worker, message in self._pool.messages(_TICK_S):
                self._receive(worker, message)
            self._give_up_on_the_dead()
        for attempt in self._attempts.values():
            self._close(attempt)
        for (arm, _), run in list(self._failed.items()):
            self._record(arm, run)

    def _dispatch(self) -> None:
        while not self.log.stopped and (worker := self._pool.idle()):
            if (order := self._next_order()) is None:
                return
            if not self.budget.admit(order, self._waiting):
                if not self._attempts:
                    self.log.stop("budget", self.budget.refusal(order))
                return
            self._waiting.remove(order)
            try:
                self._attempts[worker] = self._start_attempt(order, worker)
            except CannotRun as obstacle:
                self.log.stop("cannot-run", str(obstacle))

    def _next_order(self) -> PendingRun | None:
        """The twin of a run that has begun goes first, since its money is set aside."""
        promised = (order for order in self._waiting if order in self.budget.set_aside)
        due = (order for order in self._waiting if order.not_before <= time.monotonic())
        return next(promised, None) or next(due, None)

    def _give_up_on_the_dead(self) -> None:
        for worker, attempt in list(self._attempts.items()):
            if self._outage.is_dead(attempt):
                self._pool.abandon(worker)
                self._receive(worker, Observation("provider", error="the provider never answered"))
                self._receive(worker, JobDone(None))

    def _receive(self, worker: Worker, message: object) -> None:
        attempt = self._attempts[worker]
        if isinstance(message, Observation):
            self._pool.reply(worker, attempt.observed(message))
            self.budget.settle(attempt.order, attempt.cost_usd)
        elif isinstance(message, WorkerWarning):
            self.log.warnings[message.message] = None
        elif isinstance(message, JobDone | JobFailed):
            self._outage.note_progress(attempt)
            self._close(self._attempts.pop(worker))
            self._ended(attempt, conclude(attempt, message))

    def _close(self, attempt: Attempt) -> None:
        attempt.disconnect()
        if not attempt.observation:
            self.budget.settle(attempt.order, attempt.cost_usd)

    def _ended(self, attempt: Attempt, run: Run) -> None:
        order, ending = attempt.order, attempt.observation.ending if attempt.observation else None
        if was_answered(attempt):
            self._refusals.answered(order.arm)
        if ending == "refused":
            self._stop_refused(_key(order.arm), run, "Check it, or set another.")
        elif run.counted:
            self._outage.worked()
        elif ending == "provider" and self._outage.failed(attempt, self._attempts.values()):
            self._stop_for_outage(run)
        if was_refused_at_once(attempt):
            self._refused_at_once(attempt, replace(run, counted=False))
        elif self._refusals.is_test(order.arm):
            self._tested_base(attempt, run)
        elif run.counted or order.attempt > len(BACKOFF_S):
            self._record(order.arm, run)
        else:
            self._failed[order.arm, order.number] = run
            self._waiting.insert(0, _again(attempt, run))

    def _stop_refused(self, what: str, run: Run, advice: str) -> None:
        said = (run.error or "").rstrip(". ")
        self.log.stop("refused", f"the provider refused {what}: {said}. {advice}")

    def _stop_for_outage(self, run: Run) -> None:
        if not self.log.refused:
            self.log.stop("outage", f"The provider seems to be down: {run.error}")

    def _refused_at_once(self, attempt: Attempt, run: Run) -> None:
        arm = attempt.order.arm
        if self._refusals.is_its_own(arm):
            error = f"the provider refused its first request, and answered base's: {run.error}"
            self._record(arm, replace(run, counted=True, refused=True, error=error))
            return
        if not self._refusals.is_test(arm):
            self._failed[arm, run.number] = run
        if self._refusals.is_everyones(arm):
            advice = f"Check the model, the provider's address and {_key(arm)}."
            self._stop_refused(f"the first request of `{arm.task.id}`, on base too", run, advice)
        elif not arm.base and run.attempts > len(BACKOFF_S):
            self._record(arm, run)
        else:
            self._waiting[:0] = self._refusals.hold(_again(attempt, run))

    def _tested_base(self, attempt: Attempt, run: Run) -> None:
        if was_answered(attempt):
            self._waiting[:0] = self._refusals.release(attempt.order.arm, was_answered=True)
        elif not run.counted and run.attempts <= len(BACKOFF_S):
            self._waiting.insert(0, _again(attempt, run))
        else:
            # Nothing shows whose fault the refusals were, so they do not count.
            for held in self._refusals.release(attempt.order.arm, was_answered=False):
                self._record(held.arm, self._failed[held.arm, held.number])

    def _record(self, arm: Arm, run: Run) -> None:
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
        left = self._total - self._done
        seconds_left = self._seconds / self._done * -(-left // self._pool.size) if self._done else None
        progress = Progress("running", self._done, self._total, self.budget.spent_usd, seconds_left, finished)
        self._options.progress(progress)


def _again(attempt: Attempt, run: Run) -> PendingRun:
    order, usage = attempt.order, attempt.usage()
    asked = (usage.failure.retry_after or 0) if usage and usage.failure else 0
    wait_s = max(BACKOFF_S[min(order.attempt, len(BACKOFF_S)) - 1], min(asked, PATIENCE_S))
    return replace(
        order, attempt=order.attempt + 1, not_before=time.monotonic() + wait_s, spent_usd=run.cost_usd
    )


def _key(arm: Arm) -> str:
    return arm.agent.access.source if arm.agent.access else "the key"
