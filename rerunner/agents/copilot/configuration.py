"""Turns Copilot CLI's settings, hooks and MCP servers into context items."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rerunner.agents.capabilities import SettingCapabilities
from rerunner.agents.copilot.settings import (
    CLAUDE_SETTINGS_FILES,
    HOOKS,
    HOOKS_FOLDER,
    MCP_FILES,
    SERVERS,
    SETTINGS_FILES,
    Settings,
    read_json,
    server_mismatches,
    servers_of,
)
from rerunner.agents.hook_scripts import HookScripts, guard_capabilities
from rerunner.common.values import Table, as_dict, as_dicts
from rerunner.context.commands import command_references
from rerunner.context.config_file import ConfigFile
from rerunner.context.config_items import (
    command_words,
    config_item,
    dropped_item,
    mcp_capabilities,
    setting_items,
)
from rerunner.context.model import Capability, ContextItem, Problem, Reference
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join

_ROOT_VARIABLE = "(?:COPILOT|CLAUDE)_PROJECT_DIR"
_CAPABILITIES = SettingCapabilities(
    {"disabledMcpServers": Capability("No longer turns off the MCP server", restricts=True)},
    {("disableAllHooks", True): Capability("Turns every hook off")},
)


class Configuration:
    """The settings and hooks of the root, and the MCP servers of each directory in `chain`."""

    def __init__(self, tree: Tree, chain: Sequence[str], settings: Settings) -> None:
        self._tree, self._chain, self._settings = tree, chain, settings
        self.items: list[ContextItem] = []
        self.references: list[Reference] = []
        self.problems: list[Problem] = []
        # Every place where a file is looked for, links included.
        self.named = [join(chain[0], name) for name in (*SETTINGS_FILES, *CLAUDE_SETTINGS_FILES)]
        self._add_servers()
        self._add_settings()
        self._add_hooks()

    def _add_servers(self) -> None:
        """Of two servers with one name, the one nearer the starting directory wins."""
        winners: dict[str, str] = {}
        for directory in reversed(self._chain):
            self.named += (names := [join(directory, name) for name in MCP_FILES])
            found = [(name, file) for name in names if (file := read_json(self._tree, name, SERVERS))]
            for named, file in found[:1]:
                # `.mcp.json` is Claude Code's as well, and may be meant for that alone.
                is_own = named == names[1]
                self.problems += (replace(each, certain=each.certain and is_own) for each in file.problems)
                self.items += [dropped_item(self._tree, "mcp_server", file)] if file.dropped else []
                for name, entry in servers_of(file.values)[1].items():
                    self._add_server(file.path, name, entry, self._server_problem(file, name, entry, winners))
            for _, file in found[1:]:
                if file.path != found[0][1].path:
                    for name, entry in servers_of(file.values)[1].items():
                        self._add_server(file.path, name, entry, f"{names[0]} hides this file")

    def _server_problem(self, file: ConfigFile, name: str, entry: Any, winners: dict[str, str]) -> str | None:
        if wrong := server_mismatches(entry, (name,)):
            return wrong[0].clause
        if winners.setdefault(name, file.path) != file.path:
            return f"{winners[name]} has one of the same name"
        if self._settings.disables(name):
            return "`disabledMcpServers` lists it"
        if entry.get("disabled") is True:
            return "`disabled` is true"
        if " " in name:
            return "its name has a space"
        return "its `tools` is empty" if entry.get("tools") == [] else None

    def _add_server(self, path: str, name: str, entry: Any, problem: str | None) -> None:
        if problem:
            self.items.append(config_item("mcp_server", name, path, entry, problem=problem))
            return
        url, words = entry.get("url"), command_words(entry)
        capabilities = mcp_capabilities(name, words, url, as_dict(entry, "headers" if url else "env"))
        self.items.append(config_item("mcp_server", name, path, entry, capabilities))
        folder = repo_path(self._chain[-1], entry.get("cwd", "."))
        if folder is not None and "$" not in folder:
            found = command_references(path, words, folder, _ROOT_VARIABLE)
            self.references += (replace(each, certain=each.certain and not folder) for each in found)

    def _add_settings(self) -> None:
        own = self._settings.own
        self.problems += (problem for file in own for problem in file.problems)
        self.items += (dropped_item(self._tree, "setting", file) for file in own if file.dropped)
        shared = [
            replace(file, values={"disableAllHooks": file.values["disableAllHooks"]})
            for file in self._settings.claude
            if "disableAllHooks" in file.values
        ]
        self.items += setting_items([*shared, *own], _CAPABILITIES, skip=("$schema", "hooks"))

    def _add_hooks(self) -> None:
        root, counts = self._chain[0], Counter[str]()
        scripts = HookScripts(self._tree, root, _ROOT_VARIABLE)
        all_off = self._settings.get("disableAllHooks", with_claude=True) is True
        files = {
            file.path: file for file in (*self._hook_files(), *self._settings.own, *self._settings.claude)
        }
        for file in files.values():
            is_off = all_off or (file.values.get("disableAllHooks") is True and HOOKS_FOLDER in file.path)
            for event, hook in _hooks(file.values):
                counts[event] += 1
                name = event if counts[event] == 1 else f"{event} {counts[event]}"
                command = hook.get("bash") or hook.get("command") or hook.get("exec")
                problem = "`disableAllHooks` is true" if is_off else _hook_problem(hook)
                capabilities = []
                if isinstance(command, str) and not problem:
                    capabilities = [Capability(f"On `{event}`, runs", command)]
                    capabilities += guard_capabilities(event, command)
                    in_root = hook.get("cwd", ".") in (".", "./", "")
                    scripts.add(file.path, event, {**hook, "command": command}, certain=in_root)
                self.items.append(config_item("hook", name, file.path, hook, capabilities, problem))
        self.items += scripts.items
        # Unlike the other agents, this one starts a script that has no run bit.
        self.references += (replace(each, needs_run_bit=False) for each in scripts.references)

    def _hook_files(self) -> Iterator[ConfigFile]:
        folder = join(self._chain[0], HOOKS_FOLDER)
        for named in self._tree.walk(folder):
            if not named.endswith(".json") or "/." in named[len(folder) :]:
                continue
            self.named.append(named)
            file = read_json(self._tree, named, HOOKS)
            # A script's data may lie here too.
            if file and '"hooks"' in file.text:
                self.problems += file.problems
                self.items += [dropped_item(self._tree, "hook", file)] if file.dropped else []
                yield file


def _hooks(values: Table) -> Iterator[tuple[str, Table]]:
    """Yields each hook after its event and matcher. Claude Code's groups work too."""
    for event, entries in as_dict(values, "hooks").items():
        for entry in as_dicts(entries):
            name = f"{event}({entry['matcher']})" if entry.get("matcher") else event
            yield from ((name, hook) for hook in (as_dicts(entry["hooks"]) if "hooks" in entry else [entry]))


def _hook_problem(hook: Table) -> str | None:
    if hook.get("type", "command") != "command":
        return None
    if not any(key in hook for key in ("bash", "powershell", "command", "exec")):
        return "it has no `bash`, `powershell`, `command` or `exec`"
    return "its `timeoutSec` is not a number" if isinstance(hook.get("timeoutSec"), str) else None
