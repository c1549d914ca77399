"""Settings, hooks and MCP servers as items of the context, and the scripts that they run."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from rerunner.agents.claude_code.mcp import declared_servers, mcp_files
from rerunner.agents.claude_code.settings import ConfigFile, is_hook_group, settings_files
from rerunner.context.change import Kind
from rerunner.context.commands import command_references
from rerunner.context.files import json_text
from rerunner.context.model import Item, Reference
from rerunner.repo.tree import Tree

# Shown key by key.
_TABLES = ("permissions", "env")
_MAX_DETAIL_CHARACTERS = 60


def configuration(tree: Tree, cwd: str, settings: dict[str, Any]) -> tuple[list[Item], list[Reference]]:
    items: list[Item] = []
    commands: list[tuple[ConfigFile, list[str]]] = []
    server_files = mcp_files(tree, cwd)
    for server in declared_servers(server_files, settings):
        items.append(_item("mcp_server", server.name, server.file, server.entry, server.problem))
        if not server.problem:
            commands.append((server.file, _command_words(server.entry)))
    items += (_dropped("mcp_server", file) for file in server_files if file.problem)
    hooks_off = "`disableAllHooks` is set" if settings.get("disableAllHooks") else None
    for file in settings_files(tree, cwd):
        if file.problem:
            items.append(_dropped("setting", file))
        items += (_item("setting", name, file, value) for name, value in _settings(file.values))
        for name, hooks in _hooks(file.values).items():
            items.append(_item("hook", name, file, hooks, hooks_off))
            commands += ((file, _command_words(hook)) for hook in hooks)
        commands.append((file, _command_words(file.values.get("statusLine", {}))))
    references = [
        reference
        for file, words in commands
        for reference in command_references(file.path, file.text, words, cwd, "CLAUDE_PROJECT_DIR")
    ]
    return items, references


def _settings(values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if key in _TABLES:
            yield from ((f"{key}.{inner}", entry) for inner, entry in value.items())
        elif key not in ("hooks", "$schema"):
            yield key, value


def _hooks(values: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """By event and matcher: `PreToolUse(Bash)`."""
    events = values.get("hooks")
    found: dict[str, list[dict[str, Any]]] = {}
    for event, groups in events.items() if isinstance(events, dict) else ():
        for group in filter(is_hook_group, groups if isinstance(groups, list) else ()):
            name = f"{event}({group['matcher']})" if group.get("matcher") else event
            found.setdefault(name, []).extend(group["hooks"])
    return found


def _command_words(entry: dict[str, Any]) -> list[str]:
    args = entry.get("args")
    return [
        word
        for word in (entry.get("command"), *(args if isinstance(args, list) else ()))
        if isinstance(word, str)
    ]


def _item(kind: Kind, name: str, file: ConfigFile, value: Any, problem: str | None = None) -> Item:
    text = json_text(value)
    shown = value if isinstance(value, str) else json.dumps(value)
    # A variable's value may be a secret.
    is_plain = kind == "setting" and not name.startswith("env.") and not isinstance(value, dict | list)
    return Item(
        kind=kind,
        name=name,
        path=file.path,
        when="never" if problem else "start",
        why=problem or f"set in {file.path}",
        bytes=len(text.encode(errors="replace")),
        text=text,
        detail=shown if is_plain and len(shown) <= _MAX_DETAIL_CHARACTERS else None,
    )


def _dropped(kind: Kind, file: ConfigFile) -> Item:
    why = f"the whole file is dropped: {file.problem}"
    size = len(file.text.encode(errors="replace"))
    return Item(kind=kind, name=file.path, path=file.path, when="never", why=why, bytes=size, text=file.text)
