"""Finds the frontmatter of an agent's file that OpenCode accepts and ignores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.subagents import field_problem, own_tool_name, plain, quoted, respellings
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_dict
from rerunner.context.model import ContextItem, Problem
from rerunner.context.skill_files import read_frontmatter

_KEYS = ("description", "mode", "model", "tools", "permission", "temperature", "steps", "disable", "hidden")
_TOOL_LISTS = ("allowedtools", "disallowedtools", "deniedtools", "disabledtools")
_TOOLS = ("read", "edit", "write", "bash", "grep", "glob", "webfetch", "websearch", "skill", "task")


def unread_frontmatter(item: ContextItem) -> Iterator[Problem]:
    """Reports frontmatter that is not YAML, which costs the agent all of its fields."""
    header = read_frontmatter(item.text)
    if header.fields:
        message = (
            f"OpenCode cannot read this frontmatter, so the agent `{item.name}` loses {quoted(header.fields)}"
            " and runs with the default permissions."
        )
        fix = 'Put keys and values that hold punctuation in quotes: `"*": deny`.'
        yield replace(field_problem(item, "", message, fix, "unread"), line=header.broken_at)


def ignored_fields(item: ContextItem, fields: Table) -> Iterator[Problem]:
    """Yields the keys that OpenCode ignores, and the limits on tools that it does not have."""
    for key, value in fields.items():
        if plain(key) in _TOOL_LISTS and value and fields.keys().isdisjoint(("tools", "permission")):
            effect, fix = "keeps every tool", "Deny tools under `permission`, as in `bash: deny`."
        elif (meant := near_miss(key, _KEYS)) and meant not in fields:
            effect = "keeps every tool" if meant in ("tools", "permission") else f"has no `{meant}`"
            effect = f"has no `{meant}`" if fields.keys() & {"tools", "permission"} else effect
            fix = f"Rename the key to `{meant}`."
        else:
            continue
        message = f"`{key}` is not a field of OpenCode's, so the agent `{item.name}` {effect}."
        yield field_problem(item, key, message, fix, f"key {key}")
    yield from _idle_limits(item, as_dict(fields, "tools"), as_dict(fields, "permission"))


def _idle_limits(item: ContextItem, tools: Table, permission: Table) -> Iterator[Problem]:
    limits = {
        "tools": [name for name, value in tools.items() if value is False],
        "permission": [name for name, value in permission.items() if value in ("deny", "ask")],
    }
    if any("*" in names for names in limits.values()):
        return
    # One permission covers every tool that writes. Only `tools` takes `write` and `patch` to mean it.
    settled = {*permission, *("edit" if name in ("write", "patch") else name for name in tools)}
    for key, names in limits.items():
        meant = {}
        for name in names:
            own = own_tool_name(name, "opencode", _TOOLS) if "*" not in name else None
            own = "edit" if own == "write" or (key, name) == ("permission", "write") else own
            if own and own not in settled:
                meant[name] = own
        if meant:
            message = (
                f"In `{key}`, OpenCode matches no tool to {quoted(meant)}, "
                f"so the agent `{item.name}` keeps {quoted(meant.values())}."
            )
            yield field_problem(item, key, message, respellings(meant), f"names in {key}")
