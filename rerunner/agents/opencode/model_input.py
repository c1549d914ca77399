"""Finds what OpenCode gave the model, in any of its protocols: loaded files and tools on offer."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rerunner.agents import uses
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.observation import INSTRUCTIONS, LoadedFile, Offer, server_key
from rerunner.agents.opencode.agent_definitions import AgentDefinitions
from rerunner.agents.opencode.settings import read_settings
from rerunner.agents.output import in_workspace
from rerunner.common.values import Table, as_dict, as_dicts, as_text, strings
from rerunner.context.model import ContextItem
from rerunner.gateway.protocols.conversation import Part
from rerunner.repo.tree import Tree

_SOURCE = re.compile(r"^Instructions from: (/.+)$", re.MULTILINE)
_SKILL_FOLDER = re.compile(r"^Base directory for this skill: (?:file://)?(/.+)$", re.MULTILINE)
_SKILL = re.compile(r"<skill>\n\s*<name>(.*)</name>")
_SUBAGENT = re.compile(r"^- (.+?): ", re.MULTILINE)
_SERVER_TEXT = re.compile(r'^  <server name="(.*?)">\n(.*?)\n  </server>', re.MULTILINE | re.DOTALL)
_OWN_TOOLS = (
    "apply_patch",
    "plan_exit",
    "list_mcp_resources",
    "list_mcp_resource_templates",
    "read_mcp_resource",
)


def loaded_in_request(body: Table, spec: LaunchInputs) -> Iterator[LoadedFile]:
    """Yields the instruction files that one request shows to have loaded."""
    system = _system_text(body)
    for path, prompt in _prompts(spec.tree, spec.cwd):
        if prompt in system.replace("\r\n", "\n"):
            yield LoadedFile(path, "start")
    yield from _inside(_SOURCE.findall(system), "start", spec)


def loaded_in_conversation(
    parts: Sequence[Part], spec: LaunchInputs, items: Sequence[ContextItem]
) -> Iterator[LoadedFile]:
    """Yields the files, such as skills, that the whole conversation shows to have loaded."""
    # What another tool prints is no evidence of loading. A file's own lines are numbered.
    for result in uses.results_of(parts, "read"):
        yield from _inside(_SOURCE.findall(result.text), "touch", spec)
    # Two folders can hold a skill of one name, so the name does not tell which was used.
    for result in uses.results_of(parts, "skill"):
        folders = _SKILL_FOLDER.findall(result.text)[-1:]
        yield from _inside([f"{folder}/SKILL.md" for folder in folders], "use", spec)
    name, texts = uses.slash_name(spec.prompt), uses.texts_of(parts, "user")
    if spec.prompt.strip() not in map(str.strip, texts):
        folders = [folder for text in texts if name for folder in _SKILL_FOLDER.findall(text)[-1:]]
        yield from _inside([f"{folder}/SKILL.md" for folder in folders], "use", spec)
        yield from uses.by_name(
            [name], uses.of_kind(items, "command", *(() if folders else ("skill",))), texts
        )
    yield from uses.subagents(parts, items, uses.arguments_of(parts, "subagent_type", "task"))


def _inside(paths: list[str], why: str, spec: LaunchInputs) -> Iterator[LoadedFile]:
    inside = (in_workspace(path, spec.run_paths.workspace) for path in paths)
    return (LoadedFile(path, why) for path in inside if path)


def offered_in_request(body: Table) -> Offer | None:
    """Reads the skills, subagents and MCP tools that a request offers. None for a side request."""
    functions = [as_dict(tool, "function") for tool in as_dicts(body.get("tools"))]
    if not functions:
        return None
    tools = {as_text(function, "name"): as_text(function, "description") for function in functions}
    system = _system_text(body)
    subagents = _SUBAGENT.findall(tools.get("task", "").rpartition("Available agent types")[2])
    servers: dict[str, dict[str, str]] = {}
    for name in tools.keys() - _OWN_TOOLS:
        # In SERVER_TOOL, any underscore may be the one between them.
        for joint in re.finditer("_", name):
            servers.setdefault(server_key(name[: joint.start()]), {})[name[joint.end() :]] = tools[name]
    for name, text in _SERVER_TEXT.findall(system):
        servers.setdefault(server_key(name), {})[INSTRUCTIONS] = re.sub(r"(?m)^ {4}", "", text)
    in_order = {server: dict(sorted(described.items())) for server, described in servers.items()}
    return Offer((*_SKILL.findall(system), *subagents), in_order)


def _system_text(body: Table) -> str:
    messages = as_dicts(body.get("messages") or body.get("input"))
    parts = [message.get("content") for message in messages if message.get("role") in ("system", "developer")]
    return "\n".join(strings([*map(body.get, ("system", "instructions", "systemInstruction")), parts]))


@lru_cache(maxsize=16)
def _prompts(tree: Tree, cwd: str) -> list[tuple[str, str]]:
    """The files of the default agent's prompt, which the request holds but does not name."""
    return list(AgentDefinitions(tree, read_settings(tree, cwd)).prompt_files())
