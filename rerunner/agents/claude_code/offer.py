"""What a request of Claude Code's offers the model: skills, commands, subagents and MCP tools."""

from __future__ import annotations

import re

from rerunner.agents.observation import INSTRUCTIONS, Offer, server_key
from rerunner.common.values import Table, as_dicts, as_text
from rerunner.gateway.scripted import strings

_LISTS = ("skills are available for use with the Skill tool", "agent types for the Agent tool")
_SECTION_END = re.compile(r"</system-reminder>|\0|\n\nThe following |\n\nWhen you launch ")
_ENTRY = re.compile(r"^- (.+?)(?: \([^()]*\))?(?:: |$)", re.MULTILINE)


def offered_in_request(body: Table) -> Offer | None:
    if not (tools := as_dicts(body.get("tools"))):
        return None
    text = "\0".join(strings([body.get("system"), body.get("messages")]))
    names = [
        name for heading in _LISTS for section in _sections(text, heading) for name in _ENTRY.findall(section)
    ]
    servers: dict[str, dict[str, str]] = {}
    for tool in tools:
        if parts := re.fullmatch("mcp__(.+?)__(.+)", as_text(tool, "name")):
            servers.setdefault(server_key(parts[1]), {})[parts[2]] = as_text(tool, "description")
    for section in _sections(text, "provided instructions for how to use their tools and resources:"):
        known = re.split(r"\n\n## (.*)\n", section)[1:]
        server = None
        for heading, words in zip(known[::2], known[1::2], strict=True):
            # A server's own text may have headings too.
            if server is None or server_key(heading) in servers:
                server = servers.setdefault(server_key(heading), {})
                server[INSTRUCTIONS] = words.strip()
            else:
                server[INSTRUCTIONS] += f"\n\n## {heading}\n{words.strip()}"
    return Offer(tuple(dict.fromkeys(names)), servers)


def _sections(text: str, heading: str) -> list[str]:
    return [_SECTION_END.split(rest, maxsplit=1)[0] for rest in text.split(heading)[1:]]
