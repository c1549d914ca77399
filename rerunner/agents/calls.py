"""An agent's tool calls in their order, each short enough for a report."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rerunner.agents.evidence import Evidence
from rerunner.agents.observation import Observation, ToolCall
from rerunner.common.values import Table, as_text

MOST_CALLS = 100
_LONGEST_TEXT = 160
# The agents' names for the argument that says most about a call, best first.
_TELLING = ("command", "pattern", "file_path", "filePath", "path", "skill", "subagent_type", "url", "query")


class Call(NamedTuple):
    """As an agent's stream tells it."""

    tool: str
    arguments: Table
    worked: bool

    def argument(self, name: str, *tools: str) -> str:
        """Empty unless it is a call of one of `tools`."""
        return as_text(self.arguments, name) if self.tool in tools else ""


def with_calls(seen: Observation, evidence: Evidence, calls: Sequence[Call]) -> Observation:
    workspace = str(evidence.places.workspace)
    # Paths are given from the workspace, so that two runs' calls can be compared.
    shown = tuple(
        ToolCall(call.tool, _telling(call.arguments).replace(f"{workspace}/", "").replace(workspace, "."))
        for call in calls
    )
    return replace(seen, calls=shown, tools=dict(Counter(call.tool for call in calls)))


def _telling(arguments: Table) -> str:
    if telling := next(filter(None, (as_text(arguments, key) for key in _TELLING)), None):
        return telling
    try:
        return json.dumps(arguments, ensure_ascii=False, sort_keys=True) if arguments else ""
    except RecursionError:
        return "…"


def abridged(calls: Sequence[ToolCall], mask: Callable[[str], str]) -> tuple[ToolCall, ...]:
    """Masks before it cuts: half of a secret would no longer be recognised."""

    def short(text: str) -> str:
        masked = mask(text)
        return masked if len(masked) <= _LONGEST_TEXT else masked[:_LONGEST_TEXT] + "…"

    return tuple(ToolCall(short(call.name), short(call.argument)) for call in calls[:MOST_CALLS])
