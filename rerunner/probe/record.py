"""What `probe` found. Its JSON form is public, so fields are only ever added."""

from __future__ import annotations

from rerunner.common.records import record
from rerunner.context.change import Change
from rerunner.report.record import SCHEMA_VERSION, Revision
from rerunner.runs.records import SideName


@record
class Disagreement:
    """Something that was predicted and did not reach the model, or the reverse."""

    # "file" for a file's body, "offer" for a skill, command or subagent in the model's list.
    kind: str
    name: str
    predicted: bool
    observed: bool


@record
class ServerSeen:
    """An MCP server as the probe saw it."""

    name: str
    connected: bool
    # Descriptions by tool name.
    tools: dict[str, str]


@record
class SideProbe:
    """What reached the model on one side, beside the prediction."""

    loaded: tuple[str, ...]
    predicted: tuple[str, ...]
    offered: tuple[str, ...]
    mcp_servers: tuple[ServerSeen, ...]
    disagreements: tuple[Disagreement, ...]
    # Why the agent never reached the model.
    error: str | None
    version: str | None = None


@record
class Difference:
    """Something that reached the model under only one of two versions."""

    # "file" and "offer" as in a Disagreement, "server" for an MCP server, "tool" for one of its tools.
    kind: str
    name: str
    only_on: SideName


@record
class AgentProbe:
    """One agent's probe of both sides."""

    agent: str
    version: str | None
    tested_version: str | None
    base: SideProbe
    head: SideProbe
    # The context diff, with what the servers said.
    context: tuple[Change, ...]
    # Only between two versions, and None if either reached no model.
    differences: tuple[Difference, ...] | None = None


@record(kw_only=True)
class Probe:
    """The whole result of `rerunner probe`."""

    schema_version: int = SCHEMA_VERSION
    base: Revision
    head: Revision
    isolation: str
    agents: tuple[AgentProbe, ...]
    # Why an agent was left out.
    notes: tuple[str, ...] = ()
