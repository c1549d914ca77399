"""The records of runs and their results. `None` means not observed."""

from __future__ import annotations

from typing import Literal

from rerunner.agents.observation import Denial, DeniedBy, FailedHook, LoadedFile, Tokens, ToolCall
from rerunner.checks.finding import Finding
from rerunner.common.records import record
from rerunner.context.change import Change, NotTested
from rerunner.grading.behaviour import BehaviourKind
from rerunner.grading.interface import Grade
from rerunner.proof.triage import Triage
from rerunner.stats.ablation import Contrast, Status, WhyNotReached
from rerunner.stats.verdict import Verdict

SideName = Literal["base", "head"]
# An "ungraded" run has no known grade of its own, as when its task is only watched.
Outcome = Literal["passed", "failed", "errored", "ungraded"]
# What a change did to a line or a file.
LineEdit = Literal["added", "removed", "changed"]
# What that says of a behaviour. A line of configuration only "names" one, and a skill's file "defines" it.
Stance = Literal["asks", "forbids", "names", "defines"]
RunsState = Literal["complete", "partial", "not-run"]
# Why a review ended early: a signal, `max_total_usd`, a provider that is down, a provider that refuses
# the key or the request, or something else that the user must mend, such as a failed `setup`.
StopReason = Literal["interrupted", "budget", "outage", "refused", "cannot-run"]
INTERRUPTED = "The review was interrupted."
NO_TASKS = "There are no tasks to run. `rerunner init` starts a suite, and `rerunner mine` proposes tasks."
SIDES: tuple[SideName, SideName] = ("base", "head")


@record
class Run:
    side: SideName
    outcome: Outcome
    counted: bool
    # Made by an earlier review. Its `cost_usd` is what this one saved.
    cached: bool = False
    # The limit that ended the agent: "turns", "budget" or "timeout".
    stopped_by: str | None = None
    loaded: tuple[LoadedFile, ...] | None = None
    tools: dict[str, int] | None = None
    turns: int | None = None
    tokens: Tokens | None = None
    # Includes attempts that were retried.
    cost_usd: float | None = None
    # 1, 2, … on its side.
    number: int = 1
    attempts: int = 1
    # Files that the agent read or wrote in a way that can load a scoped rule or a nested file.
    touched: tuple[str, ...] | None = None
    # Files whose text it fetched by itself.
    opened: tuple[str, ...] | None = None
    # The models that really answered.
    models: tuple[str, ...] | None = None
    # MCP servers by name, and whether each connected.
    mcp_servers: dict[str, bool] | None = None
    denied_tools: tuple[str, ...] | None = None
    duration_s: float | None = None
    check_exit_code: int | None = None
    error: str | None = None
    # The infrastructure pattern that a failed check's last lines hold, if any.
    signature: str | None = None
    # Folder with the transcript, the agent's diff and the check's output, relative to the report.
    files: str | None = None
    # Its first tool calls in order, masked and cut short.
    calls: tuple[ToolCall, ...] | None = None
    # Only for the two runs of a task that are shown side by side: the diff's start and the check's end.
    diff_excerpt: str | None = None
    check_excerpt: str | None = None
    # Files of which less than half reached the model, or whose text may have come from another file.
    glimpsed: tuple[str, ...] | None = None
    # The provider refused its first request and answered base's. Such a run counts, and is never cached.
    refused: bool = False
    # The calls behind `denied_tools`, masked and cut short.
    denials: tuple[Denial, ...] | None = None
    failed_hooks: tuple[FailedHook, ...] | None = None
    # Its task's own grades, which decide `outcome`, and those of the suite-wide entries, which do not.
    grades: tuple[Grade, ...] = ()
    suite_grades: tuple[Grade, ...] = ()
    # What it did, by kind, for the behaviour diff. A kind that its agent cannot show is left out.
    behaviour: dict[BehaviourKind, tuple[str, ...]] | None = None
    # For a cached run: how many seconds ago it was made.
    age_s: float | None = None
    # A cached base run that was made beside another head. No flag rests on it.
    other_head: bool = False
    # Only in a trigger's run: the skills, commands and subagents that it used.
    skills_used: tuple[str, ...] | None = None
    # Only in a trigger's run: whether a request listed its skill for the model.
    skill_offered: bool | None = None
    # The installed skills that no request offered to the model. None if that could not be seen.
    not_offered: tuple[str, ...] | None = None

    @property
    def failed_check(self) -> bool:
        """Whether it errored or its check failed. Unlike a broken rule, that may be the machine's fault."""
        if self.outcome != "failed":
            return self.outcome == "errored"
        # A run that was stored before there were grades had only its check.
        return not self.grades or any(grade.name == "check" and not grade.passed for grade in self.grades)


@record
class Counts:
    passed: int
    failed: int
    errored: int
    counted: int


