"""`Suite` and `Task`: a valid rerunner.toml, and the one declaration of each of its fields.

To add a field, add an attribute with its `TaskField`. The reader, the JSON Schema, the cache key, the
list of loosenings and the limits on a fork all follow from it. Loosenings are listed in this order.
"""

# No `from __future__ import annotations`: the declarations are read from the annotations.
from collections.abc import Sequence
from dataclasses import KW_ONLY, field
from typing import Annotated, Any, Literal

from rerunner.agents import AGENTS, DEFAULT_AGENT, loader
from rerunner.common.records import record
from rerunner.gateway.prices import Price
from rerunner.repo.tree import Tree
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite import fork_limits, loosening
from rerunner.suite.assertions import Assertion
from rerunner.suite.covers import SECTIONS
from rerunner.suite.expectations import KEYS, Entry, Expectations, distinct_list, entries_of, expectations
from rerunner.suite.fields import NOT_IN_FILE, Cache, Fork, TaskField, declared, file_fields
from rerunner.suite.kinds import (
    FLAG,
    Field,
    amount,
    choice,
    list_of,
    map_of,
    table,
    text,
    text_or_table,
    whole,
)
from rerunner.suite.triggers import SkillTrigger, TriggerPrompt
from rerunner.suite.values import (
    CHECK_ID,
    COMMAND,
    CUSTOM_NAME,
    DIRECTORY,
    FILES,
    FOLDERS,
    GLOB,
    GLOBS,
    NAME,
    PATH,
    PRICE,
    STEP,
    VARIABLES,
    WORD,
)

SCHEMA_VERSION = 1
SUITE_FILE = "rerunner.toml"
PROPOSALS_FILE = "rerunner.proposed.toml"
# A task's fields that hold a shell command, in the order in which they run.
STEPS = ("setup", "smoke", "before_run", "check", "after_run")
# Who answers the agent's prompts in a run: a developer who approves them all, or nobody.
Permissions = Literal["approve", "project"]


def _goes_on_top() -> dict[str, str]:
    """In TOML, a key below a [header] belongs to that table. It is the commonest slip in a suite."""
    headers = {each.header for each in declared(Suite).values()}
    names = (name for name in _TOP_LEVEL if name not in headers)
    return dict.fromkeys(names, "applies to the whole suite. Move it above the first [table].")


def _goes_in_expectations() -> dict[str, str]:
    return {key: f"needs a table. Write `expect.{key}` or `avoid.{key}`." for key in KEYS}


def _misplaced_in_task() -> dict[str, str]:
    return _goes_on_top() | _goes_in_expectations()


def _misplaced_in_expectations() -> dict[str, str]:
    advice = "belongs to a task. Move it to just below a [[task]] line."
    return dict.fromkeys(file_fields(Task), advice) | _goes_on_top()


def _goes_in_task() -> dict[str, str]:
    advice = "belongs to a task. Move it below a [[task]] line."
    return dict.fromkeys(file_fields(Task), advice) | _goes_in_expectations()


_EXPECTATIONS = expectations(_misplaced_in_expectations)


