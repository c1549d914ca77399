"""Codex's rules, approvals and sandbox: what they denied in a run, and which of them a run cannot show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from rerunner.agents.calls import Call, denial, from_workspace
from rerunner.agents.codex import inner_calls
from rerunner.agents.codex.rules import prefix_rules
from rerunner.agents.codex.settings import Settings
from rerunner.agents.guards import Guards, join_rules, read_guards
from rerunner.agents.hidden_settings import Effect, HiddenSetting, hidden_by_name, in_effect, prompt_hooks
from rerunner.agents.observation import Denial, DeniedBy
from rerunner.agents.output import AgentOutput
from rerunner.agents.shell import simple_commands
from rerunner.common.values import Table, as_dict, as_dicts, as_text, as_texts, at, json_lines, json_object
from rerunner.context.model import Context
from rerunner.repo.tree import Tree

_NEEDS_PROJECT = (
    r"sandbox_mode|approvals_reviewer|default_permissions|approval_policy(\..*)?"
    r"|(sandbox_workspace_write|permissions)\..*"
)
_OVERRIDDEN = {
    r"features\.plugins|(plugins|marketplaces)\..*": "a run loads no plugins",
    r"features\.(unbounded_connection_retries|respect_system_proxy)|(openai|chatgpt)_base_url": (
        "the way to the model is Rerunner's"
    ),
}
# How the answer to a denied call begins, or for a command that never started, what its reason holds.
_HOOK = ("Command blocked by PreToolUse hook", "Tool call blocked by PreToolUse hook")
_APPROVAL = ("approval request failed", "approval required by policy", "approval policy is")
_NOT_STARTED = "exec_command failed: "
# A write that the sandbox refused, or a sandbox that could not start.
_SANDBOX = ("Read-only file system", "\nOutput:\nbwrap: ")
_HOOK_NAMES = {"exec_command": ("Bash",), "apply_patch": ("apply_patch", "Edit", "Write", "Bash")}


def guards(tree: Tree, context: Context, cwd: str) -> Guards:
    """Collects the project's forbidding and prompting rules and its `PreToolUse` hooks."""
    rules = list(prefix_rules(tree, Settings(tree, cwd)))
    deny, ask = ([r.pattern for r in rules if r.decision == kind] for kind in ("forbidden", "prompt"))
    hooks = (groups for item, groups in in_effect(context, "hook") if item.name == "PreToolUse")
    return Guards(deny, ask, [group for groups in hooks for group in as_dicts(groups)])


def hidden_settings(tree: Tree, context: Context, cwd: str) -> Iterator[HiddenSetting]:
    """Yields the settings whose effect a run may not show."""
    yield from hidden_by_name(context, _NEEDS_PROJECT, _OVERRIDDEN)
    yield from prompt_hooks(context, "PermissionRequest")
    for rule in prefix_rules(tree, Settings(tree, cwd)):
        effect: Effect = "hidden" if rule.decision == "allow" else "seen"
        yield HiddenSetting(
            rule.path, "prefix_rule", rule.decision, effect=effect, key=f"rule {rule.pattern}"
        )
    for item, server in in_effect(context, "mcp_server"):
        modes = {name: at(tool, "approval_mode") for name, tool in as_dict(server, "tools").items()}
        value = (at(server, "default_tools_approval_mode"), {name: m for name, m in modes.items() if m})
        yield HiddenSetting(
            item.path, f"mcp_servers.{item.name}.*approval_mode", value, needs_both_sides=True
        )


def denials(output: AgentOutput) -> list[Denial] | None:
    """Reads the denied calls from the session's log, as the stream omits them. None without a log."""
    logs = list(output.logs(output.run_paths.notes, inner_calls.SESSION_LOGS))
    entries = [as_dict(line, "payload") for log in logs for line in json_lines(log)]
    policies = (as_text(entry, "sandbox_policy", "type") for entry in entries)
    sandbox = next((name for name in policies if name in ("read-only", "workspace-write")), None)
    calls = {as_text(entry, "call_id"): _call(entry) for entry in entries if as_text(entry, "name")}
    run_guards, found = read_guards(output), []
    for entry in entries:
        call, said = calls.get(as_text(entry, "call_id")), as_text(entry, "output")
        if call and (cause := _cause(call, said, run_guards, sandbox)):
            found.append(denial(output, call, *cause, said.rpartition("\nOutput:\n")[2]))
    return found if logs else None


def inner_denials(
    output: AgentOutput, direct: Sequence[Denial], ran: Sequence[Call]
) -> list[tuple[Call, Denial]] | None:
    """The denied calls of programs: those on stderr, less the `direct` ones. None if one cannot be named."""
    run_guards, found, unnamed = read_guards(output), list[tuple[Call, Denial]](), list[str]()
    told = Counter(each.message for each in direct)

    def add(call: Call, said: str) -> None:
        by, source = _cause(call, said, run_guards, None) or (None, None)
        found.append((call, denial(output, call, by, source, said)))

    for call, said in inner_calls.refused(output):
        if told[message := from_workspace(said, output)]:
            told[message] -= 1
        elif call:
            add(call, said)
        else:
            unnamed.append(said)
    # A hook's message names no command, but the program does.
    missing = list(inner_calls.unaccounted(output, [*ran, *(call for call, _ in found)])) if unnamed else []
    if len(missing) != len(unnamed):
        return None
    for call, said in zip(missing, unnamed, strict=True):
        add(call, said)
    return found


def _call(entry: Table) -> Call:
    arguments = json_object(as_text(entry, "arguments")) or {}
    command = as_text(arguments, "cmd") or as_text(entry, "input")
    if command.startswith(("apply_patch", "*** Begin Patch")):
        headings = (line for line in command.split("\n") if line.startswith("*** "))
        paths = " ".join(filter(None, (line.partition(" File: ")[2] for line in headings)))
        return Call("apply_patch", {"path": paths}, worked=False)
    return Call(as_text(entry, "name"), {"command": command} if command else arguments, worked=False)


def _cause(
    call: Call, said: str, run_guards: Guards, sandbox: str | None
) -> tuple[DeniedBy, str | None] | None:
    was_rejected = said.startswith(_NOT_STARTED) and "Rejected(" in said
    if said.startswith(_HOOK):
        return "hook", run_guards.only_hook(*_HOOK_NAMES.get(call.tool, (call.tool,)))
    if said.startswith(_APPROVAL) or (was_rejected and any(words in said for words in _APPROVAL)):
        return "approval", _matching(run_guards.ask, call)
    if was_rejected:
        return "rule", _matching(run_guards.deny, call)
    has_failed = "\nProcess exited with code 0\n" not in said
    met_sandbox = has_failed and any(words in said for words in _SANDBOX)
    if sandbox and (said.startswith("patch rejected") or met_sandbox):
        return "sandbox", sandbox
    return None


def _matching(patterns: list[str], call: Call) -> str | None:
    commands = simple_commands(as_text(call.arguments, "command")) or ()

    def covers(pattern: str, words: tuple[str, ...]) -> bool:
        steps = as_dict(json_object(f'{{"steps": {pattern}}}')).get("steps")
        if not isinstance(steps, list) or len(steps) > len(words):
            return False
        return all(word in as_texts(step) for step, word in zip(steps, words, strict=False))

    return join_rules([f"prefix_rule({p})" for p in patterns if any(covers(p, c.words) for c in commands)])
