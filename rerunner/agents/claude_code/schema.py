"""Validates the settings that Claude Code is known to check. A wrong value costs the whole file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from rerunner.agents.claude_code.hooks import hook_flaws
from rerunner.agents.claude_code.no_effect import dead_rules
from rerunner.common.values import Table, at
from rerunner.context.config_file import Flaw
from rerunner.context.ignored import misspelled_keys
from rerunner.context.json_document import dotted_name
from rerunner.context.shapes import (
    BOOLEAN,
    LIST,
    OBJECT,
    POSITIVE,
    STRING,
    STRINGS,
    Mismatch,
    Shape,
    mismatches,
    object_with,
    one_of,
    table_of,
)

_RULE_LISTS = ("allow", "deny", "ask")
# A tool's name starts with a capital or, as an MCP tool's does, has an underscore.
_RULE = re.compile(r"(?:[^a-z()]|[^()_]*_)[^()]*(?:\(.*\))?", re.DOTALL)
_STRING_KEYS = (
    *("$schema", "model", "outputStyle", "agent", "language", "plansDirectory"),
    *("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "otelHeadersHelper"),
)
_BOOLEAN_KEYS = (
    *("disableAllHooks", "enableAllProjectMcpServers", "includeCoAuthoredBy", "includeGitInstructions"),
    *("alwaysThinkingEnabled", "respectGitignore", "autoMemoryEnabled", "spinnerTipsEnabled"),
    "disableBundledSkills",
)
_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
_PERMISSIONS = {
    **dict.fromkeys(_RULE_LISTS, LIST),
    "additionalDirectories": STRINGS,
    "defaultMode": one_of(*_MODES),
    "disableBypassPermissionsMode": one_of("disable"),
}
_SANDBOX = {
    **dict.fromkeys(("enabled", "autoAllowBashIfSandboxed", "allowUnsandboxedCommands"), BOOLEAN),
    "excludedCommands": STRINGS,
    "network": object_with({"allowedDomains": STRINGS}),
}
SETTINGS = object_with(
    {
        **dict.fromkeys(_STRING_KEYS, STRING),
        **dict.fromkeys(_BOOLEAN_KEYS, BOOLEAN),
        **dict.fromkeys(("claudeMdExcludes", "disabledMcpjsonServers", "enabledMcpjsonServers"), STRINGS),
        **dict.fromkeys(("companyAnnouncements", "availableModels"), LIST),
        **dict.fromkeys(("env", "fileSuggestion", "worktree"), OBJECT),
        "permissions": object_with(_PERMISSIONS),
        "sandbox": object_with(_SANDBOX),
        "statusLine": object_with({"type": one_of("command"), "command": STRING}, ("type", "command")),
        "skillOverrides": table_of(one_of("on", "name-only", "user-invocable-only", "off")),
        "enabledPlugins": table_of(Shape(BOOLEAN.expected, lambda value: isinstance(value, bool | list))),
        "attribution": Shape(
            "true, false or an object",
            lambda value: isinstance(value, bool | dict),
            {"commit": STRING, "pr": STRING},
        ),
        "skillListingBudgetFraction": Shape(
            "a number above 0 and at most 1", lambda value: POSITIVE.fits(value) and value <= 1
        ),
        **dict.fromkeys(
            ("cleanupPeriodDays", "skillListingMaxDescChars"),
            Shape("a whole number of 1 or more", lambda value: POSITIVE.fits(value) and value % 1 == 0),
        ),
    }
)
_KNOWN_KEYS = {
    "": (*SETTINGS.fields, "hooks", "extraKnownMarketplaces", "effortLevel"),
    "permissions": _PERMISSIONS,
    "sandbox": (*_SANDBOX, "filesystem"),
    "sandbox.network": ("allowedDomains", "deniedDomains"),
    "sandbox.filesystem": ("allowRead", "allowWrite", "denyRead", "denyWrite"),
}


def settings_flaws(values: Table) -> Iterator[Flaw]:
    """Yields every flaw of a settings file."""
    yield from map(Flaw, mismatches(values, SETTINGS))
    yield from hook_flaws(values)
    yield from (Flaw(stray, "ignores it", certain=False) for stray in _stray_keys(values))
    yield from (Flaw(rule, "skips this rule", certain=False) for rule in _malformed_rules(values))
    yield from misspelled_keys(values, _KNOWN_KEYS)
    yield from dead_rules(values)


def is_rule(rule: Any) -> bool:
    """Whether a value has the form of a permission rule."""
    return isinstance(rule, str) and bool(_RULE.fullmatch(rule))


def _stray_keys(values: Table) -> Iterator[Mismatch]:
    """Yields keys that are plainly misplaced. Any other may be a newer agent's."""
    for key in values:
        if key == "mcpServers":
            yield Mismatch((key,), f"`{key}` is not a setting", "Move the servers to `.mcp.json`.")
        elif key in _PERMISSIONS:
            yield Mismatch((key,), f"`{key}` is not a setting", "Move it into `permissions`.")


def _malformed_rules(values: Table) -> Iterator[Mismatch]:
    for key in _RULE_LISTS:
        rules = at(values, "permissions", key)
        for index, rule in enumerate(rules if isinstance(rules, list) else ()):
            if not is_rule(rule):
                place = ("permissions", key, index)
                fix = "Write `Tool` or `Tool(content)`, with a capital letter: `Bash(npm test)`."
                yield Mismatch(place, f"`{dotted_name(place)}` is not a permission rule", fix)
