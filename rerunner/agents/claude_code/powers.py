"""What a setting, hook or server lets Claude Code do, or keeps it from doing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rerunner.agents.claude_code.settings_schema import is_rule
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
    "permissions.additionalDirectories": "Opens to the agent",
    "enabledMcpjsonServers": "Approves the MCP server",
    "sandbox.excludedCommands": "Runs outside the sandbox",
    "sandbox.network.allowedDomains": "Lets the sandbox reach",
    **dict.fromkeys(("statusLine.command", "fileSuggestion.command", "otelHeadersHelper"), "Runs"),
    **dict.fromkeys(("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport"), "Runs, for credentials,"),
}
_SWITCHES = {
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


def setting_powers(name: str, value: Any) -> Iterator[Power]:
    entries = value if isinstance(value, list) else [value]
    if name in _RULES:
        yield from (_RULES[name]._replace(subject=rule) for rule in entries if is_rule(rule))
    elif name in _GAINS:
        yield from (Power(_GAINS[name], str(entry)) for entry in entries)
    elif name.startswith("enabledPlugins.") and value is True:
        yield Power("Enables the plugin", name.partition(".")[2])
    elif isinstance(value, str | bool) and (name, value) in _SWITCHES:
        yield _SWITCHES[name, value]


def hook_powers(name: str, hooks: list[dict[str, Any]]) -> Iterator[Power]:
    for hook in hooks:
        if hook["type"] == "command":
            yield Power(f"On `{name}`, runs", " ".join(command_words(hook)))
        elif hook["type"] in ("prompt", "agent"):
            yield Power(f"On `{name}`, asks a model", hook["prompt"])
        else:
            called = hook["url"] if hook["type"] == "http" else f"{hook['server']} {hook['tool']}"
            yield Power(f"On `{name}`, calls", called)


def server_powers(name: str, entry: dict[str, Any]) -> Iterator[Power]:
    if entry.get("type", "stdio") == "stdio":
        yield from mcp_powers(name, command_words(entry), None, entry.get("env", ()))
        return
    yield from mcp_powers(name, (), entry["url"], entry.get("headers", ()))
    if "headersHelper" in entry:
        yield Power("Runs, for credentials,", entry["headersHelper"])
