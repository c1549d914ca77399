"""What `probe` found. Its JSON form is public, so fields are only ever added."""

from __future__ import annotations

from dataclasses import dataclass

from rerunner.context.change import Change
from rerunner.report.record import SCHEMA_VERSION, Revision


@dataclass(frozen=True)
class Disagreement:
    # "file" for a file's body, "offer" for a skill, command or subagent in the model's list.
    kind: str
    name: str
    predicted: bool
    observed: bool


@dataclass(frozen=True)
class ServerSeen:
    name: str
    connected: bool
    # Descriptions by tool name.
    tools: dict[str, str]


@dataclass(frozen=True)
class SideProbe:
    loaded: tuple[str, ...]
    predicted: tuple[str, ...]
    offered: tuple[str, ...]
    mcp_servers: tuple[ServerSeen, ...]
    disagreements: tuple[Disagreement, ...]
    # Why the agent never reached the model.
    error: str | None


@dataclass(frozen=True)
class AgentProbe:
    agent: str
    version: str | None
    tested_version: str | None
    base: SideProbe
    head: SideProbe
    # The context diff, with what the servers said.
    context: tuple[Change, ...]


@dataclass(frozen=True, kw_only=True)
class Probe:
    schema_version: int = SCHEMA_VERSION
    base: Revision
    head: Revision
    isolation: str
    agents: tuple[AgentProbe, ...]
    # Why an agent was left out.
    notes: tuple[str, ...] = ()
