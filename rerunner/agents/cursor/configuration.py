"""Cursor's MCP servers, permissions, sandbox and hooks. What an invalid file does is not documented."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rerunner.context.commands import command_references
from rerunner.context.config_file import ConfigFile, Dialect, Flaw, read_config
from rerunner.context.config_items import command_words, config_item, dropped_item, mcp_powers, setting_items
from rerunner.context.model import Item, Power, Problem, Reference
from rerunner.context.shapes import OBJECT, STRING, STRING_TABLE, STRINGS, Mismatch, mismatches, record
from rerunner.repo.tree import Tree

CLAUDE_SETTINGS = ".claude/settings.json"
_SERVER = record(
    {
        "command": STRING,
        "args": STRINGS,
        "env": STRING_TABLE,
        "envFile": STRING,
        "url": STRING,
        "headers": STRING_TABLE,
    }
)
_PERMISSIONS = record({"permissions": record({"allow": STRINGS, "deny": STRINGS})})
_RULES = {"permissions.allow": Power("Allows"), "permissions.deny": Power("No longer denies", restricts=True)}


class Configuration:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.items: list[Item] = []
        self.references: list[Reference] = []
        self.problems: list[Problem] = []
        self._servers(self._read(".cursor/mcp.json", _MCP))
        self._settings(self._read(".cursor/cli.json", _CLI))
        sandbox = self._read(".cursor/sandbox.json", _OTHER)
        self.items += setting_items([replace(sandbox, values={"sandbox": sandbox.values})], _setting_powers)
        self._hooks(self._read(".cursor/hooks.json", _OTHER))
        # Its faults are Claude Code's to report.
        if path := tree.resolve_file(CLAUDE_SETTINGS):
            self._hooks(read_config(tree, path, _OTHER))

    def _read(self, name: str, dialect: Dialect) -> ConfigFile:
        if not (path := self._tree.resolve_file(name)):
            return ConfigFile(name)
        file = read_config(self._tree, path, dialect)
        self.problems += (replace(problem, certain=False) for problem in file.problems)
        if file.dropped:
            self.items.append(dropped_item(self._tree, "mcp_server" if dialect is _MCP else "setting", file))
        return file

    def _settings(self, file: ConfigFile) -> None:
        for item in setting_items([file], _setting_powers, skip=("$schema", "version")):
            applies = item.name.startswith("permissions.")
            self.items.append(item if applies else item.never("a project may set only `permissions`"))

    def _servers(self, file: ConfigFile) -> None:
        for name, entry in file.values.get("mcpServers", {}).items():
            if faults := _server_mismatches(name, entry):
                self.items.append(config_item("mcp_server", name, file.path, entry, problem=faults[0].clause))
                continue
            words = command_words(entry)
            url, given = (None, entry.get("env", ())) if words else (entry["url"], entry.get("headers", ()))
            self.items.append(
                config_item("mcp_server", name, file.path, entry, mcp_powers(name, words, url, given))
            )
            self._add_references(file, words, "workspaceFolder")

    def _hooks(self, file: ConfigFile) -> None:
        events = file.values.get("hooks")
        for event, entries in events.items() if isinstance(events, dict) else ():
            commands = list(filter(None, map(command_words, _hook_entries(entries))))
            powers = (Power(f"On `{event}`, runs", " ".join(words)) for words in commands)
            self.items.append(config_item("hook", event, file.path, entries, powers))
            for words in commands:
                self._add_references(file, words, "(?:CURSOR|CLAUDE)_PROJECT_DIR")

    def _add_references(self, file: ConfigFile, words: list[str], root_variable: str) -> None:
        # Where a command starts is not documented, so only a file that the change takes away is missed.
        found = command_references(file.path, words, "", root_variable)
        self.references += (replace(reference, incidental=True) for reference in found)


def _hook_entries(entries: Any) -> Iterator[dict[str, Any]]:
    """Cursor lists an event's hooks directly, and Claude Code in groups."""
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict):
            yield entry
            yield from _hook_entries(entry.get("hooks"))


def _setting_powers(name: str, value: Any) -> Iterator[Power]:
    if name in _RULES:
        yield from (_RULES[name]._replace(subject=rule) for rule in value)


def _server_mismatches(name: str, entry: Any) -> list[Mismatch]:
    place = ("mcpServers", name)
    faults = list(mismatches(entry, _SERVER, place))
    if faults or "command" in entry or "url" in entry:
        return faults
    return [Mismatch(place, f"`{name}` has neither `command` nor `url`", "Add one of them.")]


def _mcp_flaws(values: dict[str, Any]) -> Iterator[Flaw]:
    if values and "mcpServers" not in values:
        yield Flaw(Mismatch((), "The file has no `mcpServers`", 'Put the servers in `{"mcpServers": {…}}`.'))
    entries = values.get("mcpServers", {})
    yield from map(Flaw, mismatches(entries, OBJECT, ("mcpServers",)))
    for name, entry in entries.items() if isinstance(entries, dict) else ():
        yield from (Flaw(fault, "may skip this server") for fault in _server_mismatches(name, entry))


def _cli_flaws(values: dict[str, Any]) -> Iterator[Flaw]:
    yield from map(Flaw, mismatches(values, _PERMISSIONS))
    for key in values:
        if key not in ("permissions", "version", "$schema"):
            fix = "Move it to ~/.cursor/cli-config.json: a project may set only `permissions`."
            yield Flaw(
                Mismatch((key,), f"`{key}` is not a project's setting", fix), "may ignore it or the file"
            )


_MCP = Dialect("Cursor", "mcp", _mcp_flaws, loss="may start none of its servers")
_CLI = Dialect("Cursor", "settings", _cli_flaws, loss="may ignore the whole file, its permissions included")
_OTHER = Dialect("Cursor", "settings", lambda _: (), loss="may ignore the whole file")
