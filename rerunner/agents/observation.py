"""`Observation`: how an agent's run ended and what it did. `None` in a field means not observed."""

from __future__ import annotations

import re
from dataclasses import field
from typing import TYPE_CHECKING, Literal

from rerunner.common.records import record

if TYPE_CHECKING:
    from rerunner.agents.calls import AgentAccount
    from rerunner.gateway.protocols.conversation import Part

from rerunner.gateway.failures import Cause, cause_of

# finished: by itself. limit: turns, budget or time. provider: rate limit, 5xx, network or a stall.
# refused: the provider will not take this key, or its credit is spent. overflow: the model's context is full.
# rejected: the provider refused a request for another cause. crashed: anything else.
Ending = Literal["finished", "limit", "provider", "refused", "overflow", "rejected", "crashed"]
ENDINGS: dict[Cause, Ending] = {
    "transient": "provider",
    "account": "refused",
    "overflow": "overflow",
    "rejected": "rejected",
}
# What stopped a tool call. "approval" is a prompt that nobody was there to answer.
DeniedBy = Literal["rule", "hook", "mode", "approval", "sandbox"]
INSTRUCTIONS = "(instructions)"


@record
class LoadedFile:
    """A file that the agent sent to the model without the model asking to read it."""

    path: str
    # start, import, touch or use; a custom agent's own word for it is "reported".
    why: str


@record
class Tokens:
    """The tokens that a run used."""

    # Cached input is counted apart from `input`.
    input: int
    output: int
    cache_read: int | None = None
    cache_write: int | None = None

    @property
    def total(self) -> int:
        return self.input + self.output + (self.cache_read or 0) + (self.cache_write or 0)


@record
class ToolCall:
    """A tool call as a report shows it."""

    name: str
    # The argument that says most: a command, a path or a pattern.
    argument: str


@record
class Denial:
    """A tool call that the agent was not allowed to make."""

    tool: str
    argument: str
    # None when the agent does not show the cause.
    by: DeniedBy | None = None
    # The rule, hook or mode as the agent names it. None when it does not.
    source: str | None = None
    # What the agent was told.
    message: str | None = None


@record
class FailedHook:
    """A hook that crashed, timed out or printed something unreadable, so that it decided nothing."""

    hook: str
    error: str


@record
class SelfReport:
    """What a custom agent says it ran, used and answered. None for what it left out."""

    commands: tuple[str, ...] | None = None
    skills: tuple[str, ...] | None = None
    answer: str | None = None


@record
class Observation:
    """How an agent ended and what it did, as read from its output and logs."""

    ending: Ending
    stopped_by: str | None = None
    error: str | None = None
    loaded: tuple[LoadedFile, ...] | None = None
    # Names of the skills, commands and subagents that it invoked.
    used: tuple[str, ...] = ()
    touched: tuple[str, ...] | None = None
    opened: tuple[str, ...] | None = None
    glimpsed: tuple[str, ...] | None = None
    # From the agent's own log, not masked. It stands in for the requests where there is no gateway.
    conversation: tuple[Part, ...] = field(default=(), repr=False)
    tools: dict[str, int] | None = None
    turns: int | None = None
    tokens: Tokens | None = None
    cost_usd: float | None = None
    models: tuple[str, ...] | None = None
    mcp_servers: dict[str, bool] | None = None
    denied_tools: tuple[str, ...] | None = None
    denials: tuple[Denial, ...] | None = None
    failed_hooks: tuple[FailedHook, ...] | None = None
    calls: tuple[ToolCall, ...] | None = None
    # By its own account it had to retry a request, or was waiting for the model when it ended.
    kept_waiting: bool = False
    # Both are whole and not masked, for the run's evidence. They stay in the worker.
    account: AgentAccount | None = field(default=None, repr=False, compare=False)
    self_report: SelfReport = field(default=SelfReport(), repr=False, compare=False)


@record
class Offer:
    """The skills, subagents and MCP tools that one request lists for the model."""

    # Skills, commands and subagents, the agent's built-in ones included.
    names: tuple[str, ...] = ()
    # By `server_key`: descriptions by tool name, and the server's own text under INSTRUCTIONS.
    servers: dict[str, dict[str, str]] = field(default_factory=dict)

    def of_server(self, name: str) -> dict[str, str]:
        """The descriptions of one MCP server's tools."""
        return self.servers.get(server_key(name), {})


def server_key(name: str) -> str:
    """An MCP server's name in a form that is equal however an agent spells it in tool names."""
    return re.sub("[^a-z0-9]", "_", name.lower())


def timed_out_exit(answered: bool) -> Observation:
    """The ending of a run that was stopped at its time limit."""
    if answered:
        return Observation("limit", "timeout")
    return Observation("crashed", "timeout", "the time ran out before the model answered")


def normal_exit(answered: bool, cause: str = "a hook may have blocked the prompt") -> Observation:
    """The ending of a run whose agent reports success, which most do even if they never asked the model."""
    if answered:
        return Observation("finished")
    return Observation("crashed", error=f"the agent never called the model: {cause}")


def ending_for_status(status: int | None, message: str) -> Ending:
    """The ending of a run whose last model request failed. No status means a network error."""
    return ENDINGS[cause_of(status, message)]
