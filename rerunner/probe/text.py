"""Renders a probe as plain text: one row for each thing that reached the model on either side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.common.text import plural, printable
from rerunner.probe.record import AgentProbe, Probe, SideProbe

_MOST_DESCRIPTION = 200
_VERBS = {
    "file": "loads",
    "offer": "offers",
    "server": "connects to the MCP server",
    "tool": "offers the tool",
}


def render(probe: Probe) -> str:
    """Renders the whole probe."""
    lines = [f"What reached the (scripted) model: base is {probe.base.ref}, head is {probe.head.ref}."]
    for agent in probe.agents:
        versions = " and ".join(dict.fromkeys(str(side.version) for side in (agent.base, agent.head)))
        lines += ["", f"{agent.agent} {versions}", *_agent(agent)]
        if agent.differences is not None:
            lines += ["", *between_versions(agent)]
    lines += (line for note in probe.notes for line in ("", note))
    return "".join(printable(line).rstrip() + "\n" for line in lines)


def between_versions(agent: AgentProbe) -> list[str]:
    """Says in sentences what only one of two versions put before the model."""
    sides = {"base": agent.base, "head": agent.head}
    if agent.differences is None:
        return [
            f"Version {side.version} reached no model: {side.error}" for side in sides.values() if side.error
        ]
    return [
        f"Only {sides[each.only_on].version} {_VERBS[each.kind]} `{each.name}`." for each in agent.differences
    ] or ["No difference was seen in which files load, or in which skills and MCP tools are on offer."]


def _agent(agent: AgentProbe) -> Iterator[str]:
    """Yields one agent's tables, and where it disagreed with the prediction."""
    base, head = agent.base, agent.head
    yield from _table("Files", base.loaded, head.loaded)
    yield from _table("Skills, commands and subagents on offer", base.offered, head.offered)
    yield from _table("MCP servers and their tools", _tools(base), _tools(head))
    yield ""
    sides = (("base", base), ("head", head))
    yield from (f"  On {name} the agent reached no model: {side.error}" for name, side in sides if side.error)
    wrong = [(name, each) for name, side in sides for each in side.disagreements]
    if wrong:
        yield f"  {plural(len(wrong), 'disagreement')} with Rerunner's prediction. The agent is right:"
    elif not (base.error and head.error):
        yield "  All that was seen agrees with Rerunner's prediction."
    for name, each in wrong:
        how = (
            "reached the model, but was not predicted"
            if each.observed
            else "was predicted, but did not arrive"
        )
        yield f"    {name}: {each.name} {how}"
    if {base.version, head.version} != {agent.tested_version}:
        yield f"  The prediction follows version {agent.tested_version}."


def _table(title: str, base: Sequence[str], head: Sequence[str]) -> Iterator[str]:
    """Yields a table that says which side had each row. Nothing if neither had any."""
    if base or head:
        yield from ("", f"  base  head  {title}")
    for row in sorted({*base, *head}):
        yield f"  {'yes' if row in base else '-':4}  {'yes' if row in head else '-':4}  {row}"


def _tools(side: SideProbe) -> list[str]:
    """Lists a side's MCP servers and their tools as rows."""
    rows = [
        f"{server.name} ({'connected' if server.connected else 'did not connect'})"
        for server in side.mcp_servers
    ]
    for server in side.mcp_servers:
        for tool, description in server.tools.items():
            words = " ".join(description.split())
            cut = f"… ({len(words):,} characters)" if len(words) > _MOST_DESCRIPTION else ""
            rows.append(f"{server.name} / {tool}: {words[:_MOST_DESCRIPTION]}{cut}")
    return rows
