"""Gemini CLI's approvals, policies and hooks: what they denied in a run, and what a run cannot show."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.calls import Call, denial, from_workspace, with_denials
from rerunner.agents.gemini.settings import Settings
from rerunner.agents.guards import Guards, read_guards
from rerunner.agents.hidden_settings import HiddenSetting, hidden_by_name, in_effect
from rerunner.agents.observation import DeniedBy, FailedHook, Observation
from rerunner.agents.output import AgentOutput
from rerunner.common.values import Table, as_dict, as_dicts, as_text, at, json_lines, of_type
from rerunner.context.model import Context
from rerunner.repo.tree import Tree

_GUARDED_TOOLS = ("run_shell_command", "write_file", "replace", "web_fetch", "activate_skill")
_NEEDS_PROJECT = (
    r"general\.defaultApprovalMode|tools\.(allowed|confirmationRequired|sandbox\w+)"
    r"|security\.(disableYoloMode|toolSandboxing)"
)
_OVERRIDDEN = {
    r"tools\.sandbox(\..*)?": "Gemini CLI's container cannot start inside a run",
    r"telemetry\..*": "a run sends no telemetry",
    r"security\.folderTrust\..*": "a run trusts the project",
}
_BLOCKED = "Tool execution blocked: "
# It says the same of a hook that blocks by its exit code. Then the next line tells of the block.
_HOOK_FAILED = re.compile(
    r"^Hook\(s\) \[(?P<hooks>.*)\] failed for event (?P<event>\w+)\..*\s*"
    r"(?:\[WARNING\].*\s*)?(?=(?P<next>.*))",
    re.MULTILINE,
)
_WAS_AN_ANSWER = re.compile(r"(?:Tool|Agent) execution (?:blocked|stopped)|Tool result blocked")


def flags(project: Settings, approves: bool) -> tuple[str, ...]:
    """Returns the command-line flags that set the approval mode."""
    if not approves:
        return ()
    if not project.get("security.disableYoloMode"):
        return ("--approval-mode", "yolo")
    # It would refuse to start, and nobody is there to approve a call.
    return ("--approval-mode", "auto_edit", "--allowed-tools", ",".join((*_GUARDED_TOOLS, "mcp_*")))


def guards(project: Settings) -> Guards:
    """Collects the project's excluded tools and `BeforeTool` hooks."""
    return Guards(project.strings("tools.exclude"), hook_groups=as_dicts(project.get("hooks.BeforeTool")))


def hidden_settings(tree: Tree, context: Context, cwd: str) -> Iterator[HiddenSetting]:
    """Yields the settings whose effect a run may not show."""
    yield from hidden_by_name(context, _NEEDS_PROJECT, _OVERRIDDEN)
    for item, server in in_effect(context, "mcp_server"):
        is_trusted = at(server, "trust") is True
        yield HiddenSetting(item.path, f"mcpServers.{item.name}.trust", is_trusted, needs_both_sides=True)


def with_denials_and_failed_hooks(seen: Observation, output: AgentOutput) -> Observation:
    """Adds the run's denied calls and failed hooks to an observation."""
    events, run_guards = list(json_lines(output.stdout)), read_guards(output)
    errors = {as_text(each, "tool_id"): as_dict(each, "error") for each in of_type(events, "tool_result")}
    denials = []
    for use in of_type(events, "tool_use"):
        call = Call(as_text(use, "tool_name"), as_dict(use, "parameters"), worked=False)
        error = errors.get(as_text(use, "tool_id"), {})
        if cause := _cause(call, error, run_guards):
            denials.append(denial(output, call, *cause, as_text(error, "message")))
    # A hook that sends the agent back to work is told of in the stream instead.
    was_sent_back = any(_WAS_AN_ANSWER.match(as_text(each, "message")) for each in of_type(events, "error"))
    failed = (
        FailedHook(from_workspace(found["hooks"], output), f"{found['event']} failed")
        for found in _HOOK_FAILED.finditer(output.stderr)
        if not _WAS_AN_ANSWER.search(found["next"])
        and not (was_sent_back and found["event"].endswith("Agent"))
    )
    return replace(with_denials(seen, denials), failed_hooks=tuple(dict.fromkeys(failed)))


def _cause(call: Call, error: Table, run_guards: Guards) -> tuple[DeniedBy | None, str | None] | None:
    kind, said = as_text(error, "type"), as_text(error, "message")
    if said.startswith(_BLOCKED):
        return "hook", run_guards.only_hook(call.tool)
    if said.startswith("Access denied: plan path"):
        return "mode", "plan"
    # Only a whole tool can be excluded: an entry that names a command has no effect.
    rule = f"tools.exclude: {call.tool}" if call.tool in run_guards.deny else None
    if kind == "policy_violation" or (kind == "tool_not_registered" and rule):
        return "rule", rule
    # With nobody to ask, it takes away the tools that would need approval.
    return (None, None) if kind == "tool_not_registered" and call.tool in _GUARDED_TOOLS else None
