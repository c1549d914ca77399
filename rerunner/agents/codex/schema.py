"""The values in `config.toml` that keep Codex from starting. A key that we do not know is never one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rerunner.agents.codex.settings import SYSTEM_PROMPT_KEY, Settings
from rerunner.context.config_file import ConfigFile
from rerunner.context.model import Problem

Place = tuple[str, ...]
# Only a user's own config may set these.
REFUSED_KEYS = ("model_provider", "model_providers")


class _Type(NamedTuple):
    words: str
    fits: Callable[[Any], bool]


def _one_of(*words: str) -> _Type:
    return _Type("one of " + ", ".join(f"`{word}`" for word in words), lambda value: value in words)


_TEXT = _Type("a string", lambda value: isinstance(value, str))
_FLAG = _Type("true or false", lambda value: isinstance(value, bool))
_TABLE = _Type("a table", lambda value: isinstance(value, dict))
_WHOLE = _Type("a whole number", lambda value: type(value) is int)
_NUMBER = _Type("a number", lambda value: type(value) in (int, float))
_TEXTS = _Type("a list of strings", lambda value: isinstance(value, list) and all(map(_TEXT.fits, value)))
_TEXT_TABLE = _Type("a table of strings", lambda value: _TABLE.fits(value) and _TEXTS.fits([*value.values()]))
_APPROVAL = _one_of("untrusted", "on-failure", "on-request", "never")
_KEYS = {
    **dict.fromkeys(("model", "model_reasoning_effort", "developer_instructions", SYSTEM_PROMPT_KEY), _TEXT),
    **dict.fromkeys(
        ("mcp_servers", "features", "shell_environment_policy", "sandbox_workspace_write"), _TABLE
    ),
    "model_context_window": _WHOLE,
    "project_doc_max_bytes": _Type(
        "a whole number of bytes", lambda value: _WHOLE.fits(value) and value >= 0
    ),
    "project_doc_fallback_filenames": _TEXTS,
    "sandbox_mode": _one_of("read-only", "workspace-write", "danger-full-access"),
    "approval_policy": _Type(_APPROVAL.words, lambda value: _APPROVAL.fits(value) or _TABLE.fits(value)),
    "web_search": _TEXT,
}
_FEATURE = _Type(_FLAG.words, lambda value: _FLAG.fits(value) or _TABLE.fits(value))
_SERVER_KEYS = {
    **dict.fromkeys(("command", "url", "cwd", "bearer_token_env_var"), _TEXT),
    **dict.fromkeys(("args", "enabled_tools", "disabled_tools"), _TEXTS),
    **dict.fromkeys(("env", "http_headers"), _TEXT_TABLE),
    **dict.fromkeys(("enabled", "required"), _FLAG),
    **dict.fromkeys(("startup_timeout_sec", "tool_timeout_sec"), _NUMBER),
}


def fatal_problems(settings: Settings) -> Iterator[Problem]:
    for file in settings.files.values():
        if file.dropped:
            yield from file.problems
    for place, clause, fix in _mismatches(settings):
        file = setter(settings, place)
        yield Problem(
            kind="invalid",
            path=file.path,
            line=line_of(file, place),
            message=f"`{'.'.join(place)}` {clause}, so Codex does not start.",
            fix=fix,
            certain=True,
            identity=f"config.toml {place} {clause}",
        )


def _mismatches(settings: Settings) -> Iterator[tuple[Place, str, str]]:
    yield from _wrong_types((), settings.values, _KEYS)
    features, servers = settings.table("features"), settings.table("mcp_servers")
    yield from _wrong_types(("features",), features, dict.fromkeys(features, _FEATURE))
    yield from _wrong_types(("mcp_servers",), servers, dict.fromkeys(servers, _TABLE))
    for name, server in servers.items():
        if isinstance(server, dict):
            yield from _wrong_types(("mcp_servers", name), server, _SERVER_KEYS)
            if ("command" in server) == ("url" in server):
                has = "both `command` and `url`" if "url" in server else "neither `command` nor `url`"
                yield ("mcp_servers", name), f"has {has}", "Give it exactly one of them."


def _wrong_types(
    place: Place, table: dict[str, Any], types: dict[str, _Type]
) -> Iterator[tuple[Place, str, str]]:
    for key, wanted in types.items():
        if key in table and not wanted.fits(table[key]):
            yield (*place, key), f"is not {wanted.words}", f"Make it {wanted.words}."


def setter(settings: Settings, place: Place) -> ConfigFile:
    """The strongest file that has this key."""
    return next(file for file in reversed(settings.files.values()) if _has(file.values, place))


def _has(value: Any, place: Place) -> bool:
    return not place or (isinstance(value, dict) and place[0] in value and _has(value[place[0]], place[1:]))


def line_of(file: ConfigFile, place: Place) -> int:
    """The TOML reader keeps no positions, so each part of the key is looked for after the one before."""
    at = 0
    for key in place:
        pattern = rf"""(?:^|[\[.{{,])[ \t]*["']?({re.escape(key)})["']?[ \t]*[=.\]]"""
        if hit := re.compile(pattern, re.MULTILINE).search(file.text, at):
            at = hit.end(1)
    return file.text.count("\n", 0, at) + 1
