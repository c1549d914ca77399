"""Turns Gemini CLI's settings, hooks and MCP servers into context items."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.capabilities import SettingCapabilities
from rerunner.agents.gemini.settings import HOOK_EVENTS, Settings
from rerunner.agents.hook_scripts import HookScripts, guard_capabilities
from rerunner.common.values import Table, as_dict, as_dicts
from rerunner.context.commands import command_references
from rerunner.context.config_items import (
    command_words,
    config_item,
    dropped_item,
    mcp_capabilities,
    setting_items,
)
from rerunner.context.model import Capability, ContextItem, Reference
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree

_CAPABILITIES = SettingCapabilities(
    {
        "tools.allowed": Capability("Allows"),
        "tools.exclude": Capability("No longer excludes", restricts=True),
        "mcp.excluded": Capability("No longer excludes the MCP server", restricts=True),
        "context.includeDirectories": Capability("Opens to the agent"),
        **dict.fromkeys(
            ("tools.discoveryCommand", "tools.callCommand", "mcp.serverCommand"), Capability("Runs")
        ),
    },
    {
        ("general.defaultApprovalMode", "auto_edit"): Capability("Edits files without asking"),
        ("security.disableYoloMode", True): Capability(
            "No longer forbids approving every call", restricts=True
        ),
        ("hooksConfig.enabled", False): Capability("Turns every hook off"),
        ("tools.sandbox", True): Capability("No longer turns the sandbox on", restricts=True),
    },
)


def configuration(tree: Tree, cwd: str, settings: Settings) -> tuple[list[ContextItem], list[Reference]]:
    """Returns the configuration's context items and the scripts that it names."""
    file = settings.file
    if file.dropped:
        return [dropped_item(tree, "setting", file)], []
    items: list[ContextItem] = []
    commands: list[tuple[Table, str | None]] = []
    for name, entry in as_dict(settings.file.values, "mcpServers").items():
        problem = _server_problem(name, entry, settings)
        items.append(
            config_item("mcp_server", name, file.path, entry, _server_capabilities(name, entry), problem)
        )
        if not problem:
            commands.append((entry, repo_path(cwd, str(entry.get("cwd", ".")))))
    items += setting_items([file], _CAPABILITIES, skip=("$schema", "mcpServers", "hooks"))
    scripts = HookScripts(tree, cwd, "(?:GEMINI|CLAUDE)_PROJECT_DIR")
    for name, event, hook in _hooks(settings):
        problem = _hook_problem(hook, settings)
        capabilities = [Capability(f"On `{name}`, runs", hook["command"])]
        capabilities += guard_capabilities(event, hook["command"])
        items.append(config_item("hook", name, file.path, hook, capabilities, problem))
        if not problem:
            scripts.add(file.path, event, hook)
    references = [
        reference
        for entry, folder in commands
        if folder is not None and "$" not in folder
        for reference in command_references(
            file.path, command_words(entry), folder, "(?:GEMINI|CLAUDE)_PROJECT_DIR"
        )
    ]
    references += (replace(reference, fails_closed=True) for reference in scripts.references)
    return items + scripts.items, references


def _server_problem(name: str, entry: object, settings: Settings) -> str | None:
    allowed = settings.strings("mcp.allowed")
    if name in settings.strings("mcp.excluded"):
        return "`mcp.excluded` lists it"
    if allowed and name not in allowed:
        return "`mcp.allowed` does not list it"
    if not isinstance(entry, dict) or not any(entry.get(key) for key in ("command", "url", "httpUrl")):
        return "it has no `command`, `url` or `httpUrl`"
    return None


def _server_capabilities(name: str, entry: Table) -> Iterator[Capability]:
    url = entry.get("httpUrl") or entry.get("url")
    given = as_dict(entry, "headers" if url else "env")
    yield from mcp_capabilities(name, command_words(entry), str(url) if url else None, given)
    if entry.get("trust") is True:
        yield Capability("Approves every tool of the MCP server", name)


def _hooks(settings: Settings) -> Iterator[tuple[str, str, Table]]:
    """Yields each hook after its name and its event with the matcher. Names are numbered to differ."""
    counts: dict[str, int] = {}
    for event in HOOK_EVENTS:
        for group in as_dicts(settings.get(f"hooks.{event}")):
            name = f"{event}({group['matcher']})" if group.get("matcher") else event
            for hook in as_dicts(group.get("hooks")):
                if isinstance(hook.get("command"), str):
                    counts[name] = counts.get(name, 0) + 1
                    yield name if counts[name] == 1 else f"{name} {counts[name]}", name, hook


def _hook_problem(hook: Table, settings: Settings) -> str | None:
    if settings.get("hooksConfig.enabled") is False:
        return "`hooksConfig.enabled` is false"
    if hook.get("type") != "command":
        return 'its `type` is not `"command"`'
    is_disabled = (hook.get("name") or hook["command"]) in settings.strings("hooksConfig.disabled")
    return "`hooksConfig.disabled` lists it" if is_disabled else None
