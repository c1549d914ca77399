"""Runs Claude Code headless, so that the repository's own settings apply but cannot redirect or blind it."""

from __future__ import annotations

import json
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rerunner.agents.claude_code import mcp, model_input, permissions, settings, stream
from rerunner.agents.claude_code.credentials import CREDENTIALS, OAUTH_TOKEN, access
from rerunner.agents.claude_code.installing import install
from rerunner.agents.claude_code.loading import load
from rerunner.agents.claude_code.model_input import (
    loaded_in_conversation,
    loaded_in_request,
    offered_in_request,
)
from rerunner.agents.claude_code.permissions import with_denials_and_failed_hooks
from rerunner.agents.claude_code.stream import only_waits_for_shells
from rerunner.agents.interface import AgentRunner, Launch, LaunchInputs, RunPaths
from rerunner.agents.observation import Observation
from rerunner.agents.output import AgentOutput
from rerunner.agents.scripted_tools import ScriptedTools
from rerunner.common.values import Table, as_dict, json_object
from rerunner.gateway.actions import SubagentCall

# Given in the environment and again in --settings, because a repository's `env` beats the first.
_PINNED_ENV = {
    # Keeps the repository from changing the endpoint, the proxy or an alias, and hides the token from tools.
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    # A subscription's own connectors are no part of the repository.
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
    # Its default of ten takes three minutes to give up.
    "CLAUDE_CODE_MAX_RETRIES": "3",
}


def launch(spec: LaunchInputs) -> Launch:
    """Builds the command line, environment and files for one run."""
    run_paths, notes = spec.run_paths, spec.run_paths.notes
    project = settings.effective_settings(spec.tree, spec.cwd)
    servers = mcp.servers(spec.tree, spec.cwd)
    # Trust makes the repository's `allow` rules count, as they do for its developers.
    trust = {"projects": {str(run_paths.workspace): {"hasTrustDialogAccepted": True}}}
    pinned = _PINNED_ENV | ({"ENABLE_TOOL_SEARCH": "false"} if spec.shows_tools else {})
    context = load(spec.tree, spec.cwd)
    files = {
        **permissions.guards(spec.tree, context, project).as_file(run_paths),
        run_paths.home / ".claude.json": json.dumps(trust),
        notes / "settings.json": json.dumps({"env": pinned, **_our_settings(spec, project, servers)}),
        notes / "mcp.json": json.dumps({"mcpServers": servers}),
    }
    env = {**pinned, "IS_SANDBOX": "1", **_connection(spec), **settings.model_variables(project)}
    for name, text in (spec.access.files if spec.access else {}).items():
        files[notes / name] = text
        env[name] = str(notes / name)
    plugins = spec.installation.plugins if spec.installation else ()
    # HOME holds nothing of Claude Code's but what was installed there.
    sources = "user,project,local" if spec.installation else "project,local"
    argv = (
        *(spec.executable, "-p", "--output-format", "stream-json", "--verbose"),
        *(("--model", spec.model) if spec.model else ()),
        *("--max-turns", str(spec.max_turns)),
        *(() if spec.max_budget_usd is None else ("--max-budget-usd", str(spec.max_budget_usd))),
        *("--setting-sources", sources, "--settings", str(notes / "settings.json")),
        # Given this way, a slow server is waited for. `--strict-mcp-config` would shut out a subagent's own.
        *("--mcp-config", str(notes / "mcp.json")),
        *(f"--plugin-dir={run_paths.root / place}" for place in plugins),
        *permissions.flags(project, servers, spec.approves),
    )
    return Launch(argv, spec.prompt, env, files, only_waits=only_waits_for_shells)


def _connection(spec: LaunchInputs) -> dict[str, str]:
    env = dict(spec.access.env) if spec.access else {}
    if endpoint := spec.endpoint:
        # A subscription's token is only good on requests that the agent made knowing it had one.
        subscription = spec.access is not None and spec.access.source == OAUTH_TOKEN
        env[OAUTH_TOKEN if subscription else "ANTHROPIC_API_KEY"] = endpoint.token
        env["ANTHROPIC_BASE_URL"] = endpoint.url
    return env


def _our_settings(spec: LaunchInputs, project: Table, servers: Table) -> Table:
    run_paths = spec.run_paths
    # With `args` no shell is involved, so the repository's PATH or shell prefix cannot silence the hook.
    tee = shutil.which("tee", path="/usr/bin:/bin") or shutil.which("tee")
    hook = {"type": "command", "command": tee, "args": ["-a", str(run_paths.notes / model_input.HOOK_LOG)]}
    above = [re.sub(r"([][*?{}()!])", r"\\\1", str(path).rstrip("/")) for path in run_paths.workspace.parents]
    names = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/*.md", ".claude/rules/**")
    approving = permissions.approving_hooks(project) if spec.approves else {}
    return {
        "hooks": {"InstructionsLoaded": [{"hooks": [hook]}], **approving},
        "claudeMdExcludes": [f"{directory}/{name}" for directory in above for name in names],
        "disabledMcpjsonServers": sorted(_servers_above(run_paths) - servers.keys()),
        "cleanupPeriodDays": 30,
        # Otherwise a model would answer the prompts of plan mode.
        "useAutoModeDuringPlan": False,
    }


def _servers_above(run_paths: RunPaths) -> set[str]:
    """The agent also reads `.mcp.json` in the folders above the workspace, which are this machine's."""
    names = set[str]()
    for folder in run_paths.workspace.parents:
        with suppress(OSError):
            if (file := Path(folder, mcp.MCP_FILE)).is_file():
                names.update(as_dict(json_object(file.read_bytes()), "mcpServers"))
    return names


def observe(output: AgentOutput) -> Observation:
    """Reads what the agent did from its output and logs."""
    observation = with_denials_and_failed_hooks(stream.read(output), output)
    loaded, attached = model_input.loaded_in_logs(output)
    return replace(observation, loaded=loaded, opened=(*(observation.opened or ()), *attached))


def _subagent_call(name: str, prompt: str) -> SubagentCall:
    given = {"subagent_type": name, "description": "scripted", "prompt": prompt, "run_in_background": False}
    return SubagentCall("Agent", given)


RUNNER = AgentRunner(
    protocol="anthropic",
    home_files=(".claude", ".claude.json"),
    credentials=CREDENTIALS,
    has_limits=True,
    access=access,
    install=install,
    launch=launch,
    observe=observe,
    loaded_in_request=loaded_in_request,
    loaded_in_conversation=loaded_in_conversation,
    offered_in_request=offered_in_request,
    tool_call=ScriptedTools("Read", "Write", "Bash", skill=("Skill", "skill"), subagent=_subagent_call),
    hidden_settings=permissions.hidden_settings,
)
