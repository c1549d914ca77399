"""An agent's tool calls in their order, each short enough for a report."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence

from rerunner.agents.evidence import Evidence, as_dict, as_text
from rerunner.agents.observation import ToolCall

MOST_CALLS = 100
_LONGEST_TEXT = 160
# The agents' names for the argument that says most about a call, best first.
_TELLING = ("command", "pattern", "file_path", "filePath", "path", "skill", "subagent_type", "url", "query")


def call_of(evidence: Evidence, name: str, arguments: object) -> ToolCall:
    """Paths are given from the workspace, so that two runs' calls can be compared."""
    given = as_dict(arguments)
    telling = next(filter(None, (as_text(given.get(key)) for key in _TELLING)), None)
    text = telling or (json.dumps(given, ensure_ascii=False, sort_keys=True) if given else "")
    workspace = str(evidence.places.workspace)
    return ToolCall(name, text.replace(f"{workspace}/", "").replace(workspace, "."))


def abridged(calls: Sequence[ToolCall], mask: Callable[[str], str]) -> tuple[ToolCall, ...]:
    """Masks before it cuts: half of a secret would no longer be recognised."""

    def short(text: str) -> str:
        masked = mask(text)
        return masked if len(masked) <= _LONGEST_TEXT else masked[:_LONGEST_TEXT] + "…"

    return tuple(ToolCall(short(call.name), short(call.argument)) for call in calls[:MOST_CALLS])
