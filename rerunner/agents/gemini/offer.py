"""What a request of Gemini CLI's offers the model: skills, subagents and MCP tools."""

from __future__ import annotations

import re

from rerunner.agents.observation import INSTRUCTIONS, Offer, server_key
from rerunner.common.values import Table, as_dicts, as_text
from rerunner.gateway.scripted import strings

_TAGGED_NAME = re.compile(r"<(?:skill|subagent)>\s*<name>(.*)</name>")
# The prompt for models before Gemini 3 has a plain list.
_SUBAGENT_LIST = re.compile(r"The following sub-agents are available:\n(.*?)\nRemember that ", re.DOTALL)
_SUBAGENT = re.compile(r"^- (\S+) -> ", re.MULTILINE)
_SERVER_TEXT = re.compile(
    r"tool server '([^\n]*)':\n---\[start of server instructions]---\n(.*?)\n---\[end of server", re.DOTALL
)


def offered_in_request(body: Table) -> Offer | None:
    tools = [
        tool for group in as_dicts(body.get("tools")) for tool in as_dicts(group.get("functionDeclarations"))
    ]
    if not tools:
        return None
    text = "\n".join(strings([body.get("systemInstruction"), body.get("contents")]))
    names = [*_TAGGED_NAME.findall(text), *_SUBAGENT.findall("\n".join(_SUBAGENT_LIST.findall(text)))]
    servers = {server_key(name): {INSTRUCTIONS: words.strip()} for name, words in _SERVER_TEXT.findall(text)}
    for tool in tools:
        name = as_text(tool, "name")
        if name.startswith("mcp_"):
            for server, own_name in _readings(name):
                servers.setdefault(server_key(server), {})[own_name] = as_text(tool, "description")
    return Offer(tuple(dict.fromkeys(names)), servers)


def _readings(name: str) -> list[tuple[str, str]]:
    """Any underscore of `mcp_SERVER_TOOL` may end the server's name, which may itself begin with `mcp_`."""
    ends = [found.start() for found in re.finditer("_", name)]
    return [(name[start:end], name[end + 1 :]) for start in (0, len("mcp_")) for end in ends if end > start]
