"""Finds what Claude Code gave the model: the files that loaded and the tools on offer.

Loading is read from three sources, since each can miss some. The hook says why, but the repository can switch
it off. The transcript survives that. The gateway's requests are out of the repository's reach.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rerunner.agents import uses
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.observation import INSTRUCTIONS, LoadedFile, Offer, server_key
from rerunner.agents.output import AgentOutput, in_workspace
from rerunner.common.values import Table, as_dict, as_dicts, as_text, json_lines, strings
from rerunner.context.model import ContextItem
from rerunner.gateway.protocols import conversation
from rerunner.gateway.protocols.conversation import Part

_LISTS = ("skills are available for use with the Skill tool", "agent types for the Agent tool")
_SECTION_END = re.compile(r"</system-reminder>|\0|\n\nThe following |\n\nWhen you launch ")
_ENTRY = re.compile(r"^- (.+?)(?: \([^()]*\))?(?:: |$)", re.MULTILINE)


HOOK_LOG = "loaded.jsonl"
_REASONS = {
    "session_start": "start",
    "include": "import",
    "nested_traversal": "touch",
    "path_glob_match": "touch",
}
# Only files loaded at start carry a remark in brackets.
_HEADING = re.compile(
    r"(?:^|context: )Contents of (/.{1,4096}?)( \([^()]*instructions[^()]*\))?:$", re.MULTILINE
)
_SKILL_FOLDER = re.compile(r"Base directory for this skill: (/.{1,4096})")
# Before a skill or command that the prompt names, or that a subagent's `skills` does.
_COMMAND = re.compile(r"<command-message>.*</command-message>\s*<command-name>/?(.+)</command-name>")


def offered_in_request(body: Table) -> Offer | None:
    """Reads the skills, subagents and MCP tools that a request offers. None for a side request."""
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


def loaded_in_logs(output: AgentOutput) -> tuple[tuple[LoadedFile, ...] | None, tuple[str, ...]]:
    """The files that loaded (None with no record at all), and those attached to a prompt or a skill."""
    run_paths = output.run_paths
    hook = [event for log in output.logs(run_paths.notes, HOOK_LOG) for event in json_lines(log)]
    found = [(event.get("file_path"), _REASONS.get(as_text(event, "load_reason"), "start")) for event in hook]
    attached: list[object] = []
    has_transcript = False
    for log in output.logs(run_paths.home, ".claude/projects/*/*.jsonl"):
        has_transcript = True
        for line in json_lines(log):
            attachment = as_dict(line, "attachment")
            found += _loaded_by(attachment)
            if attachment.get("type") == "file":
                attached.append(attachment.get("filename"))
    loaded = tuple(LoadedFile(path, why) for full, why in found for path in output.paths([full]))
    # The hook's silence alone proves nothing.
    return (loaded if loaded or has_transcript else None), output.paths(attached)


def conversation_in_logs(output: AgentOutput) -> tuple[Part, ...]:
    """Rebuilds the conversation from the transcripts, for a run without the gateway."""
    logs = output.logs(output.run_paths.home, ".claude/projects/**/*.jsonl")
    bodies = ({"messages": [line.get("message") for line in json_lines(log)]} for log in logs)
    return tuple(part for body in bodies for part in conversation.parts(body, "anthropic"))


def _loaded_by(attachment: Table) -> Iterator[tuple[object, str]]:
    kind, content = attachment.get("type"), attachment.get("content")
    if kind == "instructions":
        yield from ((file.get("path"), "start") for file in as_dicts(attachment.get("files")))
    elif kind == "nested_memory":
        yield attachment.get("path"), "import" if as_dict(content).get("parent") else "touch"
    elif kind == "hook_additional_context" and isinstance(content, list):
        yield from ((heading[1], "touch") for text in content if (heading := _HEADING.match(as_text(text))))


def loaded_in_request(body: Table, spec: LaunchInputs) -> Iterator[LoadedFile]:
    """Yields the instruction files that one request shows to have loaded."""
    for message in as_dicts(body.get("messages")):
        if message.get("role") == "assistant":
            continue
        # Tool results are passed over: what a command prints is no evidence of loading.
        content = message.get("content")
        for text in (
            [content] if isinstance(content, str) else [as_text(b, "text") for b in as_dicts(content)]
        ):
            for heading in _HEADING.finditer(text) if "Contents of /" in text else ():
                if path := in_workspace(heading[1], spec.run_paths.workspace):
                    yield LoadedFile(path, "start" if heading[2] else "touch")


def loaded_in_conversation(
    parts: Sequence[Part], spec: LaunchInputs, items: Sequence[ContextItem]
) -> Iterator[LoadedFile]:
    """Yields the files, such as skills, that the whole conversation shows to have loaded."""
    texts = uses.texts_of(parts, "user")
    folders = (found[1] for text in texts if (found := _SKILL_FOLDER.match(text)))
    marked = {in_workspace(f"{folder}/SKILL.md", spec.run_paths.workspace) for folder in folders}
    skills = sorted({spec.tree.resolve_file(path) or path for path in marked if path})
    yield from (LoadedFile(path, "use") for path in skills)
    names = {
        uses.slash_name(spec.prompt),
        *(found[1] for text in texts if (found := _COMMAND.match(text))),
        *(
            as_text(each.call.arguments, "skill").lstrip("/")
            for each in uses.results_of(parts, "Skill")
            if each.call
        ),
    }
    names -= {item.name for item in items if item.path in skills}
    yield from uses.by_name(names, uses.of_kind(items, "skill", "command"), texts)
    yield from uses.subagents(parts, items, uses.arguments_of(parts, "subagent_type", "Agent", "Task"))
