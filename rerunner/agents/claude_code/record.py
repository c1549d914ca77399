"""Which instruction files Claude Code loaded, from three sources, since each can miss some.

The hook says why but can be switched off by the repository; the transcript survives that; the
requests that pass the gateway are out of the repository's reach altogether.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rerunner.agents import uses
from rerunner.agents.evidence import Evidence, in_workspace
from rerunner.agents.interface import Assignment
from rerunner.agents.observation import LoadedFile
from rerunner.common.values import Table, as_dict, as_dicts, as_text, json_lines
from rerunner.context.model import Item
from rerunner.gateway.protocols import conversation
from rerunner.gateway.protocols.conversation import Part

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


def read(evidence: Evidence) -> tuple[tuple[LoadedFile, ...] | None, tuple[str, ...]]:
    """The files that loaded (None with no record at all), and those attached to a prompt or a skill."""
    places = evidence.places
    hook = [event for log in evidence.logs(places.notes, HOOK_LOG) for event in json_lines(log)]
    found = [(event.get("file_path"), _REASONS.get(as_text(event, "load_reason"), "start")) for event in hook]
    attached: list[object] = []
    has_transcript = False
    for log in evidence.logs(places.home, ".claude/projects/*/*.jsonl"):
        has_transcript = True
        for line in json_lines(log):
            attachment = as_dict(line, "attachment")
            found += _loaded_by(attachment)
            if attachment.get("type") == "file":
                attached.append(attachment.get("filename"))
    loaded = tuple(LoadedFile(path, why) for full, why in found for path in evidence.paths([full]))
    # The hook's silence alone proves nothing.
    return (loaded if loaded or has_transcript else None), evidence.paths(attached)


def conversation_in(evidence: Evidence) -> tuple[Part, ...]:
    """From the transcripts, for a run whose requests do not pass the gateway."""
    logs = evidence.logs(evidence.places.home, ".claude/projects/**/*.jsonl")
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


def loaded_in_request(body: Table, assignment: Assignment) -> Iterator[LoadedFile]:
    for message in as_dicts(body.get("messages")):
        if message.get("role") == "assistant":
            continue
        # Tool results are passed over: what a command prints is no evidence of loading.
        content = message.get("content")
        for text in (
            [content] if isinstance(content, str) else [as_text(b, "text") for b in as_dicts(content)]
        ):
            for heading in _HEADING.finditer(text) if "Contents of /" in text else ():
                if path := in_workspace(heading[1], assignment.places.workspace):
                    yield LoadedFile(path, "start" if heading[2] else "touch")


def loaded_in_conversation(
    parts: Sequence[Part], assignment: Assignment, items: Sequence[Item]
) -> Iterator[LoadedFile]:
    texts = uses.texts_of(parts, "user")
    folders = (found[1] for text in texts if (found := _SKILL_FOLDER.match(text)))
    marked = {in_workspace(f"{folder}/SKILL.md", assignment.places.workspace) for folder in folders}
    skills = sorted({assignment.tree.resolve_file(path) or path for path in marked if path})
    yield from (LoadedFile(path, "use") for path in skills)
    names = {
        uses.slash_name(assignment.prompt),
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
