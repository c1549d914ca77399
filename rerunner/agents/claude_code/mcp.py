"""Reads the MCP servers that the repository's `.mcp.json` files give Claude Code."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rerunner.agents.claude_code.settings import effective_settings
from rerunner.agents.mcp_file import SERVERS, server_file_flaws
from rerunner.common.records import record
from rerunner.common.values import Table
from rerunner.context.config_file import ConfigFile, Dialect, Flaw, read_config
from rerunner.context.ignored import misspelled_keys
from rerunner.context.json_document import JsonPath, dotted_name
from rerunner.context.shapes import (
    BOOLEAN,
    OBJECT,
    STRING,
    STRING_TABLE,
    STRINGS,
    Mismatch,
    Shape,
    mismatches,
    object_with,
    one_of,
)
from rerunner.repo.tree import Tree, join, parents

MCP_FILE = ".mcp.json"
_COMMAND = Shape("the program to start", lambda value: isinstance(value, str) and value != "")
_SHARED = {"timeout": Shape("a number", lambda value: type(value) in (int, float)), "alwaysLoad": BOOLEAN}
_LOCAL = object_with({**_SHARED, "command": _COMMAND, "args": STRINGS, "env": STRING_TABLE}, ("command",))
_REMOTE = object_with(
    {**_SHARED, "url": STRING, "headers": STRING_TABLE, "headersHelper": STRING, "oauth": OBJECT}, ("url",)
)
_BY_TYPE = {"stdio": _LOCAL, **dict.fromkeys(("http", "streamable-http", "sse", "ws"), _REMOTE)}
_TYPED = object_with({"type": one_of(*_BY_TYPE)})


@record
class McpServer:
    """One server entry of a `.mcp.json`."""

    name: str
    file: ConfigFile
    entry: Any
    # Why it is not started, as a clause.
    problem: str | None


def _paths(cwd: str) -> list[str]:
    """Lists the possible `.mcp.json` paths from the root down to `cwd`."""
    return [join(directory, MCP_FILE) for directory in (*parents(cwd), cwd)]


def mcp_files(tree: Tree, cwd: str) -> list[ConfigFile]:
    """Reads each `.mcp.json` from the root down to `cwd`."""
    dialect = Dialect("Claude Code", "mcp", _flaws, loss="silently starts none of its servers")
    return [read_config(tree, path, dialect) for path in filter(None, map(tree.resolve_file, _paths(cwd)))]


def _flaws(values: Table) -> Iterator[Flaw]:
    yield from server_file_flaws(values, entry_mismatches, effect="silently skips this server")
    yield from misspelled_keys(values, {f"{SERVERS}.*": (*_LOCAL.fields, *_REMOTE.fields)})


def declared_servers(files: list[ConfigFile], settings: Table) -> list[McpServer]:
    """Lists the files' servers. Of two with one name the nearer wins, unless it is malformed."""
    found: dict[str, McpServer] = {}
    disabled = set(settings.get("disabledMcpjsonServers", ()))
    for file in files:
        for name, entry in file.values.get(SERVERS, {}).items():
            if faults := entry_mismatches(entry, (SERVERS, name)):
                found.setdefault(name, McpServer(name, file, entry, faults[0].clause))
            elif name in disabled:
                found[name] = McpServer(name, file, entry, "`disabledMcpjsonServers` names it")
            else:
                found[name] = McpServer(name, file, entry, None)
    return list(found.values())


def servers(tree: Tree, cwd: str) -> dict[str, Table]:
    """The entries of the servers that the agent would start."""
    declared = declared_servers(mcp_files(tree, cwd), effective_settings(tree, cwd))
    return {server.name: server.entry for server in declared if not server.problem}


def entry_mismatches(entry: Any, place: JsonPath) -> list[Mismatch]:
    """Lists what is wrong with one server's entry."""
    if faults := list(mismatches(entry, _TYPED, place)):
        return faults
    if "url" in entry and "type" not in entry and "command" not in entry:
        return [Mismatch(place, f"`{dotted_name(place)}` has a `url` but no `type`", 'Add `"type": "http"`.')]
    return list(mismatches(entry, _BY_TYPE[entry.get("type", "stdio")], place))
