"""Runs Cursor's CLI headless, by its documented flags. It has no base URL, so it connects directly."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import PurePosixPath

from rerunner.agents.cursor.stream import observe
from rerunner.agents.hidden_settings import hidden_by_name
from rerunner.agents.interface import AgentRunner, Launch, LaunchInputs, ModelAccess
from rerunner.agents.packages import SkillsFolder
from rerunner.common.errors import CannotRun
from rerunner.gateway.actions import Action, ScriptedCall

_KEY = "CURSOR_API_KEY"


def access(environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
    """Finds the agent's key in the environment, or raises CannotRun."""
    if not (key := environ.get(_KEY, "").strip()):
        raise CannotRun(f"no credentials for Cursor. Set {_KEY}. `rerunner check` needs none.")
    return ModelAccess(_KEY, env={_KEY: key}, secrets=(key,))


def launch(spec: LaunchInputs) -> Launch:
    """Builds the command line, environment and files for one run."""
    prompt = spec.prompt
    argv = (
        *(spec.executable, "-p", *(("--force",) if spec.approves else ())),
        *("--trust", "--approve-mcps", "--disable-auto-update"),
        *("--output-format", "stream-json", "--workspace", str(spec.run_paths.workspace)),
        *(("--model", spec.model) if spec.model else ()),
        # The space keeps it from being taken for a flag.
        f" {prompt}" if prompt.startswith("-") else prompt,
    )
    return Launch(argv, "", spec.access.env if spec.access else {})


def tool_call(action: Action, workspace: PurePosixPath) -> ScriptedCall:
    """Raises an error: Cursor cannot use the scripted model."""
    raise CannotRun("Cursor cannot be aimed at a scripted model.")


RUNNER = AgentRunner(
    protocol=None,
    # It also reads other agents' skills and Claude Code's hooks there.
    home_files=(".cursor", ".agents", ".claude", ".codex"),
    credentials=_KEY,
    access=access,
    install=SkillsFolder("Cursor", "home/.cursor/skills"),
    launch=launch,
    observe=observe,
    # No request of Cursor's passes the gateway.
    loaded_in_request=lambda body, spec: (),
    offered_in_request=lambda body: None,
    tool_call=tool_call,
    hidden_settings=lambda tree, context, cwd: hidden_by_name(context, r"permissions\.allow|sandbox\..*", {}),
)
