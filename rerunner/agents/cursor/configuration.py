"""Turns Cursor's MCP servers, permissions, sandbox and hooks into context items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from rerunner.agents.capabilities import SettingCapabilities
from rerunner.agents.hook_scripts import HookScripts, guard_capabilities
from rerunner.agents.mcp_file import SERVERS, server_file_flaws
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_dict, as_dicts, at
from rerunner.context.commands import command_references
from rerunner.context.config_file import MAX_PROBLEMS, ConfigFile, Dialect, Flaw, read_config
from rerunner.context.config_items import (
    command_words,
    config_item,
    dropped_item,
    mcp_capabilities,
    setting_items,
)
from rerunner.context.ignored import code, ignored
from rerunner.context.json_document import JsonPath
from rerunner.context.model import Capability, ContextItem, Problem, Reference
from rerunner.context.shapes import STRING, STRING_TABLE, STRINGS, Mismatch, mismatches, object_with
from rerunner.repo.tree import Tree

CLAUDE_SETTINGS = ".claude/settings.json"
_SERVER = object_with(
    {
        "command": STRING,
        "args": STRINGS,
        "env": STRING_TABLE,
        "envFile": STRING,
        "url": STRING,
        "headers": STRING_TABLE,
    }
)
_PERMISSIONS = object_with({"permissions": object_with({"allow": STRINGS, "deny": STRINGS})})
_FOREIGN_RULES = {"Bash": "Shell", "Edit": "Write"}
_HOOK_EVENTS = (
    *("preToolUse", "postToolUse", "beforeShellExecution", "afterShellExecution", "beforeMCPExecution"),
    *("afterMCPExecution", "beforeReadFile", "afterFileEdit", "beforeSubmitPrompt", "sessionStart"),
    *("sessionEnd", "subagentStart", "subagentStop", "preCompact", "stop"),
)
_CAPABILITIES = SettingCapabilities(
    {
        "permissions.allow": Capability("Allows"),
        "permissions.deny": Capability("No longer denies", restricts=True),
    }
)


class Configuration:
    """The configuration's context items, the scripts that it names and its problems.

    What Cursor does with an invalid file is not documented, so its problems only warn.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.items: list[ContextItem] = []
        self.references: list[Reference] = []
        self.problems: list[Problem] = []
        self._servers(self._read(".cursor/mcp.json", _MCP))
        self._settings(self._read(".cursor/cli.json", _CLI))
        sandbox = self._read(".cursor/sandbox.json", _OTHER)
        self.items += setting_items([replace(sandbox, values={"sandbox": sandbox.values})], _CAPABILITIES)
        self._scripts = HookScripts(tree, "", "(?:CURSOR|CLAUDE)_PROJECT_DIR")
        self._hooks(self._read(".cursor/hooks.json", _HOOKS))
        # Its faults are Claude Code's to report.
        if path := tree.resolve_file(CLAUDE_SETTINGS):
            self._hooks(read_config(tree, path, _OTHER))
        self.items += self._scripts.items
        self.references += self._scripts.references

    def _read(self, name: str, dialect: Dialect) -> ConfigFile:
        if not (path := self._tree.resolve_file(name)):
            return ConfigFile(name)
        file = read_config(self._tree, path, dialect)
        self.problems += (replace(problem, certain=False) for problem in file.problems)
        if file.dropped:
            self.items.append(dropped_item(self._tree, "mcp_server" if dialect is _MCP else "setting", file))
        return file

    def _settings(self, file: ConfigFile) -> None:
        for item in setting_items([file], _CAPABILITIES, skip=("$schema", "version")):
            applies = item.name.startswith("permissions.")
            self.items.append(item if applies else item.never("a project may set only `permissions`"))

    def _servers(self, file: ConfigFile) -> None:
        for name, entry in file.values.get(SERVERS, {}).items():
            if faults := _server_mismatches(entry, (SERVERS, name)):
                self.items.append(config_item("mcp_server", name, file.path, entry, problem=faults[0].clause))
                continue
            words = command_words(entry)
            url, given = (
                (None, entry.get("env", ()))
                if "command" in entry
                else (entry["url"], entry.get("headers", ()))
            )
            self.items.append(
                config_item("mcp_server", name, file.path, entry, mcp_capabilities(name, words, url, given))
            )
            self._add_references(file, words, "workspaceFolder")

    def _hooks(self, file: ConfigFile) -> None:
        for event, entries in as_dict(file.values, "hooks").items():
            capabilities: list[Capability] = []
            for hook in filter(command_words, _hook_entries(entries)):
                command = " ".join(command_words(hook))
                capabilities += [Capability(f"On `{event}`, runs", command)]
                capabilities += guard_capabilities(event, command, matchers=False)
                self._scripts.add(file.path, event, hook, certain=False)
            self.items.append(config_item("hook", event, file.path, entries, capabilities))

    def _add_references(self, file: ConfigFile, words: list[str], root_variable: str) -> None:
        # Where a command starts is not documented, so only a file that the change takes away is missed.
        found = command_references(file.path, words, "", root_variable)
        self.references += (replace(reference, incidental=True) for reference in found)


