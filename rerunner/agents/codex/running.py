"""Runs Codex headless in a trusted project, with the gateway as its provider."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath

from rerunner.agents import AGENTS
from rerunner.agents.calls import with_denials
from rerunner.agents.codex import inner_calls, permissions, stream
from rerunner.agents.codex.installing import install
from rerunner.agents.codex.loading import load
from rerunner.agents.codex.model_input import loaded_in_conversation, loaded_in_request, offered_in_request
from rerunner.agents.codex.settings import Settings
from rerunner.agents.codex.skills import SKILL_ROOTS
from rerunner.agents.interface import AgentRunner, Endpoint, Launch, LaunchInputs, ModelAccess
from rerunner.agents.observation import Observation
from rerunner.agents.output import AgentOutput
from rerunner.agents.scripted_tools import write_command
from rerunner.common.errors import CannotRun
from rerunner.gateway.actions import Action, Read, ScriptedCall, StartSubagent, SubagentCall, UseSkill, Write
from rerunner.gateway.forwarding import Forwarding

_PROTOCOL = "responses"
_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")

# Only a model that Codex does not know is sent the descriptions of MCP tools at once.
_UNKNOWN_MODEL = "rerunner-probe"
_TOKEN_VARIABLE = "RERUNNER_GATEWAY_TOKEN"
# Turned off on the command line, which beats the project's config.
_FEATURES_OFF = ("plugins", "unbounded_connection_retries", "respect_system_proxy")


def access(environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
    """Finds the agent's key in the environment, or raises CannotRun."""
    for name in _KEYS:
        if key := environ.get(name, "").strip():
            base_url = environ.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com/v1"
            forwarding = Forwarding(protocol=_PROTOCOL, base_url=base_url, key=key, bearer=True)
            return ModelAccess(name, forwarding)
    raise CannotRun(
        "no credentials for Codex. Set OPENAI_API_KEY or CODEX_API_KEY. `rerunner check` needs none."
    )


def launch(spec: LaunchInputs) -> Launch:
    """Builds the command line, environment and files for one run."""
    run_paths, endpoint = spec.run_paths, spec.endpoint
    if endpoint is None:
        raise CannotRun("Codex reaches its model only through the gateway, and none was started.")
    has_servers = bool(Settings(spec.tree, spec.cwd).table("mcp_servers"))
    model = _UNKNOWN_MODEL if spec.shows_tools and has_servers else spec.model
    argv = (
        *(spec.executable, "exec", "--json"),
        *(("--dangerously-bypass-approvals-and-sandbox",) if spec.approves else ()),
        # Its developers have trusted the project's hooks.
        "--dangerously-bypass-hook-trust",
        *(f"--disable={feature}" for feature in _FEATURES_OFF),
        *((f"--model={model}",) if model else ()),
        "-",
    )
    home = run_paths.notes / "codex"
    env = {"CODEX_HOME": str(home), _TOKEN_VARIABLE: endpoint.token}
    guards = permissions.guards(spec.tree, load(spec.tree, spec.cwd), spec.cwd)
    # In the user's config, so that a project's own choice still wins.
    described = "features.omit_skill_descriptions = false\n" if spec.shows_descriptions else ""
    config = described + _config(endpoint, run_paths.workspace)
    files = {home / "config.toml": config, **guards.as_file(run_paths)}
    return Launch(argv, spec.prompt, env, files)


def observe(output: AgentOutput) -> Observation:
    """Reads what the agent did from its output and logs."""
    if (denials := permissions.denials(output)) is None:
        return stream.observe(output)
    ran = inner_calls.ran(output)
    denied = permissions.inner_denials(output, denials, ran or ())
    inner = None if ran is None or denied is None else [*ran, *(call for call, _ in denied)]
    return with_denials(stream.observe(output, inner), [*denials, *(each for _, each in denied or ())])


def _config(endpoint: Endpoint, workspace: PurePosixPath) -> str:
    return f"""\
model = "{AGENTS["codex"].usual_model}"
model_provider = "rerunner"
check_for_update_on_startup = false
# Wait for a slow MCP server, so that every run starts with the same tools.
mcp_optional_startup_grace_ms = 30000
analytics.enabled = false
shell_environment_policy.exclude = ["{_TOKEN_VARIABLE}"]
projects.{json.dumps(str(workspace), ensure_ascii=False)}.trust_level = "trusted"

[model_providers.rerunner]
name = "rerunner"
base_url = {json.dumps(endpoint.url)}
env_key = "{_TOKEN_VARIABLE}"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 2
"""


def tool_call(action: Action, workspace: PurePosixPath) -> ScriptedCall:
    """Translates a scripted action into a call of the agent's own tool."""
    if isinstance(action, StartSubagent):
        given = {"agent_type": action.name, "message": action.prompt}
        return SubagentCall("multi_agent_v1.spawn_agent", given, is_background=True)
    if isinstance(action, UseSkill):
        own = [str(workspace / root / "skills" / action.name / "SKILL.md") for root in SKILL_ROOTS]
        paths = [action.file] if action.file else own
        command = " || ".join(f"cat {shlex.quote(path)}" for path in paths)
    elif isinstance(action, Read):
        command = f"cat {shlex.quote(str(workspace / action.path))}"
    elif isinstance(action, Write):
        command = _write_command(workspace / action.path, action.text)
    else:
        command = action.command
    # A login shell would reset PATH, and after 10 s a command would be left running in the background.
    return ScriptedCall("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})


def _write_command(path: PurePosixPath, text: str) -> str:
    # A patch can only make whole lines that end in "\n".
    if text.endswith("\n") and "\r" not in text:
        lines = "".join(f"+{line}\n" for line in text.split("\n")[:-1])
        return f"apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nEOF"
    return write_command(path, text)


RUNNER = AgentRunner(
    protocol=_PROTOCOL,
    home_files=(".codex", ".agents"),
    credentials="|".join([*_KEYS, "OPENAI_BASE_URL"]),
    access=access,
    install=install,
    launch=launch,
    observe=observe,
    loaded_in_request=loaded_in_request,
    loaded_in_conversation=loaded_in_conversation,
    offered_in_request=offered_in_request,
    tool_call=tool_call,
    hidden_settings=permissions.hidden_settings,
)
