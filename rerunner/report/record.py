"""The Report: all that a renderer may know. Its JSON form is public, so fields are only ever added."""

from __future__ import annotations

from typing import Literal

from rerunner import __version__
from rerunner.checks.finding import Finding
from rerunner.common.records import record
from rerunner.context.change import Change, NotTested
from rerunner.runs.records import (
    Ablated,
    AgentUsed,
    Behaviour,
    BehaviourMention,
    Forecast,
    GradeResult,
    Planned,
    RunsState,
    Shard,
    StopReason,
    TaskResult,
    TriggerResult,
)
from rerunner.stats.shift import Shift


@record
class TaskInsight:
    id: str
    agent: str
    # None where a side did not observe it.
    tokens: Shift | None = None
    cost_usd: Shift | None = None
    turns: Shift | None = None
    # For INCONCLUSIVE: more runs a side, if the rates hold. None too where over 100 would be needed.
    runs_to_settle: int | None = None
    # For PASS: the largest drop in the pass rate, from 0 to 1, that the runs do not rule out.
    missed_drop: float | None = None


@record
class Pooled:
    """All the tasks in one test, which asks only whether head is lower."""

    tasks: int
    base_passed: int
    base_runs: int
    head_passed: int
    head_runs: int
    p_value: float


@record
class Insights:
    # One for each task with counted runs on both sides.
    tasks: tuple[TaskInsight, ...] = ()
    # None for fewer than two such tasks.
    pooled: Pooled | None = None
    # The most REGRESSED verdicts to expect, on average, had nothing changed.
    chance_flags: float = 0.0
    # Changed files that no run loaded or opened. None unless loading was observed.
    not_loaded: tuple[str, ...] | None = None


SCHEMA_VERSION = 1


@record
class Revision:
    ref: str
    # For the working tree, the commit that it rests on; None in a repository with no commit.
    sha: str | None


@record(kw_only=True)
class Report:
    schema_version: int = SCHEMA_VERSION
    outcome: Literal["passed", "blocked", "skipped"]
    runs_state: RunsState = "not-run"
    base: Revision
    head: Revision
    # The agents whose context was compared.
    covered_agents: tuple[str, ...] = ()
    context: tuple[Change, ...] = ()
    # How many published skills and plugins were checked. `context` lists only those that changed.
    skills_checked: int = 0
    plugins_checked: int = 0
    findings: tuple[Finding, ...] = ()
    tasks: tuple[TaskResult, ...] = ()
    # The suite-wide `expect` and `avoid` entries, for each agent.
    expectations: tuple[GradeResult, ...] = ()
    # When each skill fired, for each agent. These runs are not in `tasks`.
    triggers: tuple[TriggerResult, ...] = ()
    behaviour: tuple[Behaviour, ...] = ()
    # Only in a shard: what `merge`, which has no repository, needs for the rows' `named_at`.
    behaviour_mentions: tuple[BehaviourMention, ...] = ()
    # Changed sections of instruction files that no task or expectation covers, as `FILE §Section`.
    untested_sections: tuple[str, ...] = ()
    # 0 when nothing ran; None when runs were made and none had a known cost.
    cost_usd: float | None = 0.0
    # Sentences of plain text, in which `backticks` may mark a name.
    # Why the review was skipped, or why the runs are partial or were not run.
    reason: str | None = None
    # Set when the review ended early. `reason` has it in words.
    stop_reason: StopReason | None = None
    # A task applies to the change. Never so in a merge queue, or on a draft that gets checks only.
    runs_due: bool = False
    # Set by `ci` under `require_runs`: runs that were due and not made fail the job.
    runs_required: bool = False
    # The runs could not start because `setup` or `smoke` did not find a command.
    command_missing: bool = False
    # Changed files that the runs cannot test.
    not_tested: tuple[NotTested, ...] = ()
    # Changed files that matter only if the agent fetches them: a skill's own, and those it is told to read.
    on_demand: tuple[str, ...] = ()
    # The agent should have been tested and could not be; `reason` says why, and leads the report.
    untested: bool = False
    # How the change weakens its own review: new waivers, and whatever it loosens in the suite.
    loosened: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    agents: tuple[AgentUsed, ...] = ()
    isolation: str | None = None
    # Only in a dry run.
    plan: tuple[Planned, ...] = ()
    forecast: Forecast | None = None
    shard: Shard | None = None
    scripted: bool = False
    # Head was judged alone; `base` is head too.
    audit: bool = False
    # Only from `compare`: the short names of the two setups, which stand for base and head.
    setups: tuple[str, str] | None = None
    # None when no task has counted runs on both sides.
    insights: Insights | None = None
    # Only from `ablate`: each piece of the handbook, and how many runs stand behind them all.
    ablation: tuple[Ablated, ...] = ()
    ablation_runs: int = 0
    rerunner_version: str = __version__