@record
class PieceResult:
    """One row of a root-cause table: head with this piece, or these pieces, restored to base."""

    piece: str
    passed: int
    runs: int
    likely_cause: bool
    # Why it was not tried, as a clause: "it loaded in no run".
    skipped: str | None = None


@record
class GradeCounts:
    passed: int
    # Runs in which the grade is known.
    counted: int


@record
class GradeResult:
    """One grade over many runs: a task's own, or a suite-wide entry over all the tasks that it applies to."""

    name: str
    agent: str
    verdict: Verdict
    # Adjusted for the review's other grades. None when it is known in no run of a side.
    p_value: float | None
    base: GradeCounts
    head: GradeCounts
    # Runs in which it could not be known, and why in one of them.
    unknown: int = 0
    why_unknown: str | None = None
    root_cause: tuple[PieceResult, ...] = ()
    root_cause_summary: str | None = None


@record
class Seen:
    seen: int
    runs: int


@record
class Behaviour:
    """One row of the behaviour diff: something that the agent did more often on one side."""

    agent: str
    kind: BehaviourKind
    name: str
    beyond_chance: bool
    # Adjusted for everything else that the agent did.
    p_value: float
    base: Seen
    head: Seen
    # The changed line or file that names it, such as "AGENTS.md:14".
    # A removed line has base's path and number.
    named_at: str | None = None
    # The line's own word, if it names only a part: `pnpm` for `pnpm add`.
    named_as: str | None = None
    edit: LineEdit | None = None
    stance: Stance | None = None
    # It rose, as the change asks. That is no cause for a warning.
    asked_for: bool = False
    # Rows that the very same runs showed have the same number.
    group: int | None = None
    # For a denial: what did it, and the rule or hook as the agent names it.
    denied_by: DeniedBy | None = None
    denied_source: str | None = None


@record
class BehaviourMention:
    """A changed line or file that names something which a run did."""

    agent: str
    kind: BehaviourKind
    name: str
    at: str
    edit: LineEdit
    stance: Stance
    # As in `Behaviour`.
    named_as: str | None = None


@record
class TaskResult:
    id: str
    agent: str
    verdict: Verdict
    # One-sided, in the direction of the difference. None when a side has no counted run.
    p_value: float | None
    base: Counts
    head: Counts
    runs: tuple[Run, ...]
    # Why this task tested nothing, as a clause: "it failed on both sides".
    tested_nothing: str | None = None
    # Why it has no runs, as a clause: "its check's command is missing: pytest".
    not_run: str | None = None
    # For a task that failed on both sides: whether to run it again or to fix it.
    triage: Triage | None = None
    root_cause: tuple[PieceResult, ...] = ()
    # What the search concluded, in a sentence or two. None if there was no search.
    root_cause_summary: str | None = None
    # The bounds of an adaptive task, in runs a side. None for a fixed number of runs.
    adaptive: tuple[int, int] | None = None
    # No grader of its own, and so no pass rate. Its runs feed suite-wide entries and the behaviour diff.
    watched: bool = False
    grades: tuple[GradeResult, ...] = ()
    # The names of the published skills that it tests.
    skills: tuple[str, ...] = ()
    # The eval file that it is a case of.
    source: str | None = None
    # Base has none of those skills, so head is compared with no skill.
    base_lacks_skill: bool = False

    def first_runs(self, side: SideName) -> list[Run]:
        """A side's first `runs` counted runs, which were made whatever their outcomes."""
        counted = [run for run in self.runs if run.side == side and run.counted]
        return counted[: self.adaptive[0]] if self.adaptive else counted


@record
class PromptResult:
    """One prompt of a trigger. A run passed when the skill did the right thing, be that to fire or not."""

    # The id of the task that it ran as.
    id: str
    # Masked, and cut when long.
    prompt: str
    # Whether the skill should fire on it.
    should: bool
    base: GradeCounts
    head: GradeCounts
    # The skills that head's runs used when they did not use this one, commonest first.
    fired_instead: tuple[str, ...] = ()
    runs: tuple[Run, ...] = ()

    @property
    def moved(self) -> bool:
        """Whether the two sides' rates differ."""
        return self.base.passed * self.head.counted != self.head.passed * self.base.counted


@record
class TriggerResult:
    """When one skill fired, with one agent."""

    skill: str
    agent: str
    # None for an empty list.
    should: GradeResult | None
    should_not: GradeResult | None
    prompts: tuple[PromptResult, ...] = ()
    # The skill's file on head. None if head has no such skill.
    path: str | None = None
    # Only head was run, so the lists have its counts and no verdict.
    base_lacks_skill: bool = False
    # The sides on which no run offered the skill to the model.
    not_offered: tuple[SideName, ...] = ()
    # Why it has no runs, as a clause.
    not_run: str | None = None

    @property
    def lists(self) -> tuple[GradeResult, ...]:
        """The results of the lists that have prompts. Each is named "should" or "should_not"."""
        return tuple(each for each in (self.should, self.should_not) if each)

    @property
    def runs(self) -> tuple[Run, ...]:
        return tuple(run for prompt in self.prompts for run in prompt.runs)


