"""The sandbox, the gateway and the pool, open together: all that it takes to make runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from rerunner.gateway.server import Gateway
from rerunner.runs.bench import Equipment
from rerunner.runs.equipment import equip
from rerunner.runs.flight import Flight, Order
from rerunner.runs.keeping import keep
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm
from rerunner.runs.players import Player
from rerunner.runs.pool import Pool, Worker
from rerunner.runs.preparation import Preparation
from rerunner.runs.scheduler import Scheduler
from rerunner.runs.subject import Subject

# Each job may run a test suite, and a provider's rate limit soon bites beyond this.
_MOST_DEFAULT_JOBS = 4


@dataclass(frozen=True)
class Stage:
    subject: Subject
    scratch: Path
    equipment: Equipment
    preparation: Preparation
    _gateway: Gateway = field(repr=False)
    _pool: Pool = field(repr=False)

    def scheduler(
        self,
        options: RunOptions,
        max_total_usd: float | None = None,
        on_request: Callable[[Arm, dict[str, object]], None] | None = None,
    ) -> Scheduler:
        """`on_request` makes the runs probes: it gets each model request, with every tool spelled out."""

        def take_off(order: Order, worker: Worker) -> Flight:
            places = self.equipment.sandbox.places(worker.directory)
            listener = partial(on_request, order.arm) if on_request else None
            flight = Flight(order, self.subject, self._gateway, options.script, places, listener)
            self._pool.start(worker, flight.job(self.preparation.template(order.arm), options.out))
            return flight

        on_end = partial(keep, out=options.out, secrets=self.equipment.secrets)
        return Scheduler(self._pool, options, take_off, on_end, max_total_usd)


@contextmanager
def open_stage(subject: Subject, team: Sequence[Player], options: RunOptions) -> Iterator[Stage]:
    scratch = options.site.open()
    equipment = equip(subject, team, options, scratch)
    jobs = options.jobs or min(_MOST_DEFAULT_JOBS, os.cpu_count() or 1)
    with equipment.sandbox.guard(scratch), Gateway() as gateway, Pool(jobs, scratch, equipment) as pool:
        yield Stage(subject, scratch, equipment, Preparation(pool, options, scratch, team), gateway, pool)
