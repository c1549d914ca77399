"""Hands runs to the pool, retries those that infrastructure failed, and knows when to stop."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from rerunner.agents.observation import Observation
from rerunner.errors import CannotRun
from rerunner.runs.attempt import Warned
from rerunner.runs.budget import Budget
from rerunner.runs.flight import Flight, Order
from rerunner.runs.options import RunOptions
from rerunner.runs.outage import PATIENCE_S, OutageWatch
from rerunner.runs.outcome import conclude
from rerunner.runs.plan import Arm
from rerunner.runs.pool import Pool, Worker
from rerunner.runs.records import INTERRUPTED, Progress, Run
from rerunner.runs.worker import Done, Fault

# The wait before each further attempt, unless the provider asks for a longer one.
BACKOFF_S = (1.0, 4.0)
_TICK_S = 0.1
# Told of each run as it ends, and gives the runs that are wanted because of it.
FollowUp = Callable[[Arm, Run], Iterable[Order]]


@dataclass
class Ledger:
    """Every run that ended, and why the rest did not."""

    runs: dict[Arm, list[Run]] = field(default_factory=lambda: defaultdict(list))
    stopped: str | None = None
    # The stop is one that the user must mend, such as a refused key.
    refused: bool = False
    warnings: dict[str, None] = field(default_factory=dict)


class Scheduler:
    def __init__(
        self,
        pool: Pool,
        options: RunOptions,
        take_off: Callable[[Order, Worker], Flight],
        keep: Callable[[Run], Run],
        max_total_usd: float | None,
    ) -> None:
        self.ledger = Ledger()
        self._pool, self._options, self._take_off, self._keep = pool, options, take_off, keep
        self.budget = Budget(max_total_usd)
        self._follow_up: FollowUp = lambda arm, run: ()
        self._waiting: list[Order] = []
        self._flights: dict[Worker, Flight] = {}
        # A run that awaits another attempt, as it stands if none comes.
        self._failed: dict[tuple[Arm, int], Run] = {}
        self._outage = OutageWatch()
        self._done, self._seconds, self._total = 0, 0.0, 0

    def run(self, orders: Iterable[Order], follow_up: FollowUp = lambda arm, run: ()) -> None:
        self._follow_up = follow_up
        self._waiting = list(orders)
        self._total += len(self._waiting)
        if self._waiting:
            self._report()
        while self._flights or (self._waiting and not self.ledger.stopped):
            if self._options.site.interrupted:
                self.ledger.stopped = INTERRUPTED
            if self._options.site.interrupted or self.ledger.refused:
                break
            self._dispatch()
            for worker, message in self._pool.messages(_TICK_S):
                self._receive(worker, message)
            for worker in [w for w, flight in self._flights.items() if self._outage.is_silent(flight)]:
                self._pool.abandon(worker)
                self._flights[worker].observed(Observation("provider", error="the provider never answered"))
                self._receive(worker, Done(None))
        for flight in self._flights.values():
            flight.disconnect()
        for (arm, _), run in list(self._failed.items()):
            self._record(arm, run)

    def _dispatch(self) -> None:
        while not self.ledger.stopped and (worker := self._pool.idle()):
            due = (order for order in self._waiting if order.not_before <= time.monotonic())
            promised = (
                [order for order in self._waiting if order in self.budget.set_aside]
                if self.budget.set_aside
                else []
            )
            if (order := next(iter(promised or due), None)) is None:
                return
            if not self.budget.admit(order, self._waiting):
                if not self._flights:
                    self.ledger.stopped = (
                        f"More runs could pass `max_total_usd` (${self.budget.cap_usd:.2f})."
                    )
                return
            self._waiting.remove(order)
            try:
                self._flights[worker] = self._take_off(order, worker)
            except CannotRun as obstacle:
                self.ledger.stopped, self.ledger.refused = str(obstacle), True

    def _receive(self, worker: Worker, message: object) -> None:
        flight = self._flights[worker]
        if isinstance(message, Observation):
            self.budget.settle(flight.order, flight.observed(message).cost_usd)
        elif isinstance(message, Warned):
            self.ledger.warnings[message.message] = None
        elif isinstance(message, Done | Fault):
            self._outage.is_silent(flight)
            flight.disconnect()
            del self._flights[worker]
            self.budget.settle(flight.order, None)
            self._landed(flight, conclude(flight, message))

    def _landed(self, flight: Flight, run: Run) -> None:
        order, ending = flight.order, flight.observation.ending if flight.observation else None
        player = order.arm.player
        if ending == "refused":
            source = player.access.source if player.access else "the key"
            self.ledger.refused = True
            self.ledger.stopped = f"the provider refused {source}: {run.error} Check it, or set another."
        elif run.counted:
            self._outage.worked()
        elif ending == "provider" and self._outage.failed(flight):
            self.ledger.stopped = f"The provider seems to be down: {run.error}"
        if run.counted or order.attempt > len(BACKOFF_S):
            self._record(order.arm, run)
            return
        self._failed[order.arm, order.number] = run
        usage = flight.usage()
        asked = (usage.failure.retry_after or 0) if usage and usage.failure else 0
        wait_s = max(BACKOFF_S[order.attempt - 1], min(asked, PATIENCE_S))
        again = replace(
            order, attempt=order.attempt + 1, not_before=time.monotonic() + wait_s, spent_usd=run.cost_usd
        )
        self._waiting.insert(0, again)

    def _record(self, arm: Arm, run: Run) -> None:
        self._failed.pop((arm, run.number), None)
        self.ledger.runs[arm].append(run)
        more = list(self._follow_up(arm, run))
        self._waiting += more
        self._total += len(more)
        self._done += 1
        self._seconds += run.duration_s or 0
        self._report((f"{arm.task.id} (root cause)" if arm.tree else arm.task.id, self._keep(run)))

    def _report(self, finished: tuple[str, Run] | None = None) -> None:
        left = self._total - self._done
        seconds_left = self._seconds / self._done * -(-left // self._pool.size) if self._done else None
        progress = Progress("running", self._done, self._total, self.budget.spent_usd, seconds_left, finished)
        self._options.progress(progress)
