"""Every field of rerunner.toml. The reader and the published JSON Schema both come from these tables."""

from __future__ import annotations

import posixpath
import re
from typing import Any

from rerunner.agents import AGENTS
from rerunner.repo.patterns import MAX_DOUBLE_STARS, MAX_STARS_IN_A_NAME, is_too_intricate
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite import kinds
from rerunner.suite.kinds import FLAG, Field, Invalid, amount, choice, list_of, quoted, refined, text, whole
from rerunner.suite.lines import TomlPath
from rerunner.suite.variables import why_refused

SCHEMA_VERSION = 1
DEFAULTS = {"runs": 3, "timeout_s": 900.0, "max_turns": 30, "max_budget_usd": 1.0}
CHECKS = (
    "broken-import",
    "missing-file",
    "hidden-unicode",
    "likely-secret",
    "invalid-settings",
    "size-limit",
    "no-longer-loads",
)

_VARIABLE_NAME = "^[A-Za-z_][A-Za-z0-9_]*$"
_AGENT_NAME = "^[A-Za-z0-9][A-Za-z0-9._-]*$"


def _inside(path: str, place: TomlPath) -> None:
    if re.match(r"/|~(/|$)|[A-Za-z]:[\\/]", path) or ".." in re.split(r"[\\/]", path):
        raise Invalid(
            place, f"{quoted(path)} must stay in the repository. Write it from the root, without `..`."
        )


def _glob(pattern: str, place: TomlPath) -> str:
    _inside(pattern.removeprefix("!"), place)
    if is_too_intricate(pattern):
        limits = f"{MAX_STARS_IN_A_NAME} `*` in one name and {MAX_DOUBLE_STARS} `**`"
        raise Invalid(place, f"{quoted(pattern)} has too many wildcards. Use at most {limits}.")
    return re.sub(r"^(\./+)+(?=.)", "", pattern)


def _directory(path: str | None, place: TomlPath) -> str:
    if path is None:
        return ""
    _inside(path, place)
    if "\\" in path:
        raise Invalid(place, f"write {quoted(path)} with forward slashes.")
    plain = posixpath.normpath(path)
    if ".git" in plain.lower().split("/"):
        raise Invalid(place, f"{quoted(path)} is inside git's own directory. Name a tracked path.")
    return "" if plain == "." else plain


def _file(path: str, place: TomlPath) -> str:
    if plain := _directory(path, place):
        return plain
    raise Invalid(place, "the whole repository cannot be put back: that would undo the agent's work.")


def _variable(name: str, place: TomlPath) -> str:
    if not re.match(_VARIABLE_NAME, name):
        raise Invalid(place, f"{kinds.name_of(place)} must be a variable's name, with no value or wildcard.")
    if why := why_refused(name):
        raise Invalid(place, f"`{name}` cannot be passed: it {why}.")
    return name


def _word(word: str, place: TomlPath) -> str:
    if word.startswith("-") or word != word.strip():
        raise Invalid(place, f"{kinds.name_of(place)} must not start with `-` or have spaces around it.")
    return word


def _shell(command: str | None, place: TomlPath) -> str | None:
    if command and "\xa0" in command and not re.search("[\"']|<<", command):
        problem = "holds a no-break space (U+00A0), which a shell takes for part of a word"
        raise Invalid(
            place, f"{kinds.name_of(place)} {problem}. Type a plain space, or put the word in quotes."
        )
    return command


def _custom_name(name: str, place: TomlPath) -> str:
    if name in AGENTS:
        raise Invalid(place, f"`{name}` is a built-in agent. Give yours another name.")
    if not re.match(_AGENT_NAME, name):
        raise Invalid(place, "an agent's name may hold only letters, digits, `.`, `_` and `-`.")
    return name


_NAME = text(200, one_line=True)
# Becomes an argument of a command, where it must not read as an option.
_WORD = refined(_NAME, _word)
_PATH = text(1024, one_line=True)
_GLOBS = list_of(refined(_PATH, _glob))
_VARIABLES = list_of(refined(_NAME, _variable, pattern=_VARIABLE_NAME))
# Linux takes at most 128 KiB in one argument, and a character may take four bytes.
_COMMAND = refined(text(32_000), _shell)
_STEP = refined(text(32_000, may_be_empty=True), _shell)

INHERITED = {
    "runs": Field(whole(1000), "Runs per task and side."),
    "max_runs": Field(
        whole(1000),
        "Keep going while the verdict is unsettled, up to this many runs a side. "
        f"At most {MOST_ADAPTIVE_RUNS}, unless it equals `runs`.",
    ),
    "timeout_s": Field(amount(86_400), "Seconds that the agent may take in one run."),
    "max_turns": Field(whole(10_000), "Model turns that the agent may take in one run."),
    "max_budget_usd": Field(amount(10_000), "US dollars that one run may spend."),
    "setup": Field(_STEP, "Shell command that prepares a workspace."),
    "smoke": Field(_STEP, "Shell command that must pass after `setup`, or nothing is spent."),
    "before_run": Field(_STEP, "Shell command before each run."),
    "after_run": Field(_STEP, "Shell command after each run."),
}

