"""Reads Codex's event stream. An `error` there is only a warning or a retry; `turn.failed` decides."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from typing import Any

from rerunner.agents.calls import call_of
from rerunner.agents.evidence import Evidence, as_count, as_dict, as_dicts, as_text, json_lines
from rerunner.agents.observation import Ending, Observation, Tokens, ending_for_status
from rerunner.agents.shell_reads import files_read

Event = dict[str, Any]
_TOOLS = {"command_execution": "exec_command", "file_change": "apply_patch", "web_search": "web_search"}
_STATUS = re.compile(r"status:? (\d{3})\b")
_SKILL = re.compile(r"(?:^|/)skills/(?:.+/)?([^/]+)/SKILL\.md$")


def observe(evidence: Evidence) -> Observation:
    events = list(json_lines(evidence.stdout))
    # An item is told when it starts and again when it completes.
    told = (as_dict(event.get("item")) for event in events)
    items = list({as_text(item.get("id")): item for item in told if item}.values())
    read = [path for item in items if item.get("exit_code") == 0 for path in files_read(_command(item))]
    changed = [change.get("path") for item in items for change in as_dicts(item.get("changes"))]
    opened = _paths(evidence, read)
    answered = any(item.get("type") != "error" for item in items)
    ending, stopped_by, error = _ending(evidence, events, answered)
    return Observation(
        ending=ending,
        stopped_by=stopped_by,
        error=error,
        # It has no tool for skills: it uses one by reading it.
        used=tuple(dict.fromkeys(hit[1] for path in opened if (hit := _SKILL.search(path)))),
        touched=_paths(evidence, [*read, *changed]),
        opened=opened,
        calls=tuple(call_of(evidence, name, _arguments(item)) for item in items if (name := _tool(item))),
        tools=dict(Counter(filter(None, map(_tool, items)))),
        tokens=_tokens(_last(events, "turn.completed")),
    )


def _ending(evidence: Evidence, events: list[Event], answered: bool) -> tuple[Ending, str | None, str | None]:
    if failed := _last(events, "turn.failed"):
        said = as_text(as_dict(failed.get("error")).get("message"))[:500] or "the turn failed"
        # Where it names no status, the gateway has seen whether the provider was to blame.
        status = _STATUS.search(said)
        return ending_for_status(int(status[1]), said) if status else "crashed", None, said
    if evidence.exit_code is None:
        if answered:
            return "limit", "timeout", None
        return "crashed", "timeout", "the time ran out before the model answered"
    if evidence.exit_code or not _last(events, "turn.completed"):
        return "crashed", None, evidence.exit_message()
    tokens = _tokens(_last(events, "turn.completed"))
    if not answered and not (tokens and tokens.output):
        return "crashed", None, "the agent never called the model; a hook may have blocked the prompt"
    return "finished", None, None


def _last(events: list[Event], kind: str) -> Event:
    return next((event for event in reversed(events) if event.get("type") == kind), {})


def _tool(item: Event) -> str | None:
    if item.get("type") == "mcp_tool_call":
        return f"mcp__{as_text(item.get('server'))}__{as_text(item.get('tool'))}"
    return _TOOLS.get(as_text(item.get("type")))


def _arguments(item: Event) -> object:
    paths = " ".join(as_text(change.get("path")) for change in as_dicts(item.get("changes")))
    named = {"command": _command(item), "path": paths, "query": item.get("query")}
    return named if any(named.values()) else item.get("arguments")


def _command(item: Event) -> str:
    """What the model wrote, without the shell that it was handed to."""
    command = as_text(item.get("command"))
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if words[1:-1] in (["-c"], ["-lc"]) else command


def _paths(evidence: Evidence, paths: Iterable[object]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(evidence.in_workspace, paths))))


def _tokens(completed: Event) -> Tokens | None:
    if not (usage := as_dict(completed.get("usage"))):
        return None
    kinds = ("input", "output", "cached_input", "cache_write_input")
    whole, output, read, written = (as_count(usage.get(f"{kind}_tokens")) or 0 for kind in kinds)
    return Tokens(max(0, whole - read - written), output, read, written)
