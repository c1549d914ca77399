"""Runs Gemini CLI headless, so that the repository's own settings apply but cannot redirect it."""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from rerunner.agents import AGENTS
from rerunner.agents.gemini import model_input, permissions, stream
from rerunner.agents.gemini.installing import install
from rerunner.agents.gemini.model_input import loaded_in_conversation, loaded_in_request, offered_in_request
from rerunner.agents.gemini.settings import Settings, read_settings
from rerunner.agents.gemini.subagents import subagents
from rerunner.agents.interface import AgentRunner, Launch, LaunchInputs, ModelAccess, RunPaths
from rerunner.agents.observation import Observation
from rerunner.agents.output import AgentOutput
from rerunner.agents.scripted_tools import ScriptedTools
from rerunner.common.errors import CannotRun
from rerunner.gateway.actions import SubagentCall
from rerunner.gateway.forwarding import Forwarding

_PROTOCOL = "gemini"
_CREDENTIALS = "GEMINI_API_KEY|GOOGLE_GEMINI_BASE_URL|GEMINI_API_KEY_AUTH_MECHANISM|GEMINI_CLI_CUSTOM_HEADERS"

# A repository's .env sets only the variables that are not set yet.
_PINNED_ENV = {
    # `--skip-trust` would run without the project's settings.
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": "false",
    "GEMINI_TELEMETRY_ENABLED": "false",
    "GOOGLE_GENAI_API_VERSION": "v1beta",
}
_AUTH_TYPE = "gemini-api-key"
_USER_SETTINGS = {
    "security": {"auth": {"selectedType": _AUTH_TYPE}},
    "privacy": {"usageStatisticsEnabled": False},
    # Its default of ten attempts takes almost four minutes to give up.
    "general": {"maxAttempts": 2, "enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
# A proxy from the repository's .env must not get the model's requests. The caller's exceptions stay.
_PAST_ANY_PROXY = ("sh", "-c", 'export NO_PROXY="${NO_PROXY:-127.0.0.1,localhost}"; exec "$@"', "sh")


def access(environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
    """Finds the agent's key in the environment, or raises CannotRun."""
    key = environ.get("GEMINI_API_KEY", "").strip()
    if not key:
        raise CannotRun("no credentials for Gemini CLI. Set GEMINI_API_KEY. `rerunner check` needs none.")
    entries = re.split(r",(?=\s*[^,:]+:)", environ.get("GEMINI_CLI_CUSTOM_HEADERS", ""))
    pairs = (entry.partition(":") for entry in entries)
    forwarding = Forwarding(
        protocol=_PROTOCOL,
        base_url=environ.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com",
        key=key,
        bearer=environ.get("GEMINI_API_KEY_AUTH_MECHANISM") == "bearer",
        headers={name.strip(): value.strip() for name, colon, value in pairs if colon},
    )
    return ModelAccess("GEMINI_API_KEY", forwarding)


def launch(spec: LaunchInputs) -> Launch:
    """Builds the command line, environment and files for one run."""
    run_paths, project = spec.run_paths, read_settings(spec.tree, spec.cwd)
    _refuse_gateway_bypass(project)
    env = {
        **_PINNED_ENV,
        "GEMINI_CLI_HOME": str(run_paths.home),
        # No such files: this shuts out the machine's own.
        "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(run_paths.notes / "system.json"),
        "GEMINI_CLI_SYSTEM_DEFAULTS_PATH": str(run_paths.notes / "defaults.json"),
    }
    if endpoint := spec.endpoint:
        env["GEMINI_API_KEY"] = endpoint.token
        env["GOOGLE_GEMINI_BASE_URL"] = env["GOOGLE_VERTEX_BASE_URL"] = endpoint.url
    files = {
        **permissions.guards(project).as_file(run_paths),
        run_paths.home / ".gemini/settings.json": json.dumps(_USER_SETTINGS),
        run_paths.home / ".gemini/acknowledgments/agents.json": json.dumps(_accepted_subagents(spec)),
        # The search for a .env goes upwards, and ends at the first.
        run_paths.root / ".env": "",
    }
    argv = (
        *(*_PAST_ANY_PROXY, spec.executable, "--output-format", "stream-json"),
        f"--model={spec.model or project.model or AGENTS['gemini'].usual_model}",
        *permissions.flags(project, spec.approves),
    )
    if not project.file.values:
        return Launch(argv, spec.prompt, env, files)
    original = run_paths.home / ".gemini/project-settings.json"
    files[original] = spec.tree.read(project.file.path).decode(errors="replace")
    return Launch(argv, spec.prompt, env, files, _undo_migration(run_paths, project.file.path, original))


def _undo_migration(run_paths: RunPaths, path: str, original: PurePosixPath) -> str:
    """Returns a script that restores the project's settings if Gemini CLI migrated them.

    It rewrites old keys in the project's settings at start: after `original`, before its own marker.
    """
    file, copy, home = (
        shlex.quote(str(each)) for each in (run_paths.workspace / path, original, run_paths.home)
    )
    return (
        f"for marker in {home}/.gemini/tmp/*/.project_root; do "
        f'if [ {file} -nt {copy} ] && [ "$marker" -nt {file} ]; then cat {copy} > {file}; fi; done'
    )


def _accepted_subagents(spec: LaunchInputs) -> dict[str, dict[str, str]]:
    """Marks the project's subagents as accepted, without which they are not offered."""
    tree = spec.tree
    hashes = {
        item.name: hashlib.sha256(tree.read(item.path)).hexdigest()
        # Those that we expect it to drop too, since a newer version may not.
        for item in sorted(subagents(tree, spec.cwd)[0], key=lambda item: item.when != "never")
    }
    return {str(spec.run_paths.workspace / spec.cwd): hashes}


def _refuse_gateway_bypass(project: Settings) -> None:
    """Raises an error for settings that would bypass the gateway. No flag overrides them."""
    if project.get("security.auth.selectedType") not in (None, _AUTH_TYPE):
        raise CannotRun(
            f"{project.file.path} sets `security.auth.selectedType`, so Gemini CLI would not use "
            "GEMINI_API_KEY. Move that choice to your own ~/.gemini/settings.json."
        )
    if '"httpOptions":' in json.dumps([project.get("modelConfigs"), project.get("agents")]):
        raise CannotRun(
            f"{project.file.path} sets `httpOptions`, which could send Gemini CLI's requests elsewhere. "
            "Remove it, and set GOOGLE_GEMINI_BASE_URL where Rerunner runs."
        )


def observe(output: AgentOutput) -> Observation:
    """Reads what the agent did from its output and logs."""
    seen = permissions.with_denials_and_failed_hooks(stream.read(output), output)
    return replace(seen, loaded=model_input.loaded_in_logs(output))


def _subagent_call(name: str, prompt: str) -> SubagentCall:
    return SubagentCall("invoke_agent", {"agent_name": name, "prompt": prompt}, result_tool="complete_task")


RUNNER = AgentRunner(
    protocol=_PROTOCOL,
    home_files=(".gemini", ".agents", ".env"),
    credentials=_CREDENTIALS,
    access=access,
    install=install,
    launch=launch,
    observe=observe,
    loaded_in_request=loaded_in_request,
    loaded_in_conversation=loaded_in_conversation,
    offered_in_request=offered_in_request,
    tool_call=ScriptedTools(
        "read_file",
        "write_file",
        "run_shell_command",
        skill=("activate_skill", "name"),
        subagent=_subagent_call,
    ),
    hidden_settings=permissions.hidden_settings,
)
