"""A suite once it is read: valid, and with the suite's defaults filled into each task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from rerunner.agents import DEFAULT_AGENT, loader
from rerunner.gateway.prices import Price
from rerunner.repo.tree import Tree

SUITE_FILE = "rerunner.toml"
# Who answers the agent's prompts in a run: a developer who approves them all, or nobody.
Permissions = Literal["approve", "project"]


@dataclass(frozen=True)
class Task:
    id: str
    prompt: str
    check: str
    # Where the task starts in the suite file.
    line: int
    runs: int
    timeout_s: float
    max_turns: int
    max_budget_usd: float
    expect_loaded: tuple[str, ...] = ()
    must_not_load: tuple[str, ...] = ()
    setup: str | None = None
    smoke: str | None = None
    before_run: str | None = None
    after_run: str | None = None
    # Relative to the repository's root, which is "".
    cwd: str = ""
    paths: tuple[str, ...] = ()
    check_files: tuple[str, ...] = ()
    check_files_from: str | None = None
    start_from: str | None = None
    # At least `runs`. None: stop at `runs`.
    max_runs: int | None = None


@dataclass(frozen=True)
class CustomAgent:
    command: str
    loads_like: str


@dataclass(frozen=True)
class Waiver:
    check: str
    # A file, a folder or a glob, from the repository's root.
    path: str
    reason: str
    target: str | None = None


@dataclass(frozen=True)
class Suite:
    # As shown in messages: relative to the repository's root when the file is inside it.
    path: str
    tasks: tuple[Task, ...] = ()
    # As declared; empty when the suite names none.
    agents: tuple[str, ...] = ()
    model: str | dict[str, str] | None = None
    custom_agents: dict[str, CustomAgent] = field(default_factory=dict)
    max_total_usd: float | None = None
    prices: dict[str, Price] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    setup_env: tuple[str, ...] = ()
    compare: Literal["all", "context"] = "all"
    paths: tuple[str, ...] = ()
    ignore_paths: tuple[str, ...] = ()
    block: Literal["new", "all"] = "new"
    # By check id; a check that is not named blocks.
    checks: dict[str, Literal["block", "warn", "off"]] = field(default_factory=dict)
    waivers: tuple[Waiver, ...] = ()
    judge: bool = False
    judge_model: str | None = None
    root_cause: bool = False
    require_runs: bool = False
    permissions: Permissions = "approve"

    def running(self, asked_for: Sequence[str]) -> tuple[str, ...]:
        """The agents that do the tasks: those asked for, or else the suite's, or else the default."""
        return tuple(dict.fromkeys(asked_for or self.agents or [DEFAULT_AGENT]))

    def loads_like(self, agent: str) -> str:
        return self.custom_agents[agent].loads_like if agent in self.custom_agents else agent

    def model_for(self, agent: str) -> str | None:
        return self.model.get(agent) if isinstance(self.model, dict) else self.model

    def built_in_agents(self, declared: Sequence[str], tree: Tree) -> dict[str, str | None]:
        """Those that will run, each with the model that decides its key: our pin, or else its own."""
        names = (name for name in self.running(declared) if name not in self.custom_agents)
        return {name: self.model_for(name) or loader(name).load(tree).model for name in names}
