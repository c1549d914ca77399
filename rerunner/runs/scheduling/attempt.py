"""One attempt as the main process sees it: its gateway session, its job, and what was observed."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerunner.agents import custom
from rerunner.agents.interface import AgentRunner, Endpoint, Launch, LaunchInputs, RunPaths
from rerunner.agents.observation import ENDINGS, Observation, Tokens
from rerunner.common.processes import shell
from rerunner.gateway.actions import Action, ScriptedCall
from rerunner.gateway.failures import Failure, cause_of
from rerunner.gateway.limits import Limits, backstop, budget_only
from rerunner.gateway.prices import Price, look_up
from rerunner.gateway.scripted import Scripted
from rerunner.gateway.usage import Usage
from rerunner.grading.collect import EvidenceSources
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import PendingRun
from rerunner.runs.scheduling.loading import Loading
from rerunner.runs.scheduling.pool import WorkerJob
from rerunner.runs.worker.steps import run_steps
from rerunner.runs.worker.template import WorkspaceTemplate

if TYPE_CHECKING:
    from rerunner.gateway.script import Script
    from rerunner.gateway.server import Gateway, Session

# A silence is a stall if it lasts this long, or this share of a shorter time limit.
_STALL_S, _STALL_SHARE = 60.0, 0.25
# A timeout is still the agent's if the provider cost it no more than this share of the limit.
_TOLERATED_SHARE = 0.02


class Attempt:
    """One try at a run: opens its gateway session, builds its worker's job and corrects what comes back."""

    def __init__(
        self,
        pending: PendingRun,
        inputs: ReviewInputs,
        gateway: Gateway,
        script: Script | None,
        run_paths: RunPaths,
        listener: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self.pending = pending
        self.started = time.monotonic()
        self.observation: Observation | None = None
        self._inputs, self._gateway, self._run_paths = inputs, gateway, run_paths
        # Set for a probe.
        self._listener = listener
        self._loading = Loading(pending.arm, inputs)
        self._spec: LaunchInputs | None = None
        self._session = self._connect(script)

    def job(self, template: WorkspaceTemplate, out: Path, env: Mapping[str, str]) -> WorkerJob:
        """Builds the worker's job. `env` is added to the agent's variables."""
        arm, runner = self.pending.arm, self.pending.arm.agent.runner
        copies = tuple(arm.installation.contents(self._run_paths)) if arm.installation else ()
        launch = self._launch(runner)
        return partial(
            run_steps,
            task=arm.task,
            template=template,
            check_files=arm.check_files,
            launch=replace(launch, copies=copies, env={**launch.env, **env}),
            observe=runner.observe if runner else custom.observe,
            folder=out / self.pending.folder,
        )

    def usage(self) -> Usage | None:
        return self._session.usage() if self._session else None

    @property
    def cost_usd(self) -> float | None:
        """The observed cost, or the gateway's if the agent was never heard from, as when its worker died."""
        if self.observation:
            return self.observation.cost_usd
        return usage.cost_usd if (usage := self.usage()) and usage.requests else None

    @property
    def not_offered(self) -> tuple[str, ...] | None:
        """The installed skills that no request offered. None if that was not seen."""
        return self._loading.not_offered()

    @property
    def skill_offered(self) -> bool | None:
        """For a trigger's run: whether a request offered its skill."""
        return self._loading.skill_offered()

    def disconnect(self) -> None:
        if self._session:
            self._gateway.close(self._session)

    def observed(self, seen: Observation) -> EvidenceSources:
        """Corrects the agent's own record by the gateway's, which no hook or setting can alter."""
        self.disconnect()
        # A probe reports what the model got, and the agent's own record also has files that were empty.
        seen = self._loading.joined(replace(seen, loaded=()) if self._listener else seen, self._spec)
        runner, task = self.pending.arm.agent.runner, self.pending.arm.task
        if usage := self.usage():
            seen = _with_metered_usage(
                seen, usage, bool(runner and runner.has_limits), self._inputs.suite.prices
            )
            seen = _corrected_by_gateway(seen, usage, task.timeout_s)
        elif runner:
            seen = _corrected_without_gateway(seen)
        self.observation = seen
        log = self._session.replies.log(self._loading.conversation) if self._session else None
        return EvidenceSources(seen, self._loading.names_used(seen), log)

    @property
    def _is_priced_by_suite(self) -> bool:
        """Whether the suite prices the run's model. The agent knows only its own price, or a guess."""
        model = self.pending.arm.model
        return bool(model and look_up(model, self._inputs.suite.prices))

    def _connect(self, script: Script | None) -> Session | None:
        pending, agent = self.pending, self.pending.arm.agent
        if not (runner := agent.runner):
            return None

        def watch(protocol: str, body: dict[str, Any]) -> None:
            if self._listener:
                self._listener(body)
            if self._spec:
                self._loading.watch(body, protocol, self._spec)
                if self._session and self._loading.has_fired(self._spec):
                    self._session.finish("the skill has fired")

        task, prices = pending.arm.task, self._inputs.suite.prices
        limits = Limits(task.max_turns, task.max_budget_usd)
        if runner.has_limits:
            limits = (budget_only if self._is_priced_by_suite else backstop)(task.max_budget_usd)
        if script and runner.protocol:
            scripted = Scripted(
                protocol=runner.protocol,
                script=script,
                tool_call=partial(self._tool_call, runner),
                task=pending.arm.task.id,
                run=pending.number,
                attempt=pending.attempt,
            )
            return self._gateway.open(scripted, partial(watch, scripted.protocol), limits, prices)
        forwarding = agent.access.forwarding if agent.access else None
        if not forwarding:
            return None
        return self._gateway.open(forwarding, partial(watch, forwarding.protocol), limits, prices)

    def _tool_call(self, runner: AgentRunner, action: Action) -> ScriptedCall:
        if installation := self.pending.arm.installation:
            action = installation.resolved(action, self._run_paths)
        return runner.tool_call(action, self._run_paths.workspace)

    def _launch(self, runner: AgentRunner | None) -> Launch:
        arm, task = self.pending.arm, self.pending.arm.task
        if not runner:
            return custom.launch(
                shell(arm.agent.command),
                task.prompt,
                self._run_paths,
                task.id,
                self.pending.number,
                arm.installation,
            )
        self._spec = LaunchInputs(
            executable=arm.agent.command,
            tree=arm.tree,
            cwd=task.cwd,
            prompt=task.prompt,
            model=arm.model,
            max_turns=task.max_turns,
            max_budget_usd=None if self._session and self._is_priced_by_suite else task.max_budget_usd,
            run_paths=self._run_paths,
            access=arm.agent.access,
            endpoint=Endpoint(self._session.url, self._session.token) if self._session else None,
            shows_tools=self._listener is not None,
            # A probe must be able to touch files, whatever the repository allows.
            approves=self._listener is not None or self._inputs.suite.permissions == "approve",
            installation=arm.installation,
            shows_descriptions=bool(task.trigger and task.install),
        )
        return runner.launch(self._spec)


def _with_metered_usage(
    seen: Observation, usage: Usage, counts_itself: bool, prices: Mapping[str, Price]
) -> Observation:
    """An agent that keeps its own limits is believed on turns and cost, unless the suite sets the price."""
    own_cost = (
        counts_itself and seen.cost_usd is not None and not any(look_up(m, prices) for m in usage.models)
    )
    return replace(
        seen,
        tokens=Tokens(usage.input, usage.output, usage.cache_read, usage.cache_write),
        models=(seen.models if counts_itself else None) or usage.models,
        turns=seen.turns if counts_itself else usage.turns,
        cost_usd=seen.cost_usd if own_cost else usage.cost_usd,
    )


def _corrected_by_gateway(seen: Observation, usage: Usage, timeout_s: float) -> Observation:
    """Corrects how the run ended by the failures, limits and stalls that the gateway saw."""
    timed_out, failure = seen.stopped_by == "timeout", usage.failure
    if failure and _ended_the_run(failure, seen, usage):
        error = failure.message if failure.status is None else f"HTTP {failure.status}: {failure.message}"
        return replace(seen, ending=ENDINGS[failure.cause], stopped_by=None, error=error)
    if usage.stopped_by:
        return replace(seen, ending="limit", stopped_by=usage.stopped_by, error=None)
    if stall := _stall(seen, usage, timeout_s):
        return replace(seen, ending="provider", stopped_by=None, error=stall)
    if timed_out and usage.requests:
        return replace(seen, ending="limit", error=None)
    if seen.ending in ("finished", "limit") and not usage.requests:
        return replace(seen, ending="crashed", error="the agent never called the model")
    return seen


def _corrected_without_gateway(seen: Observation) -> Observation:
    """Corrects the ending of an agent that connects directly, where a stall looks like a model at work."""
    if seen.stopped_by == "timeout" and (seen.kept_waiting or seen.ending == "crashed"):
        error = "the time ran out, and the agent had been waiting for the provider"
        return replace(seen, ending="provider", stopped_by=None, error=error)
    if seen.ending == "crashed" and (cause := cause_of(None, seen.error or "")) != "transient":
        return replace(seen, ending=ENDINGS[cause])
    return seen


def _ended_the_run(failure: Failure, seen: Observation, usage: Usage) -> bool:
    went_on = bool(usage.stopped_by) or seen.ending in ("finished", "limit")
    # An agent may well carry on after a side request has failed, or after an overflow.
    if usage.failed_on_the_side:
        was_waiting = seen.stopped_by == "timeout" and failure.cause == "transient"
        return not went_on or not usage.answered or was_waiting
    return failure.cause != "overflow" or not went_on or not usage.turns


def _stall(seen: Observation, usage: Usage, timeout_s: float) -> str | None:
    """How the provider's slowness ended the run, if it did."""
    delays, stall_s = usage.delays, min(_STALL_S, _STALL_SHARE * timeout_s)
    if seen.stopped_by != "timeout":
        silent_s = max(delays.waiting_s, default=0)
        gave_up = seen.ending == "crashed" and silent_s >= stall_s
        return f"the agent gave up after the provider was silent for {silent_s:.0f} s" if gave_up else None
    if usage.requests and not usage.answered:
        return "the time ran out before the provider had answered a request"
    if (lost_s := delays.lost_s(stall_s)) > _TOLERATED_SHARE * timeout_s:
        return f"the time ran out after {lost_s:.0f} s of it went to the provider's stalls and retries"
    return None
