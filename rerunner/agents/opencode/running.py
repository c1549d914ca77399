"""Runs OpenCode headless, so that the repository's own configuration applies but cannot redirect it."""

from __future__ import annotations

import json

from rerunner.agents.interface import AgentRunner, Launch, LaunchInputs
from rerunner.agents.opencode import cleanup, permissions, skills
from rerunner.agents.opencode.agent_definitions import AgentDefinitions
from rerunner.agents.opencode.credentials import CREDENTIALS, access, connection
from rerunner.agents.opencode.model_input import loaded_in_conversation, loaded_in_request, offered_in_request
from rerunner.agents.opencode.settings import Settings, read_settings
from rerunner.agents.opencode.stream import observe
from rerunner.agents.packages import SkillsFolder
from rerunner.agents.scripted_tools import ScriptedTools
from rerunner.agents.uses import slash_name
from rerunner.common.values import merged
from rerunner.gateway.actions import SubagentCall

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


def launch(spec: LaunchInputs) -> Launch:
    """Builds the command line, environment and files for one run."""
    config = read_settings(spec.tree, spec.cwd)
    definitions = AgentDefinitions(spec.tree, config)
    ours = _PINNED_CONFIG | connection(spec, spec.model or definitions.model, definitions.models)
    if not spec.approves and "continue_loop_on_deny" not in config.table("experimental"):
        # Otherwise the first prompt would end the run, where the other agents go on without the call.
        ours = merged(ours, {"experimental": {"continue_loop_on_deny": True}})
    tidy, copies = cleanup.cleanup_script(spec, config)
    command, prompt = _slash_command(spec, config)
    argv = (
        # With a title it makes no request for one.
        *(spec.executable, "run", "--format", "json", "--title", "run"),
        *(("--auto",) if spec.approves else ()),
        *("--dir", str(spec.run_paths.workspace / spec.cwd), f"--model={ours['model']}"),
        *((f"--command={command}",) if command else ()),
    )
    # This variable alone outranks the project's configuration.
    env = {**_PINNED_ENV, "OPENCODE_CONFIG_CONTENT": json.dumps(ours)}
    files = cleanup.placeholder_packages(spec, config) | permissions.guards(config).as_file(spec.run_paths)
    return Launch(argv, prompt, env, files | copies, tidy=tidy)


def _subagent_call(name: str, prompt: str) -> SubagentCall:
    return SubagentCall("task", {"subagent_type": name, "description": "scripted", "prompt": prompt})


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
    install=SkillsFolder("OpenCode", "home/.config/opencode/skills"),
    launch=launch,
    observe=observe,
    loaded_in_request=loaded_in_request,
    loaded_in_conversation=loaded_in_conversation,
    offered_in_request=offered_in_request,
    tool_call=ScriptedTools(
        "read",
        "write",
        "bash",
        "filePath",
        {"description": "scripted"},
        skill=("skill", "name"),
        subagent=_subagent_call,
    ),
    hidden_settings=permissions.hidden_settings,
)


def _slash_command(spec: LaunchInputs, config: Settings) -> tuple[str | None, str]:
    """Splits a `/name` prompt, which headless OpenCode runs as a command only when told to.

    The command or skill that the prompt names and its arguments, or else None and the prompt.
    """
    tree, prompt = spec.tree, spec.prompt
    if not (name := slash_name(prompt)):
        return None, prompt
    found_skills = (skill for skill, _ in skills.skill_items(tree, config) if skill.when != "never")
    known = {
        *config.table("command"),
        *(skill.name for skill in (spec.installation.skills if spec.installation else ())),
        *(item.name for item in (*skills.command_items(tree, config), *found_skills)),
    }
    return (name, prompt.lstrip().removeprefix(f"/{name}").lstrip()) if name in known else (None, prompt)
