"""Finds what Codex gave the model. Its requests name no instruction file, so their text is matched."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rerunner.agents import uses
from rerunner.agents.codex import instructions
from rerunner.agents.codex.settings import Settings
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.observation import LoadedFile, Offer, server_key
from rerunner.agents.output import in_workspace
from rerunner.agents.reads import opened_from_the_top
from rerunner.common.values import Table, as_dicts, as_text
from rerunner.context.model import ContextItem
from rerunner.gateway.protocols.conversation import Part
from rerunner.repo.tree import Tree

_JOINED = re.compile(r"# AGENTS\.md instructions[^\n]*\n\n<INSTRUCTIONS>\n(.*)\n</INSTRUCTIONS>", re.DOTALL)
_BETWEEN_FILES = "\n\n"
_INVOKED_SKILL = re.compile(r"<skill>\s*<name>.*</name>\s*<path>(.*)</path>")
_LISTED_SKILL = re.compile(r"^- (.+?): .*\(file: .*\)$", re.MULTILINE)
# It often reads a long skill in parts.
_OPENING_LINES = 20


def loaded_in_request(body: Table, spec: LaunchInputs) -> Iterator[LoadedFile]:
    """Yields the instruction files that one request shows to have loaded."""
    tree, settings = spec.tree, Settings(spec.tree, spec.cwd)
    if (path := settings.system_prompt_file) and (text := _as_sent(tree, path).strip()):
        prompts = (as_text(body, "instructions"), *_messages(body, "developer"))
        if any(text in prompt for prompt in prompts):
            yield LoadedFile(path, "start")
    for message in _messages(body, "user"):
        if joined := _JOINED.match(message):
            yield from (LoadedFile(path, "start") for path in _files_in(joined[1], tree, settings))
        elif (skill := _INVOKED_SKILL.match(message)) and (
            path := in_workspace(skill[1], spec.run_paths.workspace)
        ):
            yield LoadedFile(path, "use")


def loaded_in_conversation(
    parts: Sequence[Part], spec: LaunchInputs, items: Sequence[ContextItem]
) -> Iterator[LoadedFile]:
    """Yields the skills that were read from the top, which is how Codex uses one."""
    skills = {item.path for item in uses.of_kind(items, "skill") if item.when != "never"}
    for path in opened_from_the_top(parts, spec, _OPENING_LINES) if skills else ():
        if path in skills:
            yield LoadedFile(path, "use")


def _files_in(joined: str, tree: Tree, settings: Settings) -> Iterator[str]:
    """Yields the instruction files whose text is in `joined`.

    At most one file for each directory, in order. The last may be cut, even inside a character.
    """
    for directory in settings.directories:
        for path in instructions.candidates(tree, directory, settings):
            text = _as_sent(tree, path)
            if not (joined and text.strip()):
                continue
            # A file that we cannot see, such as one that `setup` wrote, may stand before it.
            _, found, rest = f"{_BETWEEN_FILES}{joined}{_BETWEEN_FILES}".partition(
                f"{_BETWEEN_FILES}{text}{_BETWEEN_FILES}"
            )
            if found or text.startswith(joined.removesuffix("\ufffd")):
                joined = rest.removesuffix(_BETWEEN_FILES)
                yield path
                break


def _as_sent(tree: Tree, path: str) -> str:
    return tree.read(path).decode(errors="replace")


def offered_in_request(body: Table) -> Offer | None:
    """Reads the skills, subagents and MCP tools that a request offers. None for a side request."""
    holders = (body, *as_dicts(body.get("input")))
    if not (tools := [tool for holder in holders for tool in as_dicts(holder.get("tools"))]):
        return None
    preamble = "\n".join(_messages(body, "developer"))
    servers = {
        server_key(name.removeprefix("mcp__")): {
            as_text(tool, "name"): as_text(tool, "description") for tool in as_dicts(group.get("tools"))
        }
        for group in tools
        if (name := as_text(group, "name")).startswith("mcp__")
    }
    return Offer(tuple(dict.fromkeys(_LISTED_SKILL.findall(preamble))), servers)


def _messages(body: Table, role: str) -> list[str]:
    items = (item for item in as_dicts(body.get("input")) if item.get("role") == role)
    return [as_text(part, "text") for item in items for part in as_dicts(item.get("content"))]
