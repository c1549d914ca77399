"""Reads and validates a settings file's hooks. A malformed guard hook costs the whole file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rerunner.agents.claude_code.no_effect import dead_hook_flaws
from rerunner.common.values import Table, as_dict, as_dicts
from rerunner.context.config_file import Flaw
from rerunner.context.json_document import JsonPath
from rerunner.context.shapes import (
    BOOLEAN,
    LIST,
    OBJECT,
    POSITIVE,
    STRING,
    STRINGS,
    Mismatch,
    mismatches,
    object_with,
    one_of,
)

# Rather than run without one of these, the agent drops the whole file.
_GUARDS = ("PreToolUse", "PermissionRequest", "PreSkillShellCommand")
_EVENTS = (
    *_GUARDS,
    *("PostToolUse", "PostToolUseFailure", "PostToolBatch", "PermissionDenied", "Notification"),
    *("UserPromptSubmit", "UserPromptExpansion", "SessionStart", "SessionEnd", "Setup", "Interrupt"),
    *("Stop", "StopFailure", "SubagentStart", "SubagentStop", "PreCompact", "PostCompact"),
    *("PreModelSwitch", "PostModelSwitch", "TeammateIdle", "TaskCreated", "TaskCompleted"),
    *("Elicitation", "ElicitationResult", "ConfigChange", "WorktreeCreate", "WorktreeRemove"),
    *("InstructionsLoaded", "CwdChanged", "FileChanged", "DirectoryAdded", "MessageDisplay"),
)
_PROMPT = object_with({"prompt": STRING, "timeout": POSITIVE}, ("prompt",))
_BY_TYPE = {
    "command": object_with(
        {"command": STRING, "args": STRINGS, "timeout": POSITIVE, "async": BOOLEAN}, ("command",)
    ),
    "prompt": _PROMPT,
    "agent": _PROMPT,
    "http": object_with({"url": STRING, "timeout": POSITIVE}, ("url",)),
    "mcp_tool": object_with({"server": STRING, "tool": STRING, "timeout": POSITIVE}, ("server", "tool")),
}
_TYPED = object_with({"type": one_of(*_BY_TYPE)}, ("type",))
_GROUP = object_with({"matcher": STRING, "hooks": LIST}, ("hooks",))


def working_hooks(values: Table) -> dict[str, list[Table]]:
    """Returns the well-formed hooks.

    By event and matcher: `PreToolUse(Bash)`. An event that we do not know may be a newer agent's.
    """
    found: dict[str, list[Table]] = {}
    for event, groups in as_dict(values, "hooks").items():
        for group in as_dicts(groups):
            if any(mismatches(group, _GROUP)):
                continue
            name = f"{event}({group['matcher']})" if group.get("matcher") else event
            for hook in group["hooks"]:
                if not _hook_mismatches(hook, ()):
                    found.setdefault(name, []).append(hook)
    return found


def hook_flaws(values: Table) -> Iterator[Flaw]:
    """Yields the misplaced, malformed and dead hooks of a settings file."""
    for event in _EVENTS:
        if values.get(event):
            stray = Mismatch((event,), f"`{event}` stands outside `hooks`", "Move it into `hooks`.")
            is_fatal = event in _GUARDS and _holds_hooks(values[event])
            yield Flaw(stray) if is_fatal else Flaw(stray, "never runs it", certain=False)
    events = values.get("hooks") or {}
    if not isinstance(events, dict):
        for mismatch in mismatches(events, OBJECT, ("hooks",)):
            yield Flaw(mismatch, None if _holds_hooks(events) else "runs none of the file's hooks")
        return
    for event, groups in events.items():
        if event in _EVENTS and groups is not None:
            yield from _event_flaws(event, groups)
    yield from dead_hook_flaws(values, _EVENTS)


def _event_flaws(event: str, groups: Any) -> Iterator[Flaw]:
    effect = None if event in _GUARDS else "skips this hook"
    yield from (Flaw(mismatch, effect) for mismatch in mismatches(groups, LIST, ("hooks", event)))
    for index, group in enumerate(groups if isinstance(groups, list) else ()):
        place = ("hooks", event, index)
        faults = list(mismatches(group, _GROUP, place))
        yield from (Flaw(mismatch, effect) for mismatch in faults)
        for position, hook in enumerate(() if faults else group["hooks"]):
            for mismatch in _hook_mismatches(hook, (*place, "hooks", position)):
                # A type that we do not know may be a newer agent's.
                yield Flaw(mismatch, effect, certain=effect is None or mismatch.place[-1] != "type")


def _hook_mismatches(hook: Any, place: JsonPath) -> list[Mismatch]:
    return list(mismatches(hook, _TYPED, place)) or list(mismatches(hook, _BY_TYPE[hook["type"]], place))


def _holds_hooks(value: Any) -> bool:
    return any(group.get("hooks") for group in as_dicts(value))