@record
class AgentUsed:
    name: str
    version: str | None
    # The pin asked for on each side.
    base_model: str | None
    head_model: str | None
    # A direct agent holds the credentials itself; a custom agent has no connection.
    connection: Literal["gateway", "scripted", "direct"] | None
    # The suite's `permissions`. None for a custom agent, whose command decides.
    permissions: Literal["approve", "project"] | None = None
    # `version` is head's. They differ only in `compare --agent-version`.
    base_version: str | None = None


@record
class Planned:
    """What a dry run expects of one task with one agent. Runs are those still to be made, on both sides."""

    task: str
    agent: str
    least_runs: int
    most_runs: int
    cached_runs: int
    least_usd: float
    most_usd: float
    # What each side would ask for. None for a custom agent, and where only the agent knows.
    base_model: str | None = None
    head_model: str | None = None
    # False: nothing names head's model, so it is the agent's usual one.
    model_pinned: bool = False
    # For `least_runs`, without the judge. None: the price is not known.
    likely_usd: float | None = None
    # Its basis: this many cached runs, or a first request of this size and this many turns.
    priced_from_runs: int = 0
    start_tokens: int | None = None
    turns: int | None = None
    # The model whose price is missing.
    unpriced_model: str | None = None
    # For one prompt of a trigger: its skill.
    trigger: str | None = None


@record
class JudgeForecast:
    """What a dry run expects the rubrics to add."""

    model: str
    judgments: int
    # Assumed, for each judgment.
    tokens: int
    # None: the price is not known.
    likely_usd: float | None


@record
class Forecast:
    """What a dry run says of the review as a whole."""

    # The changed files that call for the runs.
    due_to: tuple[str, ...]
    # How many workspaces `setup` prepares.
    set_ups: int
    # `max_total_usd`, or this shard's part of it.
    cap_usd: float | None = None
    judge: JudgeForecast | None = None
    # What a real review would fail on: a missing agent, key or program, or a refused model.
    obstacles: tuple[str, ...] = ()


@record
class Shard:
    index: int
    of: int
    # A digest of all that the shards must have in common. Empty if CI stopped it before the runs.
    plan: str
    # Its tasks' positions in the whole review.
    places: tuple[int, ...]
    # `run` ended with exit code 2, as `merge` then does.
    refused: bool = False


@record
class Ablated:
    """What removing one piece of the handbook did."""

    # A file, a skill or `FILE §Section`.
    piece: str
    tokens: int
    status: Status
    # The tasks and expectations that fell without it.
    needed_by: tuple[str, ...] = ()
    # For needed-together: any one of these pieces stands in for it.
    together_with: tuple[str, ...] = ()
    # For no-effect-seen: the largest drop in a pass rate, from 0 to 1, that the runs do not rule out.
    missed_drop: float | None = None
    # The confirmations on fresh runs, or the runs behind `missed_drop`.
    evidence: tuple[Contrast, ...] = ()
    why_not_reached: WhyNotReached | None = None
    # A sentence that says more than `why_not_reached`.
    reason: str | None = None


@record(kw_only=True)
class RunsResult:
    """The runs' part of the report. Most fields are copied into `Report`."""

    state: RunsState = "not-run"
    reason: str | None = None
    stop_reason: StopReason | None = None
    # A task applies to the change.
    due: bool = False
    untested: bool = False
    # The runs could not start or go on, for a cause that the user must mend.
    refused: bool = False
    command_missing: bool = False
    # The context diff with what the MCP servers said, once they have run.
    changes: tuple[Change, ...] | None = None
    tasks: tuple[TaskResult, ...] = ()
    expectations: tuple[GradeResult, ...] = ()
    triggers: tuple[TriggerResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    not_tested: tuple[NotTested, ...] = ()
    notes: tuple[str, ...] = ()
    agents: tuple[AgentUsed, ...] = ()
    isolation: str | None = None
    plan: tuple[Planned, ...] = ()
    forecast: Forecast | None = None
    shard: Shard | None = None
    cost_usd: float | None = 0.0
    ablation: tuple[Ablated, ...] = ()
    ablation_runs: int = 0


@record
class Progress:
    """How far the runs have got, for the progress display."""

    activity: str
    done: int
    total: int
    cost_usd: float | None
    seconds_left: float | None
    # Set when the snapshot is sent because this run of this task has just ended.
    finished: tuple[str, Run] | None = None
    # What the user should know while there is still time to stop.
    notice: str = ""
