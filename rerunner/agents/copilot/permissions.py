"""Copilot's approvals and hooks: what they denied in a run, and which settings a run cannot show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rerunner.agents.calls import Call, denial, from_workspace
from rerunner.agents.hidden_settings import HiddenSetting, prompt_hooks
from rerunner.agents.observation import Denial, DeniedBy, FailedHook
from rerunner.agents.output import AgentOutput
from rerunner.common.values import Table, as_dict, as_text, json_lines, of_type
from rerunner.context.model import Context
from rerunner.repo.tree import Tree

# How the result of a denied call begins. The first that fits counts.
DENIAL_OPENINGS: dict[str, DeniedBy | None] = {
    "Denied by preToolUse hook (unable to ask user": "approval",
    "Denied by preToolUse hook": "hook",
    "Permission denied by a PermissionRequest hook": "hook",
    "Permission denied because no interactive user response": "approval",
    # Only a custom agent's `tools` takes the shell away.
    "Tool 'bash' does not exist": "rule",
}
# It names the file only of a hook that crashed.
_HOOK_FILE = re.compile(r'Denied by preToolUse hook from "(.*)" \(')


def hidden_settings(tree: Tree, context: Context, cwd: str) -> Iterator[HiddenSetting]:
    """Yields the hooks that answer prompts. A repository has no allow rules or modes for Copilot."""
    yield from prompt_hooks(context, "permissionRequest", "PermissionRequest")


def denials(output: AgentOutput, ended: Iterable[tuple[Call, Table]]) -> Iterator[Denial]:
    """Yields the denied ones among calls, each of which comes with the error that it ended in."""
    for call, error in ended:
        said = as_text(error, "message")
        by = next((by for opening, by in DENIAL_OPENINGS.items() if said.startswith(opening)), None)
        if by or error.get("code") == "denied":
            named = _HOOK_FILE.match(said)
            yield denial(output, call, by, named[1] if named else None, said)


def failed_hooks(output: AgentOutput) -> tuple[FailedHook, ...] | None:
    """Reads the hooks that crashed or timed out from the session's log. None when there is no log."""
    logs = list(output.logs(output.run_paths.home, ".copilot/session-state/*/events.jsonl"))
    ends = (as_dict(end, "data") for log in logs for end in of_type(list(json_lines(log)), "hook.end"))
    failed = (
        FailedHook(
            from_workspace(as_text(end, "error", "source") or as_text(end, "hookType"), output),
            from_workspace(f"{as_text(end, 'hookType')}: {as_text(end, 'error', 'message')}", output),
        )
        for end in ends
        # One that crashes before a tool call denies that call, and so has decided.
        if end.get("success") is False and not (end.get("hookType") == "preToolUse" and end.get("output"))
    )
    return tuple(dict.fromkeys(failed)) if logs else None
