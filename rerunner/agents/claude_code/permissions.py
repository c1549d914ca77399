"""Claude Code's permissions in a run: who answers prompts, what was denied, and what a run hides."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from rerunner.agents.calls import Call, denial, from_workspace, with_denials
from rerunner.agents.claude_code import frontmatter
from rerunner.agents.claude_code.settings import settings_paths
from rerunner.agents.guards import Guards, join_rules, read_guards
from rerunner.agents.hidden_settings import Effect, HiddenSetting, hidden_by_name, in_effect, prompt_hooks
from rerunner.agents.observation import Denial, DeniedBy, FailedHook, Observation
from rerunner.agents.output import AgentOutput, in_workspace
from rerunner.agents.shell import simple_commands
from rerunner.common.values import (
    Table,
    as_count,
    as_dict,
    as_dicts,
    as_text,
    as_texts,
    at,
    distinct,
    json_lines,
    of_type,
)
from rerunner.context.files import text_or_empty
from rerunner.context.model import Context
from rerunner.repo.patterns import is_too_intricate, matches
from rerunner.repo.tree import Tree

_EVERY_TOOL = ("Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "Skill")
_APPROVAL = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}
_NEEDS_PROJECT = r"permissions\.(defaultMode|additionalDirectories|disable\w+Mode)|(sandbox|autoMode)\..*"
_OVERRIDDEN = {
    r"env\.ANTHROPIC_(DEFAULT_\w*MODEL|SMALL_FAST_MODEL|CUSTOM_MODEL_OPTION)\w*|modelOverrides\..*": (
        "a repository may not change what a model's name stands for"
    ),
    r"apiKeyHelper|awsAuthRefresh|awsCredentialExport|gcpAuthRefresh|forceLogin\w+"
    r"|env\.(ANTHROPIC_\w*(URL|KEY|TOKEN|HEADERS|PROJECT_ID)|(?i:(https?|all|no)_proxy)"
    r"|AWS_(REGION|PROFILE|BEARER_TOKEN_BEDROCK)|CLOUD_ML_REGION|GOOGLE_APPLICATION_CREDENTIALS"
    r"|NODE_(EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)"
    r"|CLAUDE_CODE_(USE_(BEDROCK|VERTEX|FOUNDRY)|OAUTH_TOKEN|CLIENT_\w+|PROVIDER_MANAGED_BY_HOST))": (
        "the address of the model and its credentials are Rerunner's"
    ),
    r"fallbackModel|env\.CLAUDE_CODE_(NO_MODEL_FALLBACK|MAX_RETRIES)": (
        "a run keeps to one model and three retries"
    ),
    r"autoMemory\w+|env\.CLAUDE_CODE_DISABLE_AUTO_MEMORY": "a run keeps no memory",
    r"env\.(CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC|DISABLE_AUTOUPDATER|ENABLE_CLAUDEAI_MCP_SERVERS)": (
        "a run talks to no service of Anthropic's but the model"
    ),
    "cleanupPeriodDays": "a run's transcript must be kept until it is read",
    "useAutoModeDuringPlan": "no model answers prompts in a run",
}
_EVERY_SERVER = "a run starts every server of `.mcp.json` that is not disabled"
_FRONTMATTER = {"skill": "allowed-tools", "command": "allowed-tools", "subagent": "permissionMode"}


_HOOK_COMMAND = re.compile(r"\S+ hook error: \[(.*?)\]: ", re.DOTALL)
_WRITERS = ("Edit", "Write", "NotebookEdit")


def flags(project: Table, servers: Iterable[str], approves: bool) -> tuple[str, ...]:
    """Returns the command-line flags that set the permission mode."""
    if not approves:
        # The agent decides which modes a project may set. Its own default differs between versions.
        return () if at(project, "permissions", "defaultMode") else ("--permission-mode", "default")
    if not at(project, "permissions", "disableBypassPermissionsMode"):
        return ("--permission-mode", "bypassPermissions")
    # The agent would drop to a mode that denies every write, and nobody is there to approve one.
    allowed = (*_EVERY_TOOL, *(f"mcp__{name}" for name in servers))
    return ("--permission-mode", "default", "--allowedTools", ",".join(allowed))


def approving_hooks(project: Table) -> Table:
    """Returns a hook that approves the prompts of `ask` rules, which come in every mode."""
    tools = distinct(rule.partition("(")[0] for rule in as_texts(at(project, "permissions", "ask")))
    # The first hook to answer decides, so ours would outrun the repository's own.
    if not tools or at(project, "hooks", "PermissionRequest"):
        return {}
    echo = shutil.which("echo", path="/usr/bin:/bin") or shutil.which("echo")
    hook = {"type": "command", "command": echo, "args": [json.dumps(_APPROVAL)]}
    # An `Edit` rule covers every tool that writes.
    names = (*tools, *(("Write", "NotebookEdit") if "Edit" in tools else ()))
    matcher = "|".join(".*".join(map(re.escape, name.split("*"))) + "(__.*)?" for name in names)
    return {"PermissionRequest": [{"matcher": f"^({matcher})$", "hooks": [hook]}]}


def guards(tree: Tree, context: Context, project: Table) -> Guards:
    """Collects the project's deny rules, ask rules and `PreToolUse` hooks."""
    groups = as_dicts(at(project, "hooks", "PreToolUse"))
    if project.get("enabledPlugins") or any(
        "hooks" in fields for _, _, fields in _frontmatters(tree, context)
    ):
        # Then a denial may come from a hook that the settings do not list.
        groups = []
    rules = as_dict(project, "permissions")
    return Guards(as_texts(rules.get("deny")), as_texts(rules.get("ask")), groups)


