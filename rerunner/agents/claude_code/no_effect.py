"""Finds the permission rules, hook conditions and keys that Claude Code accepts and never acts on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from rerunner.agents.dead_hooks import HookNames, dead_hooks
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_text, as_texts, at
from rerunner.context.config_file import MAX_PROBLEMS, Flaw
from rerunner.context.ignored import code, ignored, tables_at

TOOLS = (
    *("Agent", "Task", "AskUserQuestion", "Bash", "PowerShell", "Edit", "MultiEdit", "NotebookEdit"),
    *("Write", "Read", "Glob", "Grep", "Skill", "WebFetch", "WebSearch", "TodoWrite", "ToolSearch"),
    *("EnterPlanMode", "ExitPlanMode"),
)
_TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied")
_HOOK_KEYS = (
    *("type", "command", "args", "timeout", "async", "asyncRewake", "if", "once", "shell", "statusMessage"),
    *("prompt", "model", "url", "headers", "allowedEnvVars", "server", "tool", "input"),
)
_FOREIGN_EVENTS = {"BeforeTool": "PreToolUse", "AfterTool": "PostToolUse", "PreCommit": "PreToolUse"}
_FOREIGN_TOOLS = {"Shell": "Bash", "run_shell_command": "Bash", "read_file": "Read", "write_file": "Write"}
# A path is looked up under two names only, whichever tool was called.
_PATH_OWNERS = {"Write": "Edit", "MultiEdit": "Edit", "NotebookEdit": "Edit", "Glob": "Read"}
# A deny or ask rule can name any parameter of a tool, but for the one that plain rules are about.
_MAIN_PARAMETERS = {"Bash": "command:", **dict.fromkeys(("Read", "Edit", "Write"), "file_path:")}
_RULE = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)
_PARAMETER = re.compile(r"\w{2,}:")
_EFFECTS = {
    "allow": "allows nothing by it",
    "ask": "asks about nothing by it",
    "deny": "denies nothing by it",
}


def dead_hook_flaws(values: Table, events: tuple[str, ...]) -> Iterator[Flaw]:
    """Yields the hooks that never fire, and the conditions that narrow nothing."""
    # Cursor reads the same hooks, so another agent's name for a tool may be meant.
    names = HookNames(events, _TOOL_EVENTS, TOOLS, _FOREIGN_EVENTS, {}, _HOOK_KEYS, has_if=True)
    yield from dead_hooks(values, names)
    for place, group in tables_at(values, "hooks.*.*"):
        if group.get("if") and place[1] in _TOOL_EVENTS:
            fix = "Move it into each hook, beside `type`."
            yield ignored((*place, "if"), "`if` stands beside `matcher`", "ignores the condition", fix)
    for place, hook in tables_at(values, "hooks.*.*.hooks.*"):
        event, condition = place[1], as_text(hook, "if")
        if event in _TOOL_EVENTS and hook.get("matcher") and not _group_has_matcher(values, *place[1:3]):
            fix = "Move it out, beside `hooks`."
            yield ignored((*place, "matcher"), "`matcher` stands in a hook", "runs it for every tool", fix)
        if condition and event in events and event not in (*_TOOL_EVENTS, "PreSkillShellCommand"):
            clause = f"`if` tests a tool call and `{event}` has none"
            yield ignored((*place, "if"), clause, "never runs the hook", "Remove `if`.")
        elif re.search(r"\)\s*\|+\s*[A-Z]\w+\(", condition):
            clause = f"`if` takes one rule and {code(condition)} is several"
            yield ignored((*place, "if"), clause, "never runs the hook", "Give each rule a hook of its own.")


def _group_has_matcher(values: Table, event: str | int, index: str | int) -> bool:
    return as_text(values["hooks"][event][index], "matcher") not in ("", "*")


def dead_rules(values: Table) -> Iterator[Flaw]:
    """Yields each permission rule that matches no call, unless its list has the working spelling too."""
    for key, effect in _EFFECTS.items():
        rules = at(values, "permissions", key)
        present = set(as_texts(rules))
        for index, rule in islice(enumerate(rules if isinstance(rules, list) else ()), 50 * MAX_PROBLEMS):
            parts = _RULE.fullmatch(rule) if isinstance(rule, str) else None
            if parts and (fault := _rule_fault(parts[1], parts[2], key == "allow")):
                cause, working = fault
                if present.isdisjoint(_covering(parts[1], working) - {rule}):
                    fix = _fix(rule, working)
                    clause = f"The {key} rule {code(rule)} {cause}"
                    yield ignored(("permissions", key, index), clause, effect, fix)


def _fix(rule: str, working: str) -> str:
    if not working:
        return "Name each tool, or `mcp__SERVER__*`."
    if "(" in rule and "(" not in working:
        return f"Remove it, or write {code(working)} if it is meant for every call."
    return f"Write {code(working)}."


def _covering(tool: str, working: str) -> set[str]:
    """The rules that already do what a dead one meant. A bare `Edit` is about that tool alone, not paths."""
    meant = working.partition("(")[0]
    return {working, tool, f"{tool}(*)", f"{meant}(**)", tool if meant == "Edit" else meant}


def _rule_fault(tool: str, content: str | None, allows: bool) -> tuple[str, str] | None:
    """Why a rule matches nothing, and the rule that does what it meant, if there is one."""
    if tool.startswith("mcp__") and content is not None:
        names_parameter = not allows and "__" in tool[5:] and re.match(r"[^:]+:.", content)
        return None if names_parameter else ("has parentheses that an MCP tool does not take", tool)
    if allows and "*" in tool and not re.match(r"mcp__[^*]+__", tool):
        return "is too wide a wildcard", ""
    # A name in lower case is a malformed rule, which is reported as one.
    is_name = "*" not in tool and (not tool[0].islower() or "_" in tool)
    if is_name and (meant := near_miss(tool, TOOLS) or _FOREIGN_TOOLS.get(tool)):
        is_whole = content in (None, "", "*")
        return "names no tool", meant if is_whole else f"{_PATH_OWNERS.get(meant, meant)}({content})"
    if content == "":
        return "has empty parentheses", tool
    return None if content in (None, "*") else _content_fault(tool, str(content), allows)


def _content_fault(tool: str, content: str, allows: bool) -> tuple[str, str] | None:
    owner, parameter = _PATH_OWNERS.get(tool, tool), _MAIN_PARAMETERS.get(tool)
    # `Bash(command:*)` is also how the shell's own `command` is written.
    if parameter and not allows and content.startswith(parameter) and content != "command:*":
        return f"names the parameter `{parameter[:-1]}`", f"{owner}({content.removeprefix(parameter)})"
    if owner in ("Read", "Edit") and content.endswith(":*"):
        return "ends in `:*`, which is only for commands", f"{owner}({content[:-2].rstrip('*') + '**'})"
    if owner != tool and not _PARAMETER.match(content):
        return f"is never consulted, as paths are checked by `{owner}` rules", f"{owner}({content})"
    if tool == "Bash" and content == ":*":
        return "has no command before `:*`", tool
    if tool == "Bash" and content.endswith(":*") and re.search(r"(?<!\\)\*", content[:-2]):
        working = content[:-2] if content.endswith("*:*") else f"{content[:-2]} *"
        return "has a `*` before `:*`, where it is a plain star and no wildcard", f"Bash({working})"
    if tool == "WebFetch" and ("://" in content or not content.startswith("domain:")):
        host = re.split("[/?]", re.sub(r"^(?:\w+:)?(?:\w+://)?/*", "", content))[0].rpartition("@")[2]
        return "is not written as `domain:` and a host", f"WebFetch(domain:{host})"
    if tool == "WebSearch" and re.search(r"[*?]", content):
        return "has a wildcard, which a search does not take", tool
    return None
