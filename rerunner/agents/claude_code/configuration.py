"""Settings, hooks and MCP servers as items of the context, the scripts that they run, and their problems."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from rerunner.agents.claude_code.config_file import ConfigFile
from rerunner.agents.claude_code.hooks import working_hooks
from rerunner.agents.claude_code.mcp import declared_servers, mcp_files
from rerunner.agents.claude_code.powers import command_words, hook_powers, server_powers, setting_powers
from rerunner.agents.claude_code.settings import settings_files
from rerunner.context.change import Kind
from rerunner.context.commands import command_references
from rerunner.context.files import json_text
from rerunner.context.json_document import Place, spell
from rerunner.context.model import Item, Power, Problem, Reference
from rerunner.repo.tree import Tree

# A value nested deeper is shown whole.
_MAX_KEY_DEPTH = 6
_MAX_DETAIL_CHARACTERS = 60


class Configuration(NamedTuple):
    items: list[Item]
    references: list[Reference]
    problems: list[Problem]


def configuration(tree: Tree, cwd: str, settings: dict[str, Any]) -> Configuration:
    items: list[Item] = []
    commands: list[tuple[ConfigFile, dict[str, Any]]] = []
    server_files, files = mcp_files(tree, cwd), settings_files(tree, cwd)
    for server in declared_servers(server_files, settings):
        powers = server_powers(server.name, server.entry)
        items.append(_item("mcp_server", server.name, server.file, server.entry, powers, server.problem))
        if not server.problem:
            commands.append((server.file, server.entry))
    items += (_dropped(tree, "mcp_server", file) for file in server_files if file.dropped)
    items += (_dropped(tree, "setting", file) for file in files if file.dropped)
    items += _setting_items(files)
    hooks_off = "`disableAllHooks` is set" if settings.get("disableAllHooks") else None
    for file in files:
        for name, hooks in working_hooks(file.values).items():
            items.append(_item("hook", name, file, hooks, hook_powers(name, hooks), hooks_off))
            commands += ((file, hook) for hook in hooks)
        commands += ((file, file.values.get(key, {})) for key in ("statusLine", "fileSuggestion"))
    references = [
        reference
        for file, entry in commands
        for reference in command_references(
            file.path, file.text, command_words(entry), cwd, "CLAUDE_PROJECT_DIR"
        )
    ]
    problems = [problem for file in (*files, *server_files) for problem in file.problems]
    return Configuration(items, references, problems)


def _setting_items(files: list[ConfigFile]) -> Iterator[Item]:
    """Lists add up across the files; any other value yields to a stronger file's."""
    leaves = [(file, name, value) for file in files for name, value in _leaves(file.values, ())]
    strongest = {name: file for file, name, _ in leaves}
    for file, name, value in leaves:
        stands = strongest[name] is file or isinstance(value, list)
        problem = None if stands else f"{strongest[name].path} overrides it"
        item = _item("setting", name, file, value, setting_powers(name, value), problem)
        shown = value if value and isinstance(value, str) else json.dumps(value)
        # A variable's value may be a secret.
        is_plain = isinstance(value, bool) or ("env." not in name and not isinstance(value, dict | list))
        yield replace(item, detail=shown) if is_plain and len(shown) <= _MAX_DETAIL_CHARACTERS else item


def _leaves(values: dict[str, Any], place: Place) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if not place and key in ("hooks", "$schema"):
            continue
        if isinstance(value, dict) and len(place) + 1 < _MAX_KEY_DEPTH:
            yield from _leaves(value, (*place, key))
        else:
            yield spell((*place, key)), value


def _item(
    kind: Kind, name: str, file: ConfigFile, value: Any, powers: Iterator[Power], problem: str | None
) -> Item:
    text = json_text(value)
    return Item(
        kind=kind,
        name=name,
        path=file.path,
        when="never" if problem else "start",
        why=problem or f"set in {file.path}",
        bytes=len(text.encode(errors="replace")),
        text=text,
        powers=() if problem else tuple(powers),
    )


def _dropped(tree: Tree, kind: Kind, file: ConfigFile) -> Item:
    why = f"the whole file is dropped: {file.dropped}"
    size = tree.size(file.path)
    return Item(kind=kind, name=file.path, path=file.path, when="never", why=why, bytes=size, text=file.text)
