"""Runs OpenCode headless, so that the repository's own configuration applies but cannot redirect it."""

from __future__ import annotations

import json

from rerunner.agents.interface import AgentRunner, Launch, LaunchSpec
from rerunner.agents.opencode import permissions, traces
from rerunner.agents.opencode.commands import invocation
from rerunner.agents.opencode.configuration import read_configuration
from rerunner.agents.opencode.personas import Personas
from rerunner.agents.opencode.providers import CREDENTIALS, access, connection
from rerunner.agents.opencode.requests import loaded_in_conversation, loaded_in_request, offered_in_request
from rerunner.agents.opencode.stream import observe
from rerunner.agents.scripted_tools import Tools
from rerunner.common.values import merged

_PINNED_ENV = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
_PINNED_CONFIG = {
    "autoupdate": False,
    "share": "disabled",
    "snapshot": False,
    "experimental": {"openTelemetry": False},
}


def launch(spec: LaunchSpec) -> Launch:
    config = read_configuration(spec.tree, spec.cwd)
    personas = Personas(spec.tree, config)
    ours = _PINNED_CONFIG | connection(spec, spec.model or personas.model, personas.models)
    if not spec.approves and "continue_loop_on_deny" not in config.table("experimental"):
        # Otherwise the first prompt would end the run, where the other agents go on without the call.
        ours = merged(ours, {"experimental": {"continue_loop_on_deny": True}})
    tidy, copies = traces.removal(spec, config)
    command, prompt = invocation(spec.tree, config, spec.prompt)
    argv = (
        # With a title it makes no request for one.
        *(spec.executable, "run", "--format", "json", "--title", "run"),
        *(("--auto",) if spec.approves else ()),
        *("--dir", str(spec.run_paths.workspace / spec.cwd), f"--model={ours['model']}"),
        *((f"--command={command}",) if command else ()),
    )
    # This variable alone outranks the project's configuration.
    env = {**_PINNED_ENV, "OPENCODE_CONFIG_CONTENT": json.dumps(ours)}
    files = traces.install_stoppers(spec, config) | permissions.guards(config).as_file(spec.run_paths)
    return Launch(argv, prompt, env, files | copies, tidy=tidy)


RUNNER = AgentRunner(
    protocol="chat",
    home_files=(
        ".config/opencode",
        ".local/share/opencode",
        ".cache/opencode",
        ".opencode",
        ".claude",
        ".agents",
    ),
    credentials=CREDENTIALS,
    access=access,
    launch=launch,
    observe=observe,
    loaded_in_request=loaded_in_request,
    loaded_in_conversation=loaded_in_conversation,
    offered_in_request=offered_in_request,
    tool_call=Tools("read", "write", "bash", "filePath", {"description": "scripted"}),
    hidden_settings=permissions.hidden_settings,
)