TASK = {
    "id": Field(_NAME, "It names the task in reports and for --task.", required=True),
    "prompt": Field(text(500_000), "It is what the agent is asked to do.", required=True),
    "check": Field(_COMMAND, "It is a shell command that judges the work: exit 0 passes.", required=True),
    "expect_loaded": Field(_GLOBS, "Files that must reach the model."),
    "must_not_load": Field(_GLOBS, "Files that must not be loaded."),
    "cwd": Field(
        refined(text(1024, one_line=True, may_be_empty=True), _directory), "Where the agent starts."
    ),
    "paths": Field(_GLOBS, "Run only when context under these paths, or context the task loads, changed."),
    "check_files": Field(list_of(refined(_PATH, _file)), "Paths put in place just before the check."),
    "check_files_from": Field(_WORD, "The commit that `check_files` come from, instead of head."),
    "start_from": Field(_WORD, "The commit whose code the task starts from."),
    **INHERITED,
}

CUSTOM_AGENT = {
    "command": Field(_COMMAND, "It is a shell command that gets the prompt on stdin.", required=True),
    "loads_like": Field(choice(*AGENTS, noun="agent"), "The agent whose loading rules it follows."),
}

WAIVER = {
    "check": Field(choice(*CHECKS, noun="check"), "It is the id of the check to waive.", required=True),
    "path": Field(refined(_PATH, _glob), "It is the finding's file, its folder or a glob.", required=True),
    "target": Field(_PATH, "Waive only the finding that points at this path."),
    "reason": Field(text(500), "It tells the reviewer why the finding may stay.", required=True),
}

_RATE = amount(100_000, may_be_zero=True)
PRICE = {
    "input": Field(_RATE, "It is US dollars for a million input tokens.", required=True),
    "output": Field(_RATE, "It is US dollars for a million output tokens.", required=True),
    "cache_read": Field(_RATE, "US dollars for a million tokens read from the cache. Default: `input`."),
    "cache_write": Field(_RATE, "US dollars for a million tokens written to the cache. Default: `input`."),
}

SETTINGS = {
    "schema_version": Field(
        whole(SCHEMA_VERSION), "The version of this format that the suite is written in."
    ),
    "agents": Field(list_of(_NAME), "The agents to review, built in or custom."),
    "model": Field(kinds.text_or_table(_WORD, kinds.map_of(_NAME, _WORD)), "A model, or a table by agent."),
    "max_total_usd": Field(amount(1_000_000), "US dollars that the whole review may spend."),
    "pass_env": Field(_VARIABLES, "Variables that every step gets."),
    "setup_env": Field(_VARIABLES, "Variables that only `setup` gets."),
    "compare": Field(choice("all", "context"), '"context" runs head\'s code on both sides.'),
    "paths": Field(_GLOBS, "More paths whose change starts a review."),
    "ignore_paths": Field(_GLOBS, "Paths whose change starts no review."),
    "block": Field(choice("new", "all"), '"all" also blocks on faults that base already has.'),
    "checks": Field(
        kinds.map_of(choice(*CHECKS, noun="check"), choice("block", "warn", "off")), "Each check's level."
    ),
    "judge": Field(FLAG, "Ask a model for findings that need judgment."),
    "judge_model": Field(_WORD, "The model that the judged checks ask."),
    "root_cause": Field(FLAG, "Look for the cause of each regression."),
    "require_runs": Field(FLAG, "Fail a CI job whose runs were due and were not made."),
    "permissions": Field(
        choice("approve", "project"),
        '"project" lets the agent do only what the repository\'s settings allow.',
    ),
    **INHERITED,
}

# In TOML, a key below a [header] belongs to that table. It is the commonest slip in a suite.
_GOES_ON_TOP = dict.fromkeys(SETTINGS, "applies to the whole suite. Move it above the first [table].")
_GOES_IN_TASK = dict.fromkeys(TASK, "belongs to a task. Move it below a [[task]] line.")

SUITE = kinds.table(
    {
        **SETTINGS,
        "custom_agent": Field(
            kinds.map_of(
                refined(_NAME, _custom_name, pattern=_AGENT_NAME), kinds.table(CUSTOM_AGENT, _GOES_ON_TOP)
            ),
            "Agents of your own, by name.",
        ),
        "prices": Field(
            kinds.map_of(_WORD, kinds.table(PRICE, _GOES_ON_TOP)), "Prices by model, over the shipped ones."
        ),
        "waiver": Field(
            list_of(kinds.table(WAIVER, _GOES_ON_TOP), "written [[waiver]], with two brackets"),
            "Findings that are listed but do not block.",
        ),
        "task": Field(
            list_of(kinds.table(TASK, _GOES_ON_TOP), "written [[task]], with two brackets"), "The tasks."
        ),
    },
    _GOES_IN_TASK,
)


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "rerunner.toml",
        **SUITE.schema,
    }
