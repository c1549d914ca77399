"""The real scheduler and sequential test, over a pool whose runs are seeded coin flips."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rerunner.agents.observation import Observation
from rerunner.grading.evidence import RunEvidence, ShellCheckResult
from rerunner.runs.cache import RunCache
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, Comparison, PendingRun
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import SIDES, Run
from rerunner.runs.scheduling.attempt import Attempt
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.runs.scheduling.sequential import SequentialTest
from rerunner.runs.variants import Variant
from rerunner.runs.worker.loop import JobDone
from rerunner.suite.records import Task

AGENT = ReadyAgent("coin", "claude-code", "true")


class CoinPool:
    """Failures tend to finish first, which would mislead a rule that took runs as they came."""

    size = 4

    def __init__(self, rates: dict[str, float], chance: random.Random) -> None:
        self.started = 0
        self._rates, self._chance_explanation = rates, chance
        self._passes: dict[int, bool] = {}

    def idle(self) -> int | None:
        return next((worker for worker in range(1, self.size + 1) if worker not in self._passes), None)

    def start_attempt(self, pending: PendingRun, worker: int) -> Attempt:
        self.started += 1
        self._passes[worker] = self._chance_explanation.random() < self._rates[pending.arm.side]
        return Attempt(pending, inputs=None, gateway=None, script=None, run_paths=None)

    def messages(self, wait_s: float) -> Iterator[tuple[int, object]]:
        worker = min(
            self._passes, key=lambda each: self._passes[each] + 2 * self._chance_explanation.random()
        )
        yield worker, Observation("finished")
        check = ShellCheckResult(0 if self._passes.pop(worker) else 1, "")
        yield worker, JobDone(RunEvidence(ending="finished", check=check))

    def reply(self, worker: int, answer: object) -> None:
        pass


@dataclass(frozen=True)
class StockedCache(RunCache):
    passes: tuple[bool, ...] = ()

    def earlier_base(self) -> list[Run]:
        return [
            Run("base", "passed" if passed else "failed", counted=True, cached=True, number=number)
            for number, passed in enumerate(self.passes, 1)
        ]


def review(
    runs: int, max_runs: int, cached: int, base_rate: float, head_rate: float, chance: random.Random
) -> tuple[bool, int]:
    """Whether one task is flagged REGRESSED, and the runs that it took."""
    task = Task(
        "t", "p", 1, runs, check="true", timeout_s=1, max_turns=1, max_budget_usd=1, max_runs=max_runs
    )
    comparison = Comparison(
        *(Arm(task, AGENT, Variant(side, None, None), None, None, None, side) for side in SIDES)
    )
    cache = StockedCache(None, passes=tuple(chance.random() < base_rate for _ in range(cached)))
    test, pool = SequentialTest(comparison, cache), CoinPool({"base": base_rate, "head": head_rate}, chance)
    scheduler = Scheduler(pool, RunOptions(out=Path(), environ={}), pool.start_attempt, lambda run: run, None)
    scheduler.run(test.next_runs(), lambda arm, run: test.record(run))
    return test.settled.verdict == "REGRESSED", pool.started
