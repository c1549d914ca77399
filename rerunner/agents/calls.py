"""An agent's tool calls: whole for the run's evidence, and shortened for the report."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from typing import NamedTuple

from rerunner.agents.observation import Denial, DeniedBy, FailedHook, Observation, SelfReport, ToolCall
from rerunner.agents.output import AgentOutput
from rerunner.common.records import record
from rerunner.common.values import Table, as_text, distinct

MOST_CALLS = 100
_LONGEST_TEXT = 160
# The agents' names for the argument that says most about a call, best first.
_SUBJECT_ARGUMENTS = (
    "command",
    "cmd",
    "pattern",
    "file_path",
    "filePath",
    "path",
    "skill",
    "subagent_type",
    "url",
    "query",
)


class Call(NamedTuple):
    """A tool call with all of its arguments."""

    tool: str
    arguments: Table
    worked: bool

    def argument(self, name: str, *tools: str) -> str:
        """The argument `name`, or an empty text if this is not a call of one of `tools`."""
        return as_text(self.arguments, name) if self.tool in tools else ""


@record(kw_only=True)
class ToolGuide:
    """What one agent's tool calls mean, whether they come from its stream or from the gateway."""

    # The shell script that a call runs, or an empty text.
    script: Callable[[Call], str]
    # The skill, command or subagent that a call starts, or an empty text. None if the agent does not show it.
    invoked: Callable[[Call], str] | None
    # Tools that start a subagent whose calls the stream leaves out.
    subagent_tools: tuple[str, ...] = ()
    # Tools that take a program which calls other tools. No request shows those calls.
    program_tools: tuple[str, ...] = ()
    # How the result of a denied call begins, and its cause, for denials that the agent's record leaves out.
    denial_openings: Mapping[str, DeniedBy | None] = field(default_factory=dict)
    # By tool, how its result begins when it worked. For protocols that do not mark a failed call.
    success_openings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # By tool, a regular expression for how its result begins when it failed, where success has no opening.
    failure_patterns: Mapping[str, str] = field(default_factory=dict)
    # The graders of `claude plugin eval` name that agent's tools, and search its transcript.
    fits_plugin_evals: bool = False


@record
class AgentAccount:
    """The tool calls and the last message in an agent's own output."""

    calls: Sequence[Call]
    answer: str
    guide: ToolGuide
    # The calls that programs made, denied ones included. None if some may be missing.
    inner_calls: Sequence[Call] | None = None


def with_account(seen: Observation, output: AgentOutput, account: AgentAccount) -> Observation:
    """Adds the agent's tool calls and last message to an observation."""
    calls = account.calls
    shown = tuple(ToolCall(call.tool, from_workspace(subject_of(call.arguments), output)) for call in calls)
    return replace(seen, account=account, calls=shown, tools=dict(Counter(call.tool for call in calls)))


def denial(output: AgentOutput, call: Call, by: DeniedBy | None, source: str | None, message: str) -> Denial:
    """Describes a denied call, with paths relative to the workspace."""
    argument, source, message = (
        from_workspace(text, output) for text in (subject_of(call.arguments), source or "", message.strip())
    )
    return Denial(call.tool, argument, by, source or None, message or None)


def with_denials(seen: Observation, denials: Sequence[Denial]) -> Observation:
    """Adds the denied calls to an observation."""
    return replace(seen, denials=tuple(denials), denied_tools=distinct(each.tool for each in denials))


def from_workspace(text: str, output: AgentOutput) -> str:
    """Makes the paths in `text` relative to the workspace, so that two runs can be compared."""
    workspace = str(output.run_paths.workspace)
    return text.replace(f"{workspace}/", "").replace(workspace, ".")


def subject_of(arguments: Table) -> str:
    """The argument that says most about a call, or else all of them as JSON."""
    if subject := next(filter(None, (as_text(arguments, key) for key in _SUBJECT_ARGUMENTS)), None):
        return subject
    try:
        return json.dumps(arguments, ensure_ascii=False, sort_keys=True) if arguments else ""
    except RecursionError:
        return "…"


def abridged(seen: Observation, mask: Callable[[str], str]) -> Observation:
    """Masks and shortens an observation for the report. Masks first, as half a secret is not recognised."""

    def short(text: str) -> str:
        masked = mask(text)
        return masked if len(masked) <= _LONGEST_TEXT else masked[:_LONGEST_TEXT] + "…"

    def short_denial(denial: Denial) -> Denial:
        source, message = (text and short(text) for text in (denial.source, denial.message))
        return Denial(short(denial.tool), short(denial.argument), denial.by, source, message)

    calls, denials, hooks = seen.calls, seen.denials, seen.failed_hooks
    return replace(
        seen,
        account=None,
        self_report=SelfReport(),
        calls=calls and tuple(ToolCall(short(c.name), short(c.argument)) for c in calls[:MOST_CALLS]),
        denials=denials and tuple(map(short_denial, denials[:MOST_CALLS])),
        failed_hooks=hooks and tuple(FailedHook(short(h.hook), short(h.error)) for h in hooks[:MOST_CALLS]),
    )
