"""Settings, hooks and MCP servers as items of the context, the scripts that they run, and their problems."""

from __future__ import annotations

from typing import NamedTuple

from rerunner.agents.claude_code.capabilities import (
    hook_capabilities,
    server_capabilities,
    setting_capabilities,
)
from rerunner.agents.claude_code.hooks import working_hooks
from rerunner.agents.claude_code.mcp import declared_servers, mcp_files
from rerunner.agents.claude_code.settings import settings_files
from rerunner.common.values import Table
from rerunner.context.commands import command_references
from rerunner.context.config_file import ConfigFile
from rerunner.context.config_items import command_words, config_item, dropped_item, setting_items
from rerunner.context.model import ContextItem, Problem, Reference
from rerunner.repo.tree import Tree


class Configuration(NamedTuple):
    items: list[ContextItem]
    references: list[Reference]
    problems: list[Problem]


def configuration(tree: Tree, cwd: str, settings: Table) -> Configuration:
    items: list[ContextItem] = []
    commands: list[tuple[ConfigFile, Table]] = []
    server_files, files = mcp_files(tree, cwd), settings_files(tree, cwd)
    for server in declared_servers(server_files, settings):
        capabilities = server_capabilities(server.name, server.entry)
        items.append(
            config_item(
                "mcp_server", server.name, server.file.path, server.entry, capabilities, server.problem
            )
        )
        if not server.problem:
            commands.append((server.file, server.entry))
    items += (dropped_item(tree, "mcp_server", file) for file in server_files if file.dropped)
    items += (dropped_item(tree, "setting", file) for file in files if file.dropped)
    items += setting_items(files, setting_capabilities, skip=("hooks", "$schema"))
    hooks_off = "`disableAllHooks` is set" if settings.get("disableAllHooks") else None
    for file in files:
        for name, hooks in working_hooks(file.values).items():
            items.append(
                config_item("hook", name, file.path, hooks, hook_capabilities(name, hooks), hooks_off)
            )
            commands += ((file, hook) for hook in hooks)
        commands += ((file, file.values.get(key, {})) for key in ("statusLine", "fileSuggestion"))
    references = [
        reference
        for file, entry in commands
        for reference in command_references(file.path, command_words(entry), cwd, "CLAUDE_PROJECT_DIR")
    ]
    problems = [problem for file in (*files, *server_files) for problem in file.problems]
    return Configuration(items, references, problems)
