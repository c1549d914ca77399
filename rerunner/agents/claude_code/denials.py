"""The calls that Claude Code denied, what denied them, and the hooks that gave no answer."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from rerunner.agents.calls import Call, denial, from_workspace, with_denials
from rerunner.agents.guards import Guards, named, read_guards
from rerunner.agents.observation import Denial, DeniedBy, FailedHook, Observation
from rerunner.agents.output import AgentOutput, in_workspace
from rerunner.agents.shell import simple_commands
from rerunner.common.values import Table, as_count, as_dict, as_dicts, as_text, at, json_lines, of_type
from rerunner.repo.patterns import is_too_intricate, matches

_HOOK_COMMAND = re.compile(r"\S+ hook error: \[(.*?)\]: ", re.DOTALL)
_WRITERS = ("Edit", "Write", "NotebookEdit")


def with_denials_and_failed_hooks(seen: Observation, evidence: AgentOutput) -> Observation:
    denials = list(_denials(evidence, list(json_lines(evidence.stdout))))
    return replace(with_denials(seen, denials), failed_hooks=_failed_hooks(evidence))


def _denials(evidence: AgentOutput, events: list[Table]) -> Iterator[Denial]:
    guards = read_guards(evidence)
    blocks = [block for event in events for block in as_dicts(at(event, "message", "content"))]
    calls = {
        as_text(use, "id"): Call(as_text(use, "name"), as_dict(use, "input"), worked=False)
        for use in of_type(blocks, "tool_use")
    }
    # The last event lists them, but a run that is stopped has none.
    listed = {
        as_text(each, "tool_use_id"): Call(as_text(each, "tool_name"), as_dict(each, "tool_input"), False)
        for result in of_type(events, "result")
        for each in as_dicts(result.get("permission_denials"))
    }
    said = {as_text(each, "tool_use_id"): as_text(each, "content") for each in of_type(blocks, "tool_result")}
    metas = {
        as_text(meta, "id"): meta for event in events for meta in as_dicts(event.get("tool_result_meta"))
    }
    asked = {
        as_text(event, "tool_use_id"): as_text(event, "decision_reason_type")
        for event in events
        if event.get("subtype") == "permission_denied"
    }
    mode = next((as_text(e, "permissionMode") for e in events if e.get("subtype") == "init"), None)
    for identity, call in (calls | listed).items():
        meta, message = metas.get(identity, {}), re.sub("</?tool_use_error>", "", said.get(identity, ""))
        decision = as_dict(meta, "permission_decision")
        # A rule for a whole tool takes the tool away.
        is_withheld = meta.get("call_ended") == "target_unavailable" and call.tool in guards.deny
        by: DeniedBy | None = None
        source = None
        if not (is_withheld or identity in listed or decision.get("decision") == "reject"):
            continue
        if "hook" in (meta.get("refused_by"), decision.get("source")):
            by, source = "hook", _hook(guards, call, message)
        elif is_withheld or meta.get("refused_by") == "rule":
            by, source = "rule", _rules(guards.deny, call, evidence)
        elif asked.get(identity) == "mode" or (mode == "plan" and meta):
            by, source = "mode", mode
        elif meta.get("non_execution_kind") == "user-rejected":
            by, source = "approval", _rules(guards.ask, call, evidence)
        if call.tool:
            yield denial(evidence, call, by, source, message)


def _hook(guards: Guards, call: Call, message: str) -> str | None:
    """The agent names a hook that exits 2, but not one that answers in JSON."""
    if found := _HOOK_COMMAND.match(message):
        return found[1]
    return guards.only_hook(call.tool) if message.startswith("PreToolUse:") else None


def _rules(rules: list[str], call: Call, evidence: AgentOutput) -> str | None:
    """The agent says only that a rule applied. These are the ones that plainly cover the call."""
    return named([rule for rule in rules if _covers(rule, call, evidence)])


def _covers(rule: str, call: Call, evidence: AgentOutput) -> bool:
    tool, _, pattern = rule.removesuffix(")").partition("(")
    if not (tool == call.tool or (tool == "Edit" and call.tool in _WRITERS)):
        return False
    if pattern in ("", "*"):
        return True
    if tool == "Bash":
        script = call.argument("command", "Bash")
        commands = [script, *(" ".join(command.words) for command in simple_commands(script) or ())]
        glob = re.sub(r"[\[?]", r"[\g<0>]", re.sub(r":\*$", " *", pattern))
        return any(fnmatchcase(each, glob) or each == glob.removesuffix(" *") for each in commands)
    if tool in ("Read", "Edit"):
        start = evidence.run_paths.workspace / evidence.cwd
        path = in_workspace(call.arguments.get("file_path"), start)
        glob = pattern.removeprefix(".") if pattern.startswith("./") else pattern
        return path is not None and not is_too_intricate(glob) and matches((glob,), path)
    return pattern in (call.argument("skill", "Skill"), call.argument("subagent_type", "Agent", "Task"))


def _failed_hooks(evidence: AgentOutput) -> tuple[FailedHook, ...] | None:
    """From the transcripts, which name a hook's command. None when there is none."""
    logs = list(evidence.logs(evidence.run_paths.home, ".claude/projects/**/*.jsonl"))
    attachments = (as_dict(line, "attachment") for log in logs for line in json_lines(log))
    failed = (
        FailedHook(
            from_workspace(as_text(each, "command") or as_text(each, "hookName"), evidence),
            from_workspace(f"{as_text(each, 'hookName')} {error}", evidence),
        )
        for each in attachments
        if (error := _hook_error(each))
    )
    return tuple(dict.fromkeys(failed)) if logs else None


def _hook_error(attachment: Table) -> str | None:
    kind = attachment.get("type")
    if kind == "hook_cancelled" and attachment.get("timedOut"):
        return "timed out"
    if kind not in ("hook_non_blocking_error", "hook_error_during_execution"):
        return None
    said = as_text(attachment, "stderr") or as_text(attachment, "content")
    code = as_count(attachment.get("exitCode"))
    how = f"exited with code {code}" if code else "failed"
    return f"{how}: {said.removeprefix('Failed with non-blocking status code: ').strip()}"
