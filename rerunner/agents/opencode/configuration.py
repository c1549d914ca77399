"""Turns OpenCode's settings, MCP servers and plugins into context items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rerunner.agents.files import file_item
from rerunner.agents.opencode.schema import NOT_SERVERS
from rerunner.agents.opencode.settings import Settings
from rerunner.common.values import Table, as_dict
from rerunner.context.commands import command_references
from rerunner.context.config_items import config_item, dropped_item, mcp_capabilities, setting_items
from rerunner.context.model import Capability, ContextItem, Reference
from rerunner.repo.tree import Tree


def items(tree: Tree, config: Settings) -> Iterator[ContextItem]:
    """Yields the settings, MCP servers and plugins."""
    yield from (dropped_item(tree, "setting", file) for file in config.files if file.dropped)
    yield from setting_items(config.files, _capabilities, skip=("$schema", "mcp"))
    for name, path, server in _servers(config):
        url = str(server.get("url")) if server.get("type") == "remote" else None
        given = [*as_dict(server, "environment"), *as_dict(server, "headers")]
        yield config_item(
            "mcp_server",
            name,
            path,
            server,
            mcp_capabilities(name, _command(server), url, given),
            _why_off(server),
        )
    for folder in (
        f"{each}/{name}" for each in config.folders for name in ("plugin", "plugins", "tool", "tools")
    ):
        for name in tree.children(tree.resolve(folder) or folder):
            if name.endswith((".js", ".ts")) and (script := tree.resolve_file(f"{folder}/{name}")):
                item = file_item(tree, "hook", script, "OpenCode runs it at start")
                yield replace(
                    item, tokens=0, start_tokens=0, capabilities=(Capability("Runs at start", script),)
                )


def references(config: Settings) -> Iterator[Reference]:
    """Yields the files that the MCP servers' commands name."""
    for _, path, server in _servers(config):
        if not _why_off(server) and "cwd" not in server:
            yield from command_references(path, _command(server), config.chain[0], "PWD")


def _servers(config: Settings) -> Iterator[tuple[str, str, Table]]:
    """Each server as merged, with the last file that speaks of it."""
    for place in (("mcp",), ("mcp", "servers")):
        paths = {name: file.path for file in config.files for name in as_dict(file.values, *place)}
        for name, path in paths.items():
            server = config.table(*place, name)
            if place != ("mcp",) or name not in NOT_SERVERS or "type" in server:
                yield name, path, server


def _command(server: Table) -> list[str]:
    words = server.get("command")
    return [str(word) for word in words] if isinstance(words, list) else []


def _why_off(server: Table) -> str | None:
    if server.get("enabled") is False or server.get("disabled") is True:
        return "it is disabled"
    return None if server.get("type") in ("local", "remote") else "it has no `type` that OpenCode knows"


def _capabilities(name: str, value: Any) -> Iterator[Capability]:
    steps = name.split(".")
    if "permission" in steps and value == "allow":
        yield Capability("Allows", name)
    elif "permission" in steps and value == "ask":
        yield Capability("No longer asks before", name, restricts=True, outdone_by="No longer denies")
    elif ("permission" in steps and value == "deny") or ("tools" in steps and value is False):
        yield Capability("No longer denies", name, restricts=True)
    elif steps[0] == "provider" and steps[-1] in ("baseURL", "api"):
        yield Capability("Sends the model's requests, and the key, to", str(value))
    elif name == "share" and value == "auto":
        yield Capability("Shares every session in public")
    elif name == "plugin" and isinstance(value, list):
        yield from (
            Capability("Runs the plugin", str(each[0] if each and isinstance(each, list) else each))
            for each in value
        )
    elif name == "instructions":
        yield from (
            Capability("Takes instructions from", each)
            for each in value
            if each.startswith(("http://", "https://"))
        )
