"""The MCP servers that the repository's `.mcp.json` files give Claude Code."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from rerunner.agents.claude_code.settings import ConfigFile, effective_settings, read_config
from rerunner.repo.tree import Tree, join, parents

MCP_FILE = ".mcp.json"
_REMOTE_TYPES = ("http", "streamable-http", "sse", "ws")


@dataclass(frozen=True)
class Server:
    name: str
    file: ConfigFile
    entry: Any
    # Why it is not started, as a clause.
    problem: str | None


def mcp_paths(cwd: str) -> list[str]:
    """From the root down to `cwd`."""
    return [join(directory, MCP_FILE) for directory in (*parents(cwd), cwd)]


def mcp_files(tree: Tree, cwd: str) -> list[ConfigFile]:
    files = []
    for path in filter(None, map(tree.resolve_file, mcp_paths(cwd))):
        file = read_config(tree, path)
        if not file.problem and not isinstance(file.values.get("mcpServers"), dict):
            file = ConfigFile(path, file.text, problem="it has no `mcpServers` object")
        files.append(file)
    return files


def declared_servers(files: list[ConfigFile], settings: dict[str, Any]) -> list[Server]:
    """Of two with one name, the nearer file's wins, unless it is malformed."""
    found: dict[str, Server] = {}
    for file in files:
        for name, entry in file.values.get("mcpServers", {}).items():
            if not _is_valid(entry):
                found.setdefault(name, Server(name, file, entry, "its entry is malformed"))
            elif name in settings.get("disabledMcpjsonServers", ()):
                found[name] = Server(name, file, entry, "`disabledMcpjsonServers` names it")
            else:
                found[name] = Server(name, file, entry, None)
    return list(found.values())


def servers(tree: Tree, cwd: str) -> dict[str, dict[str, Any]]:
    """The entries of the servers that the agent would start."""
    declared = declared_servers(mcp_files(tree, cwd), effective_settings(tree, cwd))
    return {server.name: server.entry for server in declared if not server.problem}


def _is_valid(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    transport = entry.get("type", "stdio")
    if transport in _REMOTE_TYPES:
        return isinstance(entry.get("url"), str) and _is_string_table(entry.get("headers", {}))
    args = entry.get("args", [])
    return (
        transport == "stdio"
        and isinstance(entry.get("command"), str)
        and entry["command"] != ""
        and isinstance(args, list)
        and all(isinstance(word, str) for word in args)
        and _is_string_table(entry.get("env", {}))
    )


def _is_string_table(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
