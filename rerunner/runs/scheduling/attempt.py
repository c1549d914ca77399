"""One attempt as the main process sees it: its gateway session, its job, and what was observed."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rerunner.agents import custom
from rerunner.agents.interface import AgentRunner, Endpoint, Launch, LaunchSpec, RunPaths
from rerunner.agents.observation import Observation
from rerunner.common.processes import shell
from rerunner.gateway.limits import Limits, backstop
from rerunner.gateway.scripted import Scripted
from rerunner.gateway.usage import Usage
from rerunner.repo.tree import Tree
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import PendingRun
from rerunner.runs.scheduling.corrections import judged_by_gateway, judged_without_gateway, metered
from rerunner.runs.scheduling.loading import Loading
from rerunner.runs.scheduling.pool import WorkerJob
from rerunner.runs.worker.steps import run_steps
from rerunner.runs.worker.template import WorkspaceTemplate

if TYPE_CHECKING:
    from rerunner.gateway.script import Script
    from rerunner.gateway.server import Gateway, Session


class Attempt:
    def __init__(
        self,
        order: PendingRun,
        inputs: ReviewInputs,
        gateway: Gateway,
        script: Script | None,
        run_paths: RunPaths,
        listener: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        self.order = order
        self.started = time.monotonic()
        self.observation: Observation | None = None
        self._inputs, self._gateway, self._run_paths = inputs, gateway, run_paths
        # Set for a probe.
        self._listener = listener
        self._loading = Loading(order.arm, inputs)
        self._spec: LaunchSpec | None = None
        self._session = self._connect(script)

    def job(self, template: WorkspaceTemplate, out: Path) -> WorkerJob:
        arm, runner = self.order.arm, self.order.arm.agent.runner
        return partial(
            run_steps,
            task=arm.task,
            template=template,
            check_files=arm.check_files,
            launch=self._launch(runner),
            observe=runner.observe if runner else custom.observe,
            folder=out / self.order.folder,
        )

    def usage(self) -> Usage | None:
        return self._session.usage() if self._session else None

    @property
    def cost_usd(self) -> float | None:
        """If the agent was never heard from, as when its worker died, what the gateway metered."""
        if self.observation:
            return self.observation.cost_usd
        return usage.cost_usd if (usage := self.usage()) and usage.requests else None

    def disconnect(self) -> None:
        if self._session:
            self._gateway.close(self._session)

    def observed(self, seen: Observation) -> Observation:
        """Joins the agent's own record with the gateway's."""
        self.disconnect()
        # A probe reports what the model got, and the agent's own record also has files that were empty.
        seen = self._loading.joined(replace(seen, loaded=()) if self._listener else seen, self._spec)
        runner, task = self.order.arm.agent.runner, self.order.arm.task
        if usage := self.usage():
            seen = metered(seen, usage, bool(runner and runner.has_limits), self._inputs.suite.prices)
            seen = judged_by_gateway(seen, usage, task.timeout_s)
        elif runner:
            seen = judged_without_gateway(seen)
        self.observation = seen
        return seen

    @property
    def _tree(self) -> Tree:
        return self.order.arm.tree or self._inputs.tree(self.order.arm.side)

    def _connect(self, script: Script | None) -> Session | None:
        order, agent = self.order, self.order.arm.agent
        if not (runner := agent.runner):
            return None

        def watch(protocol: str, body: dict[str, Any]) -> None:
            if self._listener:
                self._listener(body)
            if self._spec:
                self._loading.watch(body, protocol, self._spec)

        task, prices = order.arm.task, self._inputs.suite.prices
        limits = Limits(task.max_turns, task.max_budget_usd)
        if runner.has_limits:
            limits = backstop(task.max_budget_usd)
        if script and runner.protocol:
            scripted = Scripted(
                protocol=runner.protocol,
                script=script,
                tool_call=partial(runner.tool_call, workspace=self._run_paths.workspace),
                task=order.arm.task.id,
                run=order.number,
                attempt=order.attempt,
            )
            return self._gateway.open(scripted, partial(watch, scripted.protocol), limits, prices)
        forwarding = agent.access.forwarding if agent.access else None
        if not forwarding:
            return None
        return self._gateway.open(forwarding, partial(watch, forwarding.protocol), limits, prices)

    def _launch(self, runner: AgentRunner | None) -> Launch:
        arm, task = self.order.arm, self.order.arm.task
        if not runner:
            return custom.launch(
                shell(arm.agent.command), task.prompt, self._run_paths, task.id, self.order.number
            )
        self._spec = LaunchSpec(
            executable=arm.agent.command,
            tree=self._tree,
            cwd=task.cwd,
            prompt=task.prompt,
            model=arm.model,
            max_turns=task.max_turns,
            max_budget_usd=task.max_budget_usd,
            run_paths=self._run_paths,
            access=arm.agent.access,
            endpoint=Endpoint(self._session.url, self._session.token) if self._session else None,
            shows_tools=self._listener is not None,
            # A probe must be able to touch files, whatever the repository allows.
            approves=self._listener is not None or self._inputs.suite.permissions == "approve",
        )
        return runner.launch(self._spec)
