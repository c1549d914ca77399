"""What the agents' checks of subagent files share: each other's tool names, and how a fault is reported."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from rerunner.common.text import listed, near_miss
from rerunner.context.model import ContextItem, Problem

_MAX_NAMED = 5


class _Tool(NamedTuple):
    claude_code: str
    gemini: str
    opencode: str
    # What other agents call it.
    others: str = ""


_TOOLS = (
    _Tool("Read", "read_file", "read", "view"),
    _Tool("Write", "write_file", "write", "create_file"),
    _Tool("Edit", "replace", "edit", "edit_file edit_files apply_patch str_replace"),
    _Tool("Bash", "run_shell_command", "bash", "shell exec_command execute run_commands run_terminal_cmd"),
    _Tool("Grep", "grep_search", "grep", "search_file_content"),
    _Tool("Glob", "glob", "glob", "file_search"),
    _Tool("WebFetch", "web_fetch", "webfetch", "fetch"),
    _Tool("WebSearch", "google_web_search", "websearch"),
    _Tool("Skill", "activate_skill", "skill"),
    _Tool("Agent", "invoke_agent", "task", "spawn_agent"),
)


def plain(name: str) -> str:
    """Returns a name without its letter case and separators."""
    return re.sub("[-_ ]", "", name).lower()


_BY_NAME = {plain(name): tool for tool in _TOOLS for name in " ".join(tool).split()}


def own_tool_name(
    name: str, agent: Literal["claude_code", "gemini", "opencode"], known: Collection[str]
) -> str | None:
    """Returns what `agent` calls a tool that is misspelled, or named as another agent names it."""
    if name in known:
        return None
    tool = _BY_NAME.get(plain(name))
    return str(getattr(tool, agent)) if tool else near_miss(name, known)


def quoted(names: Iterable[str]) -> str:
    """Lists the first few names as code."""
    return listed([name[:60] for name in dict.fromkeys(names)], _MAX_NAMED)


def respellings(meant: dict[str, str]) -> str:
    """Words the fix for wrong names, given the right name for each."""
    pairs = list(meant.items())[:_MAX_NAMED]
    return f"Write {', '.join(f'`{right}` for `{wrong}`' for wrong, right in pairs)}."


def field_problem(item: ContextItem, key: str, message: str, fix: str, identity: str) -> Problem:
    """Builds a warning at the line of `key`. It never blocks: another version may accept the field."""
    field = re.search(rf"""(?m)^[\["']?{re.escape(key)}["']?[ \t]*[:=.\]]""", item.text) if key else None
    return Problem(
        kind="no-effect",
        path=item.path,
        line=item.text.count("\n", 0, field.start()) + 1 if field else 1,
        message=message,
        fix=fix,
        certain=False,
        identity=f"subagent {identity}",
    )
