"""Finds the configuration values at which OpenCode refuses to start. Unknown keys always pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from rerunner.agents.opencode.no_effect import no_effect_flaws
from rerunner.common.values import Table, as_dict, at
from rerunner.context.config_file import Dialect, Flaw
from rerunner.context.shapes import (
    BOOLEAN,
    OBJECT,
    POSITIVE,
    STRING,
    STRING_TABLE,
    STRINGS,
    Mismatch,
    Shape,
    mismatches,
    object_with,
    one_of,
    table_of,
)

_ACTION = one_of("allow", "ask", "deny")


def _action_or_table(each: Shape) -> Shape:
    return Shape(
        f"{_ACTION.expected}, or an object",
        lambda value: OBJECT.fits(value) or _ACTION.fits(value),
        each=each,
    )


_PERMISSION = _action_or_table(_action_or_table(_ACTION))
_COLORS = re.compile("#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info")
_COLOR = Shape(
    '`"#RRGGBB"` in quotes, or a theme colour such as `"primary"`',
    lambda value: isinstance(value, str) and bool(_COLORS.fullmatch(value)),
)
AGENT = object_with(
    {
        **dict.fromkeys(("prompt", "description"), STRING),
        **dict.fromkeys(("disable", "hidden"), BOOLEAN),
        "mode": one_of("subagent", "primary", "all"),
        "tools": table_of(BOOLEAN),
        "steps": POSITIVE,
        "color": _COLOR,
        "permission": _PERMISSION,
    }
)
_TYPE = one_of("local", "remote")
_SERVERS = {
    "local": object_with({"command": STRINGS, "environment": STRING_TABLE}, ("command",)),
    "remote": object_with({"url": STRING, "headers": STRING_TABLE}, ("url",)),
}
_CONFIG = object_with(
    {
        **dict.fromkeys(("small_model", "default_agent", "username", "shell"), STRING),
        **dict.fromkeys(("instructions", "disabled_providers", "enabled_providers"), STRINGS),
        "share": one_of("manual", "auto", "disabled"),
        "snapshot": BOOLEAN,
        "model": Shape("a string, as provider/model", lambda value: isinstance(value, str | dict)),
        "agent": table_of(AGENT),
        "command": table_of(object_with({"template": STRING}, ("template",))),
        "provider": table_of(OBJECT),
        "mcp": OBJECT,
        "permission": _PERMISSION,
        "tools": table_of(BOOLEAN),
    }
)
# In the newer layout, these keys of `mcp` are not servers.
NOT_SERVERS = ("servers", "timeout")


def _flaws(values: Table) -> Iterator[Flaw]:
    for mismatch in (*mismatches(values, _CONFIG), *_server_mismatches(as_dict(values, "mcp"))):
        value: Any = values
        for step in mismatch.place:
            value = value[step]
        # What a variable or a file will put there is not known.
        is_placeholder = isinstance(value, str) and value.startswith(("{env:", "{file:"))
        if not (is_placeholder and "this word" in mismatch.clause):
            yield Flaw(mismatch)
    if "permissions" in values:
        yield Flaw(
            Mismatch(("permissions",), "`permissions` is OpenCode 2's key", "Write rules under `permission`.")
        )
    if "mcpServers" in values:
        slip = Mismatch(("mcpServers",), "`mcpServers` is another agent's key", "Move the servers to `mcp`.")
        yield Flaw(slip, "ignores it", certain=False)
    yield from no_effect_flaws(values)


def _server_mismatches(servers: Table) -> Iterator[Mismatch]:
    for name, server in servers.items():
        # With `enabled` alone, an entry switches a server that is defined elsewhere.
        if name in NOT_SERVERS or BOOLEAN.fits(at(server, "enabled")):
            continue
        untyped = list(mismatches(server, object_with({"type": _TYPE}, ("type",)), ("mcp", name)))
        yield from untyped or mismatches(server, _SERVERS[server["type"]], ("mcp", name))


DIALECT = Dialect(
    "OpenCode", "opencode config", _flaws, "refuses to start", comments=True, trailing_commas=True
)