def _frontmatters(tree: Tree, context: Context) -> Iterator[tuple[str, str, Table]]:
    """The kind, path and frontmatter of each skill, command and subagent."""
    for item in context.items:
        if item.kind in _FRONTMATTER:
            yield (
                item.kind,
                item.path,
                frontmatter.read(tree, item.path, text_or_empty(tree, item.path)).fields,
            )


def hidden_settings(tree: Tree, context: Context, cwd: str) -> Iterator[HiddenSetting]:
    """Yields the settings whose effect a run may not show."""
    yield from hidden_by_name(context, _NEEDS_PROJECT, _OVERRIDDEN)
    yield from prompt_hooks(context, "PermissionRequest", "PermissionDenied")
    enabled, enables_all = set[str](), False
    for item, value in in_effect(context, "setting"):
        if item.name in ("permissions.allow", "permissions.ask", "permissions.deny"):
            effect: Effect = "seen" if item.name == "permissions.deny" else "hidden"
            yield from (
                HiddenSetting(item.path, item.name, item.name, effect=effect, key=f"rule {rule}")
                for rule in as_texts(value)
            )
        elif item.name == "enableAllProjectMcpServers":
            enables_all = value is True
        elif item.name == "enabledMcpjsonServers":
            enabled.update(as_texts(value))
    for server, _ in in_effect(context, "mcp_server"):
        is_enabled = enables_all or server.name in enabled
        name = "enableAllProjectMcpServers" if enables_all else "enabledMcpjsonServers"
        yield HiddenSetting(
            settings_paths(cwd)[0],
            name,
            is_enabled,
            _EVERY_SERVER,
            "assumed" if is_enabled else "hidden",
            key=f"server {server.name}",
            needs_both_sides=True,
        )
    for kind, path, fields in _frontmatters(tree, context):
        field = _FRONTMATTER[kind]
        value = as_texts(fields.get(field)) if kind != "subagent" else as_text(fields, field)
        yield HiddenSetting(path, field, value, key=f"{path} {field}", needs_both_sides=True)


def with_denials_and_failed_hooks(seen: Observation, output: AgentOutput) -> Observation:
    """Adds the run's denied calls and failed hooks to an observation."""
    denials = list(_denials(output, list(json_lines(output.stdout))))
    return replace(with_denials(seen, denials), failed_hooks=_failed_hooks(output))


def _denials(output: AgentOutput, events: list[Table]) -> Iterator[Denial]:
    run_guards = read_guards(output)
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
        is_withheld = meta.get("call_ended") == "target_unavailable" and call.tool in run_guards.deny
        by: DeniedBy | None = None
        source = None
        if not (is_withheld or identity in listed or decision.get("decision") == "reject"):
            continue
        if "hook" in (meta.get("refused_by"), decision.get("source")):
            by, source = "hook", _denying_hook(run_guards, call, message)
        elif is_withheld or meta.get("refused_by") == "rule":
            by, source = "rule", _denying_rules(run_guards.deny, call, output)
        elif asked.get(identity) == "mode" or (mode == "plan" and meta):
            by, source = "mode", mode
        elif meta.get("non_execution_kind") == "user-rejected":
            by, source = "approval", _denying_rules(run_guards.ask, call, output)
        if call.tool:
            yield denial(output, call, by, source, message)


def _denying_hook(run_guards: Guards, call: Call, message: str) -> str | None:
    """Finds the command of the hook that denied a call.

    The agent names a hook that exits 2, but not one that answers in JSON.
    """
    if found := _HOOK_COMMAND.match(message):
        return found[1]
    return run_guards.only_hook(call.tool) if message.startswith("PreToolUse:") else None


def _denying_rules(rules: list[str], call: Call, output: AgentOutput) -> str | None:
    """Finds the rules that plainly cover a denied call. The agent does not say which applied."""
    return join_rules([rule for rule in rules if _covers(rule, call, output)])


def _covers(rule: str, call: Call, output: AgentOutput) -> bool:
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
        start = output.run_paths.workspace / output.cwd
        path = in_workspace(call.arguments.get("file_path"), start)
        glob = pattern.removeprefix(".") if pattern.startswith("./") else pattern
        return path is not None and not is_too_intricate(glob) and matches((glob,), path)
    return pattern in (call.argument("skill", "Skill"), call.argument("subagent_type", "Agent", "Task"))


def _failed_hooks(output: AgentOutput) -> tuple[FailedHook, ...] | None:
    """Reads the failed hooks from the transcripts. None when there is no transcript."""
    logs = list(output.logs(output.run_paths.home, ".claude/projects/**/*.jsonl"))
    attachments = (as_dict(line, "attachment") for log in logs for line in json_lines(log))
    failed = (
        FailedHook(
            from_workspace(as_text(each, "command") or as_text(each, "hookName"), output),
            from_workspace(f"{as_text(each, 'hookName')} {error}", output),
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
