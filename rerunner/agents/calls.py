"""An agent's tool calls in their order, each short enough for a report."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from rerunner.agents.observation import Denial, DeniedBy, FailedHook, Observation, ToolCall
from rerunner.agents.output import AgentOutput
from rerunner.common.values import Table, as_text, distinct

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


def with_calls(seen: Observation, output: AgentOutput, calls: Sequence[Call]) -> Observation:
    shown = tuple(ToolCall(call.tool, from_workspace(_telling(call.arguments), output)) for call in calls)
    return replace(seen, calls=shown, tools=dict(Counter(call.tool for call in calls)))


def denial(output: AgentOutput, call: Call, by: DeniedBy | None, source: str | None, message: str) -> Denial:
    argument, source, message = (
        from_workspace(text, output) for text in (_telling(call.arguments), source or "", message.strip())
    )
    return Denial(call.tool, argument, by, source or None, message or None)


def with_denials(seen: Observation, denials: Sequence[Denial]) -> Observation:
    return replace(seen, denials=tuple(denials), denied_tools=distinct(each.tool for each in denials))


def from_workspace(text: str, output: AgentOutput) -> str:
    """Gives the paths in `text` from the workspace, so that two runs can be compared."""
    workspace = str(output.run_paths.workspace)
    return text.replace(f"{workspace}/", "").replace(workspace, ".")


def _telling(arguments: Table) -> str:
    if telling := next(filter(None, (as_text(arguments, key) for key in _TELLING)), None):
        return telling
    try:
        return json.dumps(arguments, ensure_ascii=False, sort_keys=True) if arguments else ""
    except RecursionError:
        return "…"


def abridged(seen: Observation, mask: Callable[[str], str]) -> Observation:
    """Masks before it cuts: half of a secret would no longer be recognised."""

    def short(text: str) -> str:
        masked = mask(text)
        return masked if len(masked) <= _LONGEST_TEXT else masked[:_LONGEST_TEXT] + "…"

    def short_denial(denial: Denial) -> Denial:
        source, message = (text and short(text) for text in (denial.source, denial.message))
        return Denial(short(denial.tool), short(denial.argument), denial.by, source, message)

    calls, denials, hooks = seen.calls, seen.denials, seen.failed_hooks
    return replace(
        seen,
        calls=calls and tuple(ToolCall(short(c.name), short(c.argument)) for c in calls[:MOST_CALLS]),
        denials=denials and tuple(map(short_denial, denials[:MOST_CALLS])),
        failed_hooks=hooks and tuple(FailedHook(short(h.hook), short(h.error)) for h in hooks[:MOST_CALLS]),
    )
