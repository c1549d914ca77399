"""Reads Copilot CLI's JSON files: settings, hooks and MCP servers."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rerunner.agents.copilot import no_effect
from rerunner.common.values import Table, as_dict
from rerunner.context.config_file import ConfigFile, Dialect, Flaw, read_config
from rerunner.context.json_document import JsonPath
from rerunner.context.model import Problem
from rerunner.context.shapes import (
    BOOLEAN,
    LIST,
    OBJECT,
    STRING,
    STRING_TABLE,
    STRINGS,
    Mismatch,
    Shape,
    mismatches,
    object_with,
    one_of,
    table_of,
)
from rerunner.repo.tree import Tree, join

# In each pair, the later file overrides the earlier.
SETTINGS_FILES = (".github/copilot/settings.json", ".github/copilot/settings.local.json")
CLAUDE_SETTINGS_FILES = (".claude/settings.json", ".claude/settings.local.json")
# Only the first that a directory has is read.
MCP_FILES = (".mcp.json", ".github/mcp.json")
HOOKS_FOLDER = ".github/hooks"
_TITLE = "Copilot CLI"
_SETTINGS = object_with(
    {
        **dict.fromkeys(("disableAllHooks", "includeCoAuthoredBy"), BOOLEAN),
        **dict.fromkeys(("disabledMcpServers", "disabledSkills", "skillDirectories"), STRINGS),
        "model": STRING,
        "hooks": OBJECT,
    }
)
_HOOK_FILE = object_with(
    {"version": Shape("1", lambda value: value == 1 and value is not True), "hooks": table_of(LIST)}
)
_SERVER_FIELDS = {
    "type": one_of("local", "stdio", "http", "sse"),
    **dict.fromkeys(("command", "url", "cwd"), STRING),
    **dict.fromkeys(("args", "tools"), STRINGS),
    **dict.fromkeys(("env", "headers"), STRING_TABLE),
    "timeout": Shape("a whole number", lambda value: type(value) is int),
}


def servers_of(values: Table) -> tuple[JsonPath, Table]:
    """Where an MCP file has its servers, and those. The `mcpServers` around them is optional."""
    return (("mcpServers",), as_dict(values, "mcpServers")) if "mcpServers" in values else ((), values)


def server_mismatches(entry: Any, place: JsonPath) -> list[Mismatch]:
    """What makes Copilot CLI skip a server."""
    fields = entry if isinstance(entry, dict) else {}
    is_remote = fields.get("type") in ("http", "sse") or ("url" in fields and "command" not in fields)
    return list(mismatches(entry, object_with(_SERVER_FIELDS, ("url" if is_remote else "command",)), place))


def _settings_flaws(values: Table) -> Iterator[Flaw]:
    yield from map(Flaw, mismatches(values, _SETTINGS))
    yield from no_effect.settings_flaws(values)


def _hook_file_flaws(values: Table) -> Iterator[Flaw]:
    yield from map(Flaw, mismatches(values, _HOOK_FILE))
    yield from no_effect.hook_flaws(values)


def _server_flaws(values: Table) -> Iterator[Flaw]:
    yield from no_effect.server_flaws(values)
    place, servers = servers_of(values)
    # Without the wrapper, a key may be another tool's and no server at all.
    for name, entry in servers.items() if place else ():
        yield from (Flaw(fault, "skips the server") for fault in server_mismatches(entry, (*place, name)))


SETTINGS = Dialect(_TITLE, "copilot settings", _settings_flaws, "ignores the whole file")
CLAUDE_SETTINGS = Dialect(_TITLE, "copilot claude settings", lambda values: (), "ignores the whole file")
HOOKS = Dialect(_TITLE, "copilot hooks", _hook_file_flaws, "runs none of its hooks")
SERVERS = Dialect(_TITLE, "copilot mcp", _server_flaws, "starts none of its servers")


def read_json(tree: Tree, named: str, dialect: Dialect) -> ConfigFile | None:
    """Reads the file at `named`, if there is one. Unlike other agents, this one stumbles over a BOM."""
    if not (path := tree.resolve_file(named)):
        return None
    file = read_config(tree, path, dialect)
    if file.dropped or not tree.read(path).startswith(codecs.BOM_UTF8):
        return file
    problem = Problem(
        kind="invalid",
        path=path,
        line=1,
        message=f"The file starts with a byte order mark, so {_TITLE} {dialect.loss}.",
        fix="Save it as UTF-8 without a BOM.",
        certain=True,
        identity=f"{dialect.name} unread",
    )
    return replace(file, values={}, dropped="it starts with a byte order mark", problems=(problem,))


class Settings:
    """The settings at a project's root. Those of other directories are not read."""

    def __init__(self, tree: Tree, root: str) -> None:
        def read(names: tuple[str, ...], dialect: Dialect) -> list[ConfigFile]:
            return [file for name in names if (file := read_json(tree, join(root, name), dialect))]

        self.own = read(SETTINGS_FILES, SETTINGS)
        # Of these, only `hooks` and `disableAllHooks` count.
        self.claude = read(CLAUDE_SETTINGS_FILES, CLAUDE_SETTINGS)

    def get(self, key: str, with_claude: bool = False) -> Any:
        """The value in the strongest file that has one."""
        files = [*(self.claude if with_claude else ()), *self.own]
        return next((file.values[key] for file in reversed(files) if key in file.values), None)

    def disables(self, server: str) -> bool:
        """Whether any file turns the server off: this list adds up."""
        return any(server in file.values.get("disabledMcpServers", ()) for file in self.own)
