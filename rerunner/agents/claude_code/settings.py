"""The repository's settings files, read as Claude Code reads them: one bad value drops a whole file."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rerunner.context.files import Unreadable, parse_json_object, read_text
from rerunner.repo.tree import Tree, join

_TYPES: dict[str, type] = {
    **dict.fromkeys(("model", "outputStyle", "agent", "language", "apiKeyHelper"), str),
    **dict.fromkeys(("env", "permissions", "enabledPlugins", "statusLine"), dict),
    **dict.fromkeys(("claudeMdExcludes", "disabledMcpjsonServers", "enabledMcpjsonServers"), list),
    **dict.fromkeys(("disableAllHooks", "enableAllProjectMcpServers", "includeCoAuthoredBy"), bool),
}
_PERMISSION_LISTS = ("allow", "deny", "ask", "additionalDirectories")
_MODES = ("default", "acceptEdits", "plan", "bypassPermissions", "dontAsk", "auto")
_JSON_NAMES = {str: "a string", dict: "an object", list: "a list", bool: "true or false"}


@dataclass(frozen=True)
class ConfigFile:
    path: str
    text: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    # Why the agent drops the file, as a clause. It then has no values.
    problem: str | None = None


def read_config(tree: Tree, path: str) -> ConfigFile:
    text = ""
    try:
        text = read_text(tree, path)
        return ConfigFile(path, text, parse_json_object(text) if text.strip() else {})
    except Unreadable as error:
        return ConfigFile(path, text, problem=str(error))


def settings_paths(cwd: str) -> list[str]:
    """Weakest first. Below the root, the root's local file applies and its shared one does not."""
    local = ".claude/settings.local.json"
    return list(dict.fromkeys([join(cwd, ".claude/settings.json"), local, join(cwd, local)]))


def settings_files(tree: Tree, cwd: str) -> list[ConfigFile]:
    files = []
    for path in filter(None, map(tree.resolve_file, settings_paths(cwd))):
        file = read_config(tree, path)
        problem = next(_problems(file.values), None)
        files.append(ConfigFile(path, file.text, problem=problem) if problem else file)
    return files


def effective_settings(tree: Tree, cwd: str) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for file in settings_files(tree, cwd):
        merged = _merge(merged, file.values)
    return merged


def is_hook_group(group: Any) -> bool:
    """Whether this is a well-formed entry in an event's list."""
    return (
        isinstance(group, dict)
        and isinstance(group.get("matcher", ""), str)
        and isinstance(group.get("hooks"), list)
        and all(_is_hook(hook) for hook in group["hooks"])
    )


def _is_hook(hook: Any) -> bool:
    if not isinstance(hook, dict) or not isinstance(hook.get("type"), str):
        return False
    return hook["type"] != "command" or isinstance(hook.get("command"), str)


def _problems(values: dict[str, Any]) -> Iterator[str]:
    for key, expected in _TYPES.items():
        if key in values and not isinstance(values[key], expected):
            yield f"`{key}` is not {_JSON_NAMES[expected]}"
            return
    permissions = values.get("permissions", {})
    for key in _PERMISSION_LISTS:
        if not isinstance(permissions.get(key, []), list):
            yield f"`permissions.{key}` is not a list"
    if permissions.get("defaultMode", "default") not in _MODES:
        yield f"`permissions.defaultMode` is not one of {', '.join(_MODES)}"
    days = values.get("cleanupPeriodDays", 1)
    if type(days) not in (int, float) or days < 0:
        yield "`cleanupPeriodDays` is not a number of days"
    hooks = values.get("hooks")
    # Other events lose only the malformed entry.
    guards = hooks.get("PreToolUse", []) if isinstance(hooks, dict) else []
    if not isinstance(guards, list) or not all(map(is_hook_group, guards)):
        yield "an entry of `hooks.PreToolUse` is malformed"


def _merge(weak: Any, strong: Any) -> Any:
    if isinstance(weak, dict) and isinstance(strong, dict):
        return {**weak, **{key: _merge(weak.get(key), value) for key, value in strong.items()}}
    if isinstance(weak, list) and isinstance(strong, list):
        return weak + [value for value in strong if value not in weak]
    return strong
