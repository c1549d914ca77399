"""What a setting, hook or server lets Claude Code do, or keeps it from doing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rerunner.agents.capabilities import SettingCapabilities
from rerunner.agents.claude_code.settings_schema import is_rule
from rerunner.common.values import Table
from rerunner.context.config_items import command_words, mcp_capabilities
from rerunner.context.model import Capability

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
_POWERS = SettingCapabilities(_RULES | _GAINS, _SWITCHES)


def setting_capabilities(name: str, value: Any) -> Iterator[Capability]:
    if name.startswith("enabledPlugins.") and value is True:
        yield Capability("Enables the plugin", name.partition(".")[2])
    yield from (power for power in _POWERS(name, value) if name not in _RULES or is_rule(power.subject))


def hook_capabilities(name: str, hooks: list[Table]) -> Iterator[Capability]:
    for hook in hooks:
        if hook["type"] == "command":
            yield Capability(f"On `{name}`, runs", " ".join(command_words(hook)))
        elif hook["type"] in ("prompt", "agent"):
            yield Capability(f"On `{name}`, asks a model", hook["prompt"])
        else:
            called = hook["url"] if hook["type"] == "http" else f"{hook['server']} {hook['tool']}"
            yield Capability(f"On `{name}`, calls", called)


def server_capabilities(name: str, entry: Table) -> Iterator[Capability]:
    if entry.get("type", "stdio") == "stdio":
        yield from mcp_capabilities(name, command_words(entry), None, entry.get("env", ()))
        return
    yield from mcp_capabilities(name, (), entry["url"], entry.get("headers", ()))
    if "headersHelper" in entry:
        yield Capability("Runs, for credentials,", entry["headersHelper"])
