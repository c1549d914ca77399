"""Runs Copilot CLI headless and offline, in a trusted folder, with the gateway as its provider."""

from __future__ import annotations

import json

from rerunner.agents.copilot.credentials import CREDENTIALS, SCRIPTED_PROTOCOL, access, connection
from rerunner.agents.copilot.installing import install
from rerunner.agents.copilot.loading import load
from rerunner.agents.copilot.model_input import loaded_in_conversation, loaded_in_request, offered_in_request
from rerunner.agents.copilot.permissions import hidden_settings
from rerunner.agents.copilot.stream import observe, only_waits
from rerunner.agents.interface import AgentRunner, Launch, LaunchInputs
from rerunner.agents.scripted_tools import ScriptedTools
from rerunner.common.errors import CannotRun
from rerunner.gateway.actions import SubagentCall

# Offline, it asks for no login and connects to the provider alone.
_PINNED_ENV = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}


def launch(spec: LaunchInputs) -> Launch:
    """Builds the command line, environment and files for one run."""
    run_paths, endpoint = spec.run_paths, spec.endpoint
    if endpoint is None:
        raise CannotRun("Copilot CLI reaches its model only through the gateway, and none was started.")
    argv = (spec.executable, "--output-format", "json", *(("--allow-all",) if spec.approves else ()))
    plugins = spec.installation.plugins if spec.installation else ()
    argv += tuple(f"--plugin-dir={run_paths.root / place}" for place in plugins)
    # Hooks and MCP servers need trust. `--trust-folder` would leave out the root's when it starts below.
    config = {"trustedFolders": [str(run_paths.workspace)]}
    files = {run_paths.home / ".copilot/config.json": json.dumps(config)}
    env = _PINNED_ENV | connection(spec, endpoint, load(spec.tree, spec.cwd).model)
    return Launch(argv, spec.prompt, env, files, only_waits=only_waits)


def _subagent_call(name: str, prompt: str) -> SubagentCall:
    given = {"agent_type": name, "name": name, "description": "scripted", "prompt": prompt, "mode": "sync"}
    return SubagentCall("task", given)


RUNNER = AgentRunner(
    protocol=SCRIPTED_PROTOCOL,
    home_files=(".copilot", ".cache/copilot", ".agents", ".claude"),
    credentials=CREDENTIALS,
    access=access,
    install=install,
    launch=launch,
    observe=observe,
    loaded_in_request=loaded_in_request,
    loaded_in_conversation=loaded_in_conversation,
    offered_in_request=offered_in_request,
    tool_call=ScriptedTools(
        "view",
        "create",
        "bash",
        "path",
        # After its wait a command would be left running in the background.
        {"description": "scripted", "initial_wait": 600},
        text_argument="file_text",
        cannot_write="Parent directory .* does not exist|Path .* already exists",
        skill=("skill", "skill"),
        subagent=_subagent_call,
    ),
    hidden_settings=hidden_settings,
)
