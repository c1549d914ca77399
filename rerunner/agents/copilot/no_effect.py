"""Finds the hooks and keys that Copilot CLI accepts and never acts on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_dict
from rerunner.context.config_file import MAX_PROBLEMS, Flaw
from rerunner.context.ignored import code, ignored, misspelled_keys, tables_at
from rerunner.context.json_document import JsonPath

# An event in upper case takes Claude Code's names for tools too.
_EVENTS = (
    *("sessionStart", "sessionEnd", "userPromptSubmitted", "preToolUse", "postToolUse", "agentStop"),
    *("postToolUseFailure", "subagentStart", "subagentStop", "errorOccurred", "preCompact"),
    *("permissionRequest", "notification"),
)
_UPPER_EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"),
    *("PostToolUseFailure", "SubagentStart", "SubagentStop", "ErrorOccurred", "PreCompact"),
    *("PermissionRequest", "Notification"),
)
_FOREIGN_EVENTS = {
    "BeforeTool": "preToolUse",
    "AfterTool": "postToolUse",
    "userPromptSubmit": "userPromptSubmitted",
    "UserPromptSubmitted": "userPromptSubmitted",
    "stop": "agentStop",
    "AgentStop": "agentStop",
}
_CLAUDE_TOOLS = {"Bash": "bash", "Read": "view", "Write": "create", "Edit": "edit", "Grep": "grep"}
_FOREIGN_TOOLS = dict.fromkeys(("shell", "Shell", "BASH", "run_shell_command"), "bash")
_RULE = re.compile(r"(?:[bB]ash|[sS]hell)\([a-z][^|()]*\)")
_SETTINGS = ("hooks", "disableAllHooks", "disabledMcpServers", "skillDirectories")
# A group of hooks, as Claude Code writes them, has `hooks`.
_RUNS = ("bash", "powershell", "command", "exec", "hooks")
_NEVER = "never runs the hook for it"


def settings_flaws(values: Table) -> Iterator[Flaw]:
    """Yields what `.github/copilot/settings.json` says in vain."""
    yield from misspelled_keys(values, {"": _SETTINGS})
    if values.get("disabledSkills"):
        clause = "`disabledSkills` does nothing in a repository's settings"
        fix = "Put `disable-model-invocation: true` in the skill's frontmatter."
        yield ignored(("disabledSkills",), clause, "still offers the skills", fix)
    yield from hook_flaws(values)


def server_flaws(values: Table) -> Iterator[Flaw]:
    """Yields the editor's layout in an MCP file of the CLI's."""
    if "mcpServers" not in values and any(isinstance(v, dict) for v in as_dict(values, "servers").values()):
        clause = "`servers` is the key of `.vscode/mcp.json`"
        yield ignored(("servers",), clause, "starts none of them", "Rename it to `mcpServers`.")


def hook_flaws(values: Table) -> Iterator[Flaw]:
    """Yields the misspelled events under `hooks`, and the matchers that no tool's name fits."""
    events = as_dict(values, "hooks")
    for event in islice(events, MAX_PROBLEMS):
        if event in _EVENTS or event in _UPPER_EVENTS:
            continue
        meant = _FOREIGN_EVENTS.get(event) or near_miss(event, _EVENTS) or near_miss(event, _UPPER_EVENTS)
        if meant and meant not in events:
            clause = f"{code(event)} is not a hook event"
            yield ignored(("hooks", event), clause, "never runs its hooks", f"Did you mean `{meant}`?")
    for place, hook in tables_at(values, "hooks.*.*"):
        event, matcher = str(place[1]), hook.get("matcher")
        if hook.get("type", "command") == "command" and hook.keys().isdisjoint(_RUNS):
            yield ignored(place, "A hook has no command", "skips it", "Give its command under `bash`.")
        elif isinstance(hook.get("timeoutSec"), str):
            clause = "`timeoutSec` is not a number"
            yield ignored((*place, "timeoutSec"), clause, "skips the hook", "Remove its quotes.")
        if event in ("preToolUse", "postToolUse", "PreToolUse", "PostToolUse") and isinstance(matcher, str):
            yield from islice(_matcher_flaws((*place, "matcher"), matcher, event[0].isupper()), 1)


def _matcher_flaws(place: JsonPath, matcher: str, takes_claude_names: bool) -> Iterator[Flaw]:
    if not matcher:
        yield ignored(place, "The matcher is empty", "skips the hook", "Remove it, to match every tool.")
    elif matcher.startswith("*") and not (matcher == "*" and takes_claude_names):
        clause = f"The matcher {code(matcher)} is not a regular expression"
        yield ignored(place, clause, "skips the hook", "Name a tool, or remove it to match every tool.")
    elif _RULE.fullmatch(matcher):
        clause = f"The matcher {code(matcher)} is written as a permission rule, and fits no tool's name"
        yield ignored(place, clause, _NEVER, "Write `bash`, and test the command in the hook's script.")
    elif re.fullmatch(r"[\w|]+", matcher):
        parts = dict.fromkeys(matcher.split("|"))
        wrong = _FOREIGN_TOOLS if takes_claude_names else _FOREIGN_TOOLS | _CLAUDE_TOOLS
        for part in parts:
            if part in wrong and wrong[part] not in parts and not (takes_claude_names and "Bash" in parts):
                clause = f"The matcher {code(part)} fits no tool's name"
                yield ignored(place, clause, _NEVER, f"Write `{wrong[part]}`.")
