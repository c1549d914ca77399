"""What a setting, hook or server lets Claude Code do, or keeps it from doing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rerunner.agents.claude_code.settings_schema import is_rule
from rerunner.agents.powers import SettingPowers
from rerunner.common.values import Table
from rerunner.context.config_items import command_words, mcp_powers
from rerunner.context.model import Power

_DENIES = "No longer denies"
_RULES = {
    "permissions.allow": Power("Allows"),
    "permissions.deny": Power(_DENIES, restricts=True),
    "permissions.ask": Power("No longer asks about", restricts=True, outdone_by=_DENIES),
}
# Settings whose value, or each entry of it, is something gained.
_GAINS = {
    "permissions.additionalDirectories": Power("Opens to the agent"),
    "enabledMcpjsonServers": Power("Approves the MCP server"),
    "sandbox.excludedCommands": Power("Runs outside the sandbox"),
    "sandbox.network.allowedDomains": Power("Lets the sandbox reach"),
    **dict.fromkeys(("statusLine.command", "fileSuggestion.command", "otelHeadersHelper"), Power("Runs")),
    **dict.fromkeys(
        ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"), Power("Runs, for credentials,")
    ),
}
_SWITCHES: dict[tuple[str, str | bool], Power] = {
    ("permissions.defaultMode", "acceptEdits"): Power("Edits files without asking"),
    ("permissions.defaultMode", "auto"): Power("Lets a model approve tool calls"),
    ("permissions.defaultMode", "bypassPermissions"): Power("Bypasses permission prompts"),
    ("permissions.disableBypassPermissionsMode", "disable"): Power(
        "No longer forbids bypassing permissions", restricts=True
    ),
    ("enableAllProjectMcpServers", True): Power("Approves every MCP server of the project"),
    ("disableAllHooks", True): Power("Turns every hook off"),
    ("sandbox.enabled", True): Power("No longer turns the sandbox on", restricts=True),
    ("sandbox.allowUnsandboxedCommands", False): Power("Lets commands leave the sandbox", restricts=True),
}
_POWERS = SettingPowers(_RULES | _GAINS, _SWITCHES)


def setting_powers(name: str, value: Any) -> Iterator[Power]:
    if name.startswith("enabledPlugins.") and value is True:
        yield Power("Enables the plugin", name.partition(".")[2])
    yield from (power for power in _POWERS(name, value) if name not in _RULES or is_rule(power.subject))


def hook_powers(name: str, hooks: list[Table]) -> Iterator[Power]:
    for hook in hooks:
        if hook["type"] == "command":
            yield Power(f"On `{name}`, runs", " ".join(command_words(hook)))
        elif hook["type"] in ("prompt", "agent"):
            yield Power(f"On `{name}`, asks a model", hook["prompt"])
        else:
            called = hook["url"] if hook["type"] == "http" else f"{hook['server']} {hook['tool']}"
            yield Power(f"On `{name}`, calls", called)


def server_powers(name: str, entry: Table) -> Iterator[Power]:
    if entry.get("type", "stdio") == "stdio":
        yield from mcp_powers(name, command_words(entry), None, entry.get("env", ()))
        return
    yield from mcp_powers(name, (), entry["url"], entry.get("headers", ()))
    if "headersHelper" in entry:
        yield Power("Runs, for credentials,", entry["headersHelper"])
