"""Finds the values in `config.toml` that keep Codex from starting. Unknown keys always pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rerunner.agents.codex.settings import SYSTEM_PROMPT_KEY, Settings
from rerunner.common.values import at
from rerunner.context.config_file import MAX_PROBLEMS, ConfigFile
from rerunner.context.json_document import dotted_name
from rerunner.context.model import Problem
from rerunner.context.shapes import (
    BOOLEAN,
    OBJECT,
    STRING,
    STRINGS,
    Mismatch,
    Shape,
    mismatches,
    object_with,
    one_of,
)

# Only a user's own config may set these.
REFUSED_KEYS = ("model_provider", "model_providers")


_TABLE = Shape("a table", OBJECT.fits)
_NUMBER = Shape("a number", lambda value: type(value) in (int, float))
_WHOLE = Shape("a whole number", lambda value: type(value) is int)


def _or_table(shape: Shape) -> Shape:
    return Shape(shape.expected, lambda value: shape.fits(value) or _TABLE.fits(value))


_SERVER = {
    **dict.fromkeys(("command", "url", "cwd", "bearer_token_env_var"), STRING),
    **dict.fromkeys(("args", "enabled_tools", "disabled_tools"), STRINGS),
    **dict.fromkeys(("env", "http_headers"), Shape("a table of strings", _TABLE.fits, each=STRING)),
    **dict.fromkeys(("enabled", "required"), BOOLEAN),
    **dict.fromkeys(("startup_timeout_sec", "tool_timeout_sec"), _NUMBER),
}
CONFIG = object_with(
    {
        **dict.fromkeys(("model", "model_reasoning_effort", "web_search"), STRING),
        **dict.fromkeys(("developer_instructions", SYSTEM_PROMPT_KEY), STRING),
        **dict.fromkeys(("shell_environment_policy", "sandbox_workspace_write"), _TABLE),
        "features": replace(_TABLE, each=_or_table(BOOLEAN)),
        "mcp_servers": replace(_TABLE, each=replace(_TABLE, fields=_SERVER)),
        "model_context_window": _WHOLE,
        "project_doc_max_bytes": Shape(
            "a whole number of bytes", lambda value: _WHOLE.fits(value) and value >= 0
        ),
        "project_doc_fallback_filenames": STRINGS,
        "sandbox_mode": one_of("read-only", "workspace-write", "danger-full-access"),
        "approval_policy": _or_table(one_of("untrusted", "on-failure", "on-request", "never")),
    }
)


def fatal_problems(settings: Settings) -> Iterator[Problem]:
    """Yields each problem that keeps Codex from starting."""
    for file in settings.files.values():
        if file.dropped:
            yield from file.problems
    for mismatch in islice(_mismatches(settings), MAX_PROBLEMS):
        # An entry of a list goes by its list, so that it is the same fault when it moves.
        keys = tuple(step for step in mismatch.place if isinstance(step, str))
        file = file_setting_key(settings, keys)
        yield Problem(
            kind="invalid",
            path=file.path,
            line=line_of(file, keys),
            message=f"{mismatch.clause}, so Codex does not start.",
            fix=mismatch.fix,
            certain=True,
            identity=f"config.toml {keys} {mismatch.fix}",
        )


def _mismatches(settings: Settings) -> Iterator[Mismatch]:
    yield from mismatches(settings.values, CONFIG)
    for name, server in settings.table("mcp_servers").items():
        if isinstance(server, dict) and ("command" in server) == ("url" in server):
            has = "both `command` and `url`" if "url" in server else "neither `command` nor `url`"
            place = ("mcp_servers", name)
            yield Mismatch(place, f"`{dotted_name(place)}` has {has}", "Give it exactly one of them.")


def file_setting_key(settings: Settings, keys: tuple[str, ...]) -> ConfigFile:
    """The strongest file that has this key."""
    return next(file for file in reversed(settings.files.values()) if at(file.values, *keys) is not None)


def line_of(file: ConfigFile, keys: tuple[str, ...]) -> int:
    """Finds the line of a dotted key by searching the text, as the TOML reader keeps no positions."""
    start = 0
    for key in keys:
        pattern = rf"""(?:^|[\[.{{,])[ \t]*["']?({re.escape(key)})["']?[ \t]*[=.\]]"""
        if hit := re.compile(pattern, re.MULTILINE).search(file.text, start):
            start = hit.end(1)
    return file.text.count("\n", 0, start) + 1
