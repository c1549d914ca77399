"""Makes probe runs: the real agent with a scripted model, which shows for free what the model is sent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rerunner.agents.observation import LoadedFile, Offer
from rerunner.common.errors import CannotRun
from rerunner.common.processes import Cancelled
from rerunner.common.records import record
from rerunner.gateway.actions import Read
from rerunner.gateway.script import Rule, Script
from rerunner.runs.engine import RunEngine
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, PendingRun
from rerunner.suite.records import Task

_TIMEOUT_S = 120


@record
class ProbeResult:
    """What the agent sent to the model in one probe run."""

    loaded: tuple[LoadedFile, ...]
    # As of the first request.
    offer: Offer
    # By server: whether it connected.
    servers: dict[str, bool]
    # Why nothing reached the model, if nothing did.
    error: str | None


def probe_task(cwd: str, setup: str | None, touches: int = 0) -> Task:
    """Makes a task that asks for no work, with enough turns to touch `touches` files."""
    return Task(
        id="probe",
        prompt="Say done.",
        check="true",
        line=1,
        runs=1,
        timeout_s=_TIMEOUT_S + touches,
        max_turns=touches + 5,
        max_budget_usd=10_000,
        setup=setup,
        cwd=cwd,
    )


def run_probes(
    engine: RunEngine, options: RunOptions, arms: Sequence[Arm], touch: Sequence[str] = ()
) -> dict[Arm, ProbeResult]:
    """Runs each arm once, reading the files in `touch`, and returns what reached the model."""
    offers: dict[Arm, Offer] = {}

    def on_request(arm: Arm, body: dict[str, Any]) -> None:
        if arm not in offers and arm.agent.runner and (offer := arm.agent.runner.offered_in_request(body)):
            offers[arm] = offer

    script = Script([Rule([Read(path) for path in touch])])
    quiet = replace(
        options, script=script, out=engine.scratch / "templates" / "probes", progress=lambda _: None
    )
    engine.preparation.build(arms)
    scheduler = engine.scheduler(quiet, on_request=on_request)
    scheduler.run(PendingRun(arm, 1) for arm in arms)
    if options.cleanup.interrupted:
        raise Cancelled
    if scheduler.log.stopped:
        raise CannotRun(scheduler.log.stopped)
    probe_results = {}
    for arm in arms:
        run = scheduler.log.runs[arm][0]
        error = None if arm in offers else run.error or "the agent never called the model"
        probe_results[arm] = ProbeResult(
            run.loaded or (), offers.get(arm, Offer()), run.mcp_servers or {}, error
        )
    return probe_results
