"""Which instruction files Claude Code loaded, from three sources, since each can miss some.

The hook says why but can be switched off by the repository; the transcript survives that; the
requests that pass the gateway are out of the repository's reach altogether.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from rerunner.agents.evidence import Evidence, in_workspace
from rerunner.agents.interface import Assignment
from rerunner.agents.observation import LoadedFile
from rerunner.common.values import Table, as_dict, as_dicts, as_text, json_lines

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
        for text in [content] if isinstance(content, str) else [b.get("text") for b in as_dicts(content)]:
            for heading in _HEADING.finditer(as_text(text)):
                if path := in_workspace(heading[1], assignment.places.workspace):
                    yield LoadedFile(path, "start" if heading[2] else "touch")