@record
class Task:
    """One [[task]], with the suite's defaults filled in."""

    # A task under a new id counts as removed.
    id: Annotated[
        str,
        TaskField(
            NAME,
            "It names the task in reports and for --task.",
            cache=Cache.IN_KEY,
            loosening=loosening.never,
            fork=Fork.HEAD,
        ),
    ]
    prompt: Annotated[
        str,
        TaskField(
            text(500_000),
            "It is what the agent is asked to do.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ]
    check: Annotated[
        str | None,
        TaskField(
            COMMAND,
            "A shell command that grades the work: exit 0 passes.",
            cache=Cache.IN_KEY,
            loosening=loosening.check_changed,
            fork=Fork.HEAD,
        ),
    ] = field(default=None, kw_only=True)
    # Where the task starts in the suite file.
    line: Annotated[int, NOT_IN_FILE]
    runs: Annotated[
        int,
        TaskField(
            whole(1000),
            "Runs per task and side.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.lowered,
            fork=Fork.BASE,
            inherited=True,
            default=3,
        ),
    ]
    _: KW_ONLY
    # At least `runs`. None: stop at `runs`.
    max_runs: Annotated[
        int | None,
        TaskField(
            whole(1000),
            "Keep going while the verdict is unsettled, up to this many runs a side. "
            f"At most {MOST_ADAPTIVE_RUNS}, unless it equals `runs`.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.max_runs_lowered,
            fork=Fork.BASE,
            inherited=True,
        ),
    ] = None
    timeout_s: Annotated[
        float,
        TaskField(
            amount(86_400),
            "Seconds that the agent may take in one run.",
            cache=Cache.IN_KEY,
            loosening=loosening.limit_moved,
            fork=Fork.BASE,
            inherited=True,
            default=900.0,
        ),
    ]
    max_turns: Annotated[
        int,
        TaskField(
            whole(10_000),
            "Model turns that the agent may take in one run.",
            cache=Cache.IN_KEY,
            loosening=loosening.limit_moved,
            fork=Fork.BASE,
            inherited=True,
            default=30,
        ),
    ]
    max_budget_usd: Annotated[
        float,
        TaskField(
            amount(10_000),
            "US dollars that one run may spend.",
            cache=Cache.IN_KEY,
            loosening=loosening.limit_moved,
            fork=Fork.BASE,
            inherited=True,
            default=1.0,
        ),
    ]
    setup: Annotated[
        str | None,
        TaskField(
            STEP,
            "Shell command that prepares a workspace.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed,
            fork=Fork.HEAD,
            inherited=True,
        ),
    ] = None
    smoke: Annotated[
        str | None,
        TaskField(
            STEP,
            "Shell command that must pass after `setup`, or nothing is spent.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed_once_set,
            fork=Fork.HEAD,
            inherited=True,
        ),
    ] = None
    before_run: Annotated[
        str | None,
        TaskField(
            STEP,
            "Shell command before each run.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed,
            fork=Fork.HEAD,
            inherited=True,
        ),
    ] = None
    after_run: Annotated[
        str | None,
        TaskField(
            STEP,
            "Shell command after each run.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed,
            fork=Fork.HEAD,
            inherited=True,
        ),
    ] = None
    expect_loaded: Annotated[
        tuple[str, ...],
        TaskField(
            GLOBS,
            "Files that must reach the model.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.dropped,
            fork=Fork.HEAD,
        ),
    ] = ()
    must_not_load: Annotated[
        tuple[str, ...],
        TaskField(
            GLOBS,
            "Files that must not be loaded.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.dropped,
            fork=Fork.HEAD,
        ),
    ] = ()
    # Relative to the repository's root, which is "".
    cwd: Annotated[
        str,
        TaskField(
            DIRECTORY,
            "Where the agent starts.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ] = ""
    paths: Annotated[
        tuple[str, ...],
        TaskField(
            GLOBS,
            "Run only when context under these paths, or context the task loads, changed.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.task_narrowed,
            fork=Fork.HEAD,
        ),
    ] = ()
    check_files: Annotated[
        tuple[str, ...],
        TaskField(
            FILES,
            "Paths put in place just before the check.",
            cache=Cache.IN_KEY,
            loosening=loosening.dropped,
            fork=Fork.HEAD,
        ),
    ] = ()
    check_files_from: Annotated[
        str | None,
        TaskField(
            WORD,
            "The commit that `check_files` come from, instead of head.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ] = None
    start_from: Annotated[
        str | None,
        TaskField(
            WORD,
            "The commit whose code the task starts from.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ] = None
    # Relative to the repository's root, which is "".
    install: Annotated[
        tuple[str, ...],
        TaskField(
            FOLDERS,
            "Folders of the plugins and skills to install, as their users would.",
            cache=Cache.IN_KEY,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ] = ()
    # None is an empty project, and "" the whole repository.
    workspace: Annotated[
        str | None,
        TaskField(
            DIRECTORY,
            "With `install`: the folder that is the agent's project, from head on both sides.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ] = None
    # Of an eval case: each file or folder of head that it is given, and its path in the workspace.
    files: Annotated[tuple[tuple[str, str], ...], NOT_IN_FILE] = ()
    # Of an eval case: head's script that prepares the workspace, before `setup`.
    scaffold: Annotated[str | None, NOT_IN_FILE] = None
    # The task's own. The suite-wide ones are `Suite.expect` and `Suite.avoid`.
    expect: Annotated[
        Expectations,
        TaskField(
            _EXPECTATIONS,
            "What the agent must do in a run of this task.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.entries_dropped,
            fork=fork_limits.same_tasks("expect"),
        ),
    ] = field(default_factory=Expectations)
    avoid: Annotated[
        Expectations,
        TaskField(
            _EXPECTATIONS,
            "What the agent must not do in a run of this task.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.entries_dropped,
            fork=fork_limits.same_tasks("avoid"),
        ),
    ] = field(default_factory=Expectations)
    rubric: Annotated[
        tuple[str, ...],
        TaskField(
            distinct_list(text(2000)),
            "Statements about a run that `judge_model` must find true.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.dropped,
            fork=fork_limits.known_rubric,
        ),
    ] = ()
    covers: Annotated[
        tuple[str, ...],
        TaskField(
            SECTIONS,
            "Sections of instruction files that this task tests, such as `AGENTS.md §Auth`.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.dropped,
            fork=fork_limits.same_tasks("covers"),
        ),
    ] = ()
    # Of an eval case: its graders that need no judge.
    assertions: Annotated[tuple[Assertion, ...], NOT_IN_FILE] = ()
    # The names of the assertions, and the statements of the rubric, that only a run with the plugin can pass.
    with_only: Annotated[tuple[str, ...], NOT_IN_FILE] = ()
    # Where each entry of `covers` stands in the suite file.
    covers_lines: Annotated[tuple[int, ...], NOT_IN_FILE] = ()
    # Set when it is one prompt of a trigger. Such a task is made for the runs, and is in no `Suite.tasks`.
    trigger: Annotated[TriggerPrompt | None, NOT_IN_FILE] = None
    # The eval file that defines it. None for a [[task]].
    source: Annotated[str | None, NOT_IN_FILE] = None
    inherit: Annotated[
        bool,
        TaskField(
            FLAG,
            "Whether the suite-wide `expect` and `avoid` apply to this task.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.inherit_turned_off,
            fork=fork_limits.same_tasks("inherit"),
        ),
    ] = True

    @property
    def entries(self) -> tuple[Entry, ...]:
        """The entries of its own `expect` and `avoid`."""
        return tuple(entries_of(self.expect, self.avoid))

    @property
    def is_watched(self) -> bool:
        """Whether it has no grader of its own, and so no pass rate."""
        return not (self.trigger or self.check or self.expect or self.avoid or self.rubric or self.assertions)


@record
class CustomAgent:
    command: str
    loads_like: str


_CUSTOM_AGENT = {
    "command": Field(COMMAND, "It is a shell command that gets the prompt on stdin.", required=True),
    "loads_like": Field(choice(*AGENTS, noun="agent"), "The agent whose loading rules it follows."),
}


@record
class Waiver:
    check: str
    # A file, a folder or a glob, from the repository's root.
    path: str
    reason: str
    target: str | None = None


_WAIVER = {
    "check": Field(CHECK_ID, "It is the id of the check to waive.", required=True),
    "path": Field(GLOB, "It is the finding's file, its folder or a glob.", required=True),
    "target": Field(PATH, "Waive only the finding that points at this path."),
    "reason": Field(text(500), "It tells the reviewer why the finding may stay.", required=True),
}


@record
class LeftOut:
    """Something in an eval file that no task or trigger carries."""

    file: str
    # None when it is about the file as a whole.
    case: str | None
    # A clause with no full stop, such as "it has no prompt".
    why: str
    # Whether the case still runs, without this part.
    kept: bool = False

    def __str__(self) -> str:
        where = f"`{self.file}`" + (f", case `{self.case}`" if self.case else "")
        return f"{where}{'' if self.kept else ' is left out'}: {self.why}."


@record
class Suite:
    """The suite-wide fields, and the tasks."""

    # As shown in messages: relative to the repository's root when the file is inside it.
    path: Annotated[str, NOT_IN_FILE]
    # Where each shell command stands, by its field and the task or custom agent that runs it.
    command_lines: Annotated[dict[tuple[str, str], int], NOT_IN_FILE] = field(
        default_factory=dict, compare=False, repr=False, kw_only=True
    )
    # What a task has unless it says otherwise, and where `evals` stands: the eval files are read later.
    task_defaults: Annotated[dict[str, Any], NOT_IN_FILE] = field(
        default_factory=dict, compare=False, repr=False, kw_only=True
    )
    evals_line: Annotated[int, NOT_IN_FILE] = field(default=1, compare=False, repr=False, kw_only=True)
    left_out: Annotated[tuple[LeftOut, ...], NOT_IN_FILE] = field(default=(), kw_only=True)
    waivers: Annotated[
        tuple[Waiver, ...],
        TaskField(
            list_of(table(_WAIVER, _goes_on_top), "written [[waiver]], with two brackets"),
            "Findings that are listed but do not block.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.waivers_added,
            fork=Fork.HEAD,
            header="waiver",
        ),
    ] = ()
    # By check id; a check that is not named blocks.
    checks: Annotated[
        dict[str, Literal["block", "warn", "off"]],
        TaskField(
            map_of(CHECK_ID, choice("block", "warn", "off")),
            "Each check's level.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.levels_lowered,
            fork=Fork.HEAD,
        ),
    ] = field(default_factory=dict)
    block: Annotated[
        Literal["new", "all"],
        TaskField(
            choice("new", "all"),
            '"all" also blocks on faults that base already has.',
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.relaxed_to("new"),
            fork=Fork.HEAD,
        ),
    ] = "new"
    ignore_paths: Annotated[
        tuple[str, ...],
        TaskField(
            GLOBS,
            "Paths whose change starts no review.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.more_ignored,
            fork=Fork.HEAD,
        ),
    ] = ()
    paths: Annotated[
        tuple[str, ...],
        TaskField(
            GLOBS,
            "More paths whose change starts a review.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.fewer_paths,
            fork=Fork.HEAD,
        ),
    ] = ()
    # As declared; empty when the suite names none.
    agents: Annotated[
        tuple[str, ...],
        TaskField(
            list_of(NAME),
            "The agents to review, built in or custom.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.agents_dropped,
            fork=fork_limits.shared_agents,
        ),
    ] = ()
    model: Annotated[
        str | dict[str, str] | None,
        TaskField(
            text_or_table(WORD, map_of(NAME, WORD)),
            "A model, or a table by agent.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.changed_for_runs,
            fork=Fork.HEAD,
        ),
    ] = None
    max_total_usd: Annotated[
        float | None,
        TaskField(
            amount(1_000_000),
            "US dollars that the whole review may spend.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.total_lowered,
            fork=fork_limits.total_budget,
        ),
    ] = None
    pass_env: Annotated[
        tuple[str, ...],
        TaskField(
            VARIABLES,
            "Variables that every step gets.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.variables_added,
            fork=Fork.BASE_OR_DEFAULT,
        ),
    ] = ()
    setup_env: Annotated[
        tuple[str, ...],
        TaskField(
            VARIABLES,
            "Variables that only `setup` gets.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.variables_added,
            fork=Fork.BASE_OR_DEFAULT,
        ),
    ] = ()
    compare: Annotated[
        Literal["all", "context"],
        TaskField(
            choice("all", "context"),
            '"context" runs head\'s code on both sides.',
            cache=Cache.BY_EFFECT,
            loosening=loosening.narrowed_to("context"),
            fork=Fork.HEAD,
        ),
    ] = "all"
    judge: Annotated[
        bool,
        TaskField(
            FLAG,
            "Ask a model for findings that need judgment.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.turned_off,
            fork=Fork.BASE_OR_DEFAULT,
        ),
    ] = False
    judge_model: Annotated[
        str | None,
        TaskField(
            WORD,
            "The model that judges rubrics and makes the judged checks.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.judge_changed,
            fork=Fork.BASE,
        ),
    ] = None
    # It explains a verdict and changes none.
    root_cause: Annotated[
        bool,
        TaskField(
            FLAG,
            "Look for the cause of each regression.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.never,
            fork=Fork.BASE,
        ),
    ] = False
    require_runs: Annotated[
        bool,
        TaskField(
            FLAG,
            "Fail a CI job whose runs were due and were not made.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.turned_off,
            fork=Fork.BASE,
        ),
    ] = False
    permissions: Annotated[
        Permissions,
        TaskField(
            choice("approve", "project"),
            '"project" lets the agent do only what the repository\'s settings allow.',
            cache=Cache.BY_EFFECT,
            loosening=loosening.relaxed_to("approve"),
            fork=Fork.BASE,
        ),
    ] = "approve"
    custom_agents: Annotated[
        dict[str, CustomAgent],
        TaskField(
            map_of(CUSTOM_NAME, table(_CUSTOM_AGENT, _goes_on_top)),
            "Agents of your own, by name.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.agents_changed,
            fork=fork_limits.both_sides_agents,
            header="custom_agent",
        ),
    ] = field(default_factory=dict)
    prices: Annotated[
        dict[str, Price],
        TaskField(
            map_of(WORD, table(PRICE, _goes_on_top)),
            "Prices by model, over the shipped ones.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.changed_for_runs,
            fork=Fork.BASE,
            header="prices",
        ),
    ] = field(default_factory=dict)
    expect: Annotated[
        Expectations,
        TaskField(
            _EXPECTATIONS,
            "What the agent must do in every run of every task.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.entries_dropped,
            fork=Fork.BASE,
            header="expect",
        ),
    ] = field(default_factory=Expectations)
    avoid: Annotated[
        Expectations,
        TaskField(
            _EXPECTATIONS,
            "What the agent must not do in any run of any task.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.entries_dropped,
            fork=Fork.BASE,
            header="avoid",
        ),
    ] = field(default_factory=Expectations)
    # Their cases are among the tasks, whose own rules cover loosening and forks.
    evals: Annotated[
        tuple[str, ...],
        TaskField(
            GLOBS,
            "Eval files and folders whose cases run as tasks, and whose trigger lists run as triggers.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.never,
            fork=Fork.HEAD,
        ),
    ] = field(default=(), kw_only=True)
    tasks: Annotated[
        tuple[Task, ...],
        TaskField(
            list_of(table(file_fields(Task), _misplaced_in_task), "written [[task]], with two brackets"),
            "The tasks.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.tasks_loosened,
            fork=fork_limits.limited_tasks,
            header="task",
        ),
    ] = ()
    triggers: Annotated[
        tuple[SkillTrigger, ...],
        TaskField(
            list_of(table(file_fields(SkillTrigger), _goes_on_top), "written [[trigger]], with two brackets"),
            "Tests of when a skill fires.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.triggers_loosened,
            fork=fork_limits.limited_triggers,
            header="trigger",
        ),
    ] = ()

    @property
    def has_runs(self) -> bool:
        """Whether it has anything to start an agent for."""
        return bool(self.tasks or self.triggers)

    @property
    def tests_published(self) -> bool:
        """Whether it has a task or a trigger that a change to a published skill or plugin could reach."""
        return bool(self.triggers) or any(task.install for task in self.tasks)

    @property
    def entries(self) -> tuple[Entry, ...]:
        """The entries of the suite-wide `expect` and `avoid`."""
        return tuple(entries_of(self.expect, self.avoid))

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


INHERITED = {name: each for name, each in declared(Task).items() if each.inherited}
_TOP_LEVEL = {
    "schema_version": Field(
        whole(SCHEMA_VERSION), "The version of this format that the suite is written in."
    ),
    **file_fields(Suite),
    **{name: file_fields(Task)[name] for name in INHERITED},
}
SUITE = table(_TOP_LEVEL, _goes_in_task)


def json_schema() -> dict[str, object]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "rerunner.toml",
        **SUITE.schema,
    }
