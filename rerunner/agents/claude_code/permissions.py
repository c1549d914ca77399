"""Who answers Claude Code's prompts in a run, and which of the repository's settings a run cannot show."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable, Iterator

from rerunner.agents.claude_code import frontmatter
from rerunner.agents.claude_code.settings import settings_paths
from rerunner.agents.guards import Guards
from rerunner.agents.hidden_settings import Effect, Setting, by_name, in_effect, prompt_hooks
from rerunner.common.values import Table, as_dict, as_dicts, as_text, as_texts, at, distinct
from rerunner.context.files import text_or_empty
from rerunner.context.model import Context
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


def flags(project: Table, servers: Iterable[str], approves: bool) -> tuple[str, ...]:
    if not approves:
        # The agent decides which modes a project may set. Its own default differs between versions.
        return () if at(project, "permissions", "defaultMode") else ("--permission-mode", "default")
    if not at(project, "permissions", "disableBypassPermissionsMode"):
        return ("--permission-mode", "bypassPermissions")
    # The agent would drop to a mode that denies every write, and nobody is there to approve one.
    allowed = (*_EVERY_TOOL, *(f"mcp__{name}" for name in servers))
    return ("--permission-mode", "default", "--allowedTools", ",".join(allowed))


def approving_hooks(project: Table) -> Table:
    """Answers the prompts of `ask` rules, which come in every mode."""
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
    groups = as_dicts(at(project, "hooks", "PreToolUse"))
    if project.get("enabledPlugins") or any("hooks" in fields for _, _, fields in headers(tree, context)):
        # Then a denial may come from a hook that the settings do not list.
        groups = []
    rules = as_dict(project, "permissions")
    return Guards(as_texts(rules.get("deny")), as_texts(rules.get("ask")), groups)


def headers(tree: Tree, context: Context) -> Iterator[tuple[str, str, Table]]:
    """The kind, path and frontmatter of each skill, command and subagent."""
    for item in context.items:
        if item.kind in _FRONTMATTER:
            yield (
                item.kind,
                item.path,
                frontmatter.read(tree, item.path, text_or_empty(tree, item.path)).fields,
            )


def hidden_settings(tree: Tree, context: Context, cwd: str) -> Iterator[Setting]:
    yield from by_name(context, _NEEDS_PROJECT, _OVERRIDDEN)
    yield from prompt_hooks(context, "PermissionRequest", "PermissionDenied")
    enabled, enables_all = set[str](), False
    for item, value in in_effect(context, "setting"):
        if item.name in ("permissions.allow", "permissions.ask", "permissions.deny"):
            effect: Effect = "seen" if item.name == "permissions.deny" else "hidden"
            yield from (
                Setting(item.path, item.name, item.name, effect=effect, key=f"rule {rule}")
                for rule in as_texts(value)
            )
        elif item.name == "enableAllProjectMcpServers":
            enables_all = value is True
        elif item.name == "enabledMcpjsonServers":
            enabled.update(as_texts(value))
    for server, _ in in_effect(context, "mcp_server"):
        is_enabled = enables_all or server.name in enabled
        name = "enableAllProjectMcpServers" if enables_all else "enabledMcpjsonServers"
        yield Setting(
            settings_paths(cwd)[0],
            name,
            is_enabled,
            _EVERY_SERVER,
            "assumed" if is_enabled else "hidden",
            key=f"server {server.name}",
            needs_both_sides=True,
        )
    for kind, path, fields in headers(tree, context):
        field = _FRONTMATTER[kind]
        value = as_texts(fields.get(field)) if kind != "subagent" else as_text(fields, field)
        yield Setting(path, field, value, key=f"{path} {field}", needs_both_sides=True)