def _hook_entries(entries: Any) -> Iterator[Table]:
    """Yields an event's hooks, whether listed directly or in Claude Code's groups."""
    for entry in as_dicts(entries):
        yield entry
        yield from _hook_entries(entry.get("hooks"))


def _server_mismatches(entry: Any, place: JsonPath) -> list[Mismatch]:
    faults = list(mismatches(entry, _SERVER, place))
    if faults or "command" in entry or "url" in entry:
        return faults
    return [Mismatch(place, f"`{place[-1]}` has neither `command` nor `url`", "Add one of them.")]


def _cli_flaws(values: Table) -> Iterator[Flaw]:
    yield from map(Flaw, mismatches(values, _PERMISSIONS))
    yield from _foreign_rules(values)
    for key in values:
        if key not in ("permissions", "version", "$schema"):
            fix = "Move it to ~/.cursor/cli-config.json: a project may set only `permissions`."
            yield Flaw(
                Mismatch((key,), f"`{key}` is not a project's setting", fix), "may ignore it or the file"
            )


def _foreign_rules(values: Table) -> Iterator[Flaw]:
    for key in ("allow", "deny"):
        rules = at(values, "permissions", key)
        for index, rule in enumerate(rules[:MAX_PROBLEMS] if isinstance(rules, list) else ()):
            tool, parenthesis, rest = str(rule).partition("(")
            if parenthesis and (meant := _FOREIGN_RULES.get(tool)):
                clause, fix = f"{code(rule)} is Claude Code's spelling", f"Write {code(f'{meant}({rest}')}."
                yield ignored(("permissions", key, index), clause, "may never apply it", fix)


def _hook_flaws(values: Table) -> Iterator[Flaw]:
    for event in islice(as_dict(values, "hooks"), MAX_PROBLEMS):
        # It also knows Claude Code's names, which start with a capital.
        if meant := near_miss(event[:1].lower() + event[1:], _HOOK_EVENTS):
            clause = f"{code(event)} is not a hook event"
            yield ignored(("hooks", event), clause, "may never run its hooks", f"Did you mean `{meant}`?")


_MCP_FLAWS = partial(server_file_flaws, entry_mismatches=_server_mismatches, effect="may skip this server")
_MCP = Dialect("Cursor", "mcp", _MCP_FLAWS, loss="may start none of its servers")
_CLI = Dialect("Cursor", "settings", _cli_flaws, loss="may ignore the whole file, its permissions included")
_HOOKS = Dialect("Cursor", "settings", _hook_flaws, loss="may ignore the whole file")
_OTHER = Dialect("Cursor", "settings", lambda _: (), loss="may ignore the whole file")
