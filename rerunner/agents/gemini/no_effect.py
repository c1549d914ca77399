"""Finds the exclusions, hooks and keys that Gemini CLI accepts and never acts on."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.agents.dead_hooks import HookNames, dead_hooks
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_texts, at
from rerunner.context.config_file import MAX_PROBLEMS, Flaw
from rerunner.context.ignored import code, ignored, misspelled_keys

_SHELL = "run_shell_command"
_TOOLS = (
    *(_SHELL, "read_file", "read_many_files", "write_file", "replace", "glob", "grep_search"),
    *("list_directory", "web_fetch", "google_web_search", "write_todos", "activate_skill", "ask_user"),
)
_FOREIGN_TOOLS = {
    **dict.fromkeys(("Bash", "Shell"), _SHELL),
    "Read": "read_file",
    "Write": "write_file",
    "Edit": "replace",
    "Grep": "grep_search",
    "WebSearch": "google_web_search",
}
_FOREIGN_EVENTS = {
    "PreToolUse": "BeforeTool",
    "PostToolUse": "AfterTool",
    "UserPromptSubmit": "BeforeAgent",
    "Stop": "AfterAgent",
    "PreCompact": "PreCompress",
}
_HOOK_KEYS = ("type", "command", "name", "description", "timeout", "env")
_KEYS = {
    "": (
        *("general", "context", "model", "tools", "mcp", "mcpServers", "security", "advanced", "agents"),
        *("experimental", "skills", "hooks", "hooksConfig", "policyPaths", "privacy", "output"),
    ),
    "context": ("fileName", "importFormat", "includeDirectories", "fileFiltering"),
    "tools": ("core", "allowed", "exclude", "confirmationRequired", "sandbox"),
    "mcp": ("allowed", "excluded"),
    "skills": ("enabled", "disabled"),
    "hooksConfig": ("enabled", "disabled"),
    "mcpServers.*": ("command", "args", "env", "url", "httpUrl", "headers", "includeTools", "excludeTools"),
}
# From before the settings were grouped.
_MOVED = {
    "excludeTools": "tools.exclude",
    "coreTools": "tools.core",
    "contextFileName": "context.fileName",
}


def no_effect_flaws(values: Table, events: tuple[str, ...]) -> Iterator[Flaw]:
    """Yields what a settings file says in vain."""
    yield from misspelled_keys(values, _KEYS)
    for key, place in _MOVED.items():
        if key in values and at(values, *place.split(".")) != values[key]:
            yield ignored(
                (key,), f"`{key}` is an earlier version's key", "ignores it", f"Move it to `{place}`."
            )
    tool_events = ("BeforeTool", "AfterTool")
    names = HookNames(
        events, tool_events, _TOOLS, _FOREIGN_EVENTS, _FOREIGN_TOOLS, _HOOK_KEYS, exact_words=False
    )
    yield from dead_hooks(values, names)
    yield from _dead_exclusions(at(values, "tools", "exclude"))


def _dead_exclusions(entries: object) -> Iterator[Flaw]:
    present = set(as_texts(entries))
    for index, entry in enumerate(entries[:MAX_PROBLEMS] if isinstance(entries, list) else ()):
        tool, narrowed, _ = str(entry).partition("(")
        if narrowed and tool in (_SHELL, "ShellTool", "Bash"):
            meant, cause = _SHELL, "names a command, but the list takes only whole tools"
            fix = f"Write `{_SHELL}` to take the shell away, or refuse the command in a `BeforeTool` hook."
        elif meant := near_miss(tool, _TOOLS) or _FOREIGN_TOOLS.get(tool, ""):
            cause, fix = "names no tool", f"Write `{meant}`."
        if meant and meant not in present:
            clause = f"{code(entry)} in `tools.exclude` {cause}"
            yield ignored(("tools", "exclude", index), clause, "excludes nothing by it", fix)
