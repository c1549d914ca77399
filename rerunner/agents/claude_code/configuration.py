"""Turns Claude Code's settings, hooks and MCP servers into context items, with their capabilities."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rerunner.agents.capabilities import SettingCapabilities
from rerunner.agents.claude_code.frontmatter import Frontmatter
from rerunner.agents.claude_code.hooks import working_hooks
from rerunner.agents.claude_code.mcp import McpServer, declared_servers, mcp_files
from rerunner.agents.claude_code.schema import is_rule
from rerunner.agents.claude_code.settings import settings_files
from rerunner.agents.hook_scripts import HookScripts, guard_capabilities
from rerunner.common.values import Table, as_dict, as_text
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
from rerunner.repo.tree import Tree, is_within, join

_DENIES = "No longer denies"
_RULES = {
    "permissions.allow": Capability("Allows"),
    "permissions.deny": Capability(_DENIES, restricts=True),
    "permissions.ask": Capability("No longer asks about", restricts=True, outdone_by=_DENIES),
}
# Settings whose value, or each entry of it, is something gained.
_GAINS = {
    "permissions.additionalDirectories": Capability("Opens to the agent"),
    "enabledMcpjsonServers": Capability("Approves the MCP server"),
    "sandbox.excludedCommands": Capability("Runs outside the sandbox"),
    "sandbox.network.allowedDomains": Capability("Lets the sandbox reach"),
    **dict.fromkeys(
        ("statusLine.command", "fileSuggestion.command", "otelHeadersHelper"), Capability("Runs")
    ),
    **dict.fromkeys(
        ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"), Capability("Runs, for credentials,")
    ),
}
_SWITCHES: dict[tuple[str, str | bool], Capability] = {
    ("permissions.defaultMode", "acceptEdits"): Capability("Edits files without asking"),
    ("permissions.defaultMode", "auto"): Capability("Lets a model approve tool calls"),
    ("permissions.defaultMode", "bypassPermissions"): Capability("Bypasses permission prompts"),
    ("permissions.disableBypassPermissionsMode", "disable"): Capability(
        "No longer forbids bypassing permissions", restricts=True
    ),
    ("enableAllProjectMcpServers", True): Capability("Approves every MCP server of the project"),
    ("disableAllHooks", True): Capability("Turns every hook off"),
    ("sandbox.enabled", True): Capability("No longer turns the sandbox on", restricts=True),
    ("sandbox.allowUnsandboxedCommands", False): Capability(
        "Lets commands leave the sandbox", restricts=True
    ),
}
_CAPABILITIES = SettingCapabilities(_RULES | _GAINS, _SWITCHES)


class Configuration(NamedTuple):
    """The configuration's context items, the scripts that it names and its problems."""

    items: list[ContextItem]
    references: list[Reference]
    problems: list[Problem]


def setting_capabilities(name: str, value: Any) -> Iterator[Capability]:
    """Yields what a setting allows or restricts."""
    if name.startswith("enabledPlugins.") and value is True:
        yield Capability("Enables the plugin", name.partition(".")[2])
    yield from (
        capability
        for capability in _CAPABILITIES(name, value)
        if name not in _RULES or is_rule(capability.subject)
    )


def hook_capabilities(name: str, hooks: list[Table]) -> Iterator[Capability]:
    """Yields what each hook runs, asks or calls."""
    for hook in hooks:
        if hook["type"] == "command":
            yield Capability(f"On `{name}`, runs", " ".join(command_words(hook)))
            # The call does not wait for one that runs in the background.
            if not hook.get("async"):
                yield from guard_capabilities(name, " ".join(command_words(hook)))
        elif hook["type"] in ("prompt", "agent"):
            yield Capability(f"On `{name}`, asks a model", hook["prompt"])
            yield from guard_capabilities(name, hook["prompt"])
        else:
            called = hook["url"] if hook["type"] == "http" else f"{hook['server']} {hook['tool']}"
            yield Capability(f"On `{name}`, calls", called)
            yield from guard_capabilities(name, called)


def server_capabilities(name: str, entry: Table) -> Iterator[Capability]:
    """Yields what an MCP server starts or connects to."""
    if entry.get("type", "stdio") == "stdio":
        yield from mcp_capabilities(name, command_words(entry), None, entry.get("env", ()))
        return
    yield from mcp_capabilities(name, (), entry["url"], entry.get("headers", ()))
    if "headersHelper" in entry:
        yield Capability("Runs, for credentials,", entry["headersHelper"])


def _program(server: McpServer, cwd: str) -> Iterator[Reference]:
    """Yields the server's program, if it is given by a path in the repository."""
    written = as_text(server.entry, "command")
    if "/" in written and not written.startswith(("/", "~")) and (target := repo_path(cwd, written)):
        yield Reference(
            kind="command",
            path=server.file.path,
            written=written,
            target=target,
            incidental=True,
            optional=True,
            needs_run_bit=True,
            starts_server=True,
            certain=False,
        )


def configuration(tree: Tree, cwd: str, settings: Table, headers: Mapping[str, Frontmatter]) -> Configuration:
    """Reads the settings, hooks and MCP servers that apply in `cwd`. `headers` may hold more hooks."""
    items: list[ContextItem] = []
    commands: list[tuple[ConfigFile, Table]] = []
    programs: list[Reference] = []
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
            programs += _program(server, cwd)
    items += (dropped_item(tree, "mcp_server", file) for file in server_files if file.dropped)
    items += (dropped_item(tree, "setting", file) for file in files if file.dropped)
    items += setting_items(files, setting_capabilities, skip=("hooks", "$schema"))
    hooks_off = "`disableAllHooks` is set" if settings.get("disableAllHooks") else None
    scripts = HookScripts(tree, cwd, "CLAUDE_PROJECT_DIR", as_dict(settings, "env"))
    for file in files:
        for name, hooks in working_hooks(file.values).items():
            items.append(
                config_item("hook", name, file.path, hooks, hook_capabilities(name, hooks), hooks_off)
            )
            if hooks_off:
                commands += ((file, hook) for hook in hooks)
            else:
                for hook in hooks:
                    scripts.add(file.path, name, hook)
        commands += ((file, file.values.get(key, {})) for key in ("statusLine", "fileSuggestion"))
    for path, header in () if hooks_off else headers.items():
        for name, hooks in working_hooks(header.fields).items():
            for hook in hooks:
                # One that lies elsewhere may be written for a project that has the script.
                scripts.add(path, name, hook, certain=is_within(path, join(cwd, ".claude")))
    references = [
        reference
        for file, entry in commands
        for reference in command_references(file.path, command_words(entry), cwd, "CLAUDE_PROJECT_DIR")
    ]
    problems = [problem for file in (*files, *server_files) for problem in file.problems]
    return Configuration(items + scripts.items, references + programs + scripts.references, problems)
