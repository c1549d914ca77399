"""Makes an agent ready to run: finds its executable, its version and its access to a model."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rerunner import agents
from rerunner.agents.install import find_executable, how_to_install
from rerunner.agents.interface import AgentRunner, ModelAccess
from rerunner.common.errors import CannotRun
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.options import RunOptions
from rerunner.runs.variants import Variant
from rerunner.suite.variables import why_refused


@record
class ReadyAgent:
    """One installed version of an agent, with its access to a model."""

    name: str
    # The agent whose loading rules it follows: itself, unless it is a custom one.
    loads_like: str
    # An executable, or a custom agent's shell command.
    command: str
    # None for a custom agent.
    runner: AgentRunner | None = None
    version: str | None = None
    # None for a custom agent and for a scripted model.
    access: ModelAccess | None = None
    # In a dry run with no key: `access` holds a stand-in, which is never sent.
    lacks_key: bool = False

    @property
    def connects_directly(self) -> bool:
        """Whether the agent reaches its provider without the gateway, and so holds the key."""
        return self.access is not None and self.access.forwarding is None

    @property
    def secrets(self) -> tuple[str, ...]:
        if not self.access:
            return ()
        return (self.access.forwarding.key,) if self.access.forwarding else self.access.secrets


class AgentFinder:
    """Finds each variant's version of an agent. Variants that ask for the same one share the result."""

    def __init__(self, inputs: ReviewInputs, options: RunOptions) -> None:
        self._inputs, self._options = inputs, options
        self._found: dict[tuple[str, Path | None, str | None], ReadyAgent] = {}
        # What a dry run passed over, and a real one would stop at.
        self.obstacles: list[str] = []

    def ready(self, name: str, variant: Variant) -> ReadyAgent:
        """Raises CannotRun if the agent or its key is missing, except in a dry run, which needs neither."""
        key = name, variant.executables.get(name), variant.model
        if key not in self._found:
            try:
                _refuse_passed_keys(self._inputs)
                self._found[key] = _find(name, variant, self._inputs, self._options)
            except CannotRun as obstacle:
                if not self._options.dry_run:
                    raise
                self.obstacles.append(str(obstacle))
                self._found[key] = self._without_key(name, variant)
        return self._found[key]

    def _without_key(self, name: str, variant: Variant) -> ReadyAgent:
        """The agent as it will be once its usual key is set, so that a dry run finds its cached runs."""
        if name in self._inputs.suite.custom_agents:
            return _find(name, variant, self._inputs, self._options)
        environ = {**self._options.environ, agents.find(name).key: "stand-in-for-a-key"}
        try:
            found = _find(name, variant, self._inputs, replace(self._options, environ=environ))
        except CannotRun:
            return ReadyAgent(name, name, "")
        return replace(found, lacks_key=True)


def _refuse_passed_keys(inputs: ReviewInputs) -> None:
    """Raises CannotRun if the suite hands its steps the key of a built-in agent that this review runs."""
    suite = inputs.suite
    for agent in (name for name in inputs.agents if name not in suite.custom_agents):
        for field, variables in (("pass_env", suite.pass_env), ("setup_env", suite.setup_env)):
            for variable in variables:
                if why := why_refused(variable, [agent]):
                    raise CannotRun(
                        f"{suite.path}: `{variable}` cannot be passed while the built-in `{agent}` runs: "
                        f"it {why}. Remove it from `{field}`."
                    )


def _find(name: str, variant: Variant, inputs: ReviewInputs, options: RunOptions) -> ReadyAgent:
    """Looks an agent up. Raises CannotRun if it is not installed or has no key."""
    suite = inputs.suite
    if custom := suite.custom_agents.get(name):
        return ReadyAgent(name, custom.loads_like, custom.command)
    agent, runner = agents.find(name), agents.runner(name)
    if options.script and (reason := why_unscriptable(name)):
        raise CannotRun(f"{reason} Run it without `--script`, or choose other agents with `--agent`.")
    executable = variant.executables.get(name) or find_executable(name, options.environ.get("PATH"))
    if executable is None:
        raise CannotRun(
            f"{agent.title} is not installed: `{agent.executable}` is not on PATH. {how_to_install(name)}"
        )
    # Head's model decides the provider for both sides, unless the variant names its own.
    model = variant.model or suite.model_for(name) or inputs.head.context(name).model
    access = None if options.script else runner.access(options.environ, model)
    version = version_of(name, executable, options.environ.get("PATH", ""))
    return ReadyAgent(name, name, str(executable), runner, version, access)


def why_unscriptable(name: str) -> str | None:
    """Says why an agent cannot be run with a scripted model, or None if it can."""
    if agents.runner(name).protocol:
        return None
    return f"{agents.find(name).title} has no base URL, so it cannot be aimed at a scripted model."


def version_of(name: str, executable: Path, search_path: str) -> str | None:
    """Asks an agent's executable for its version. Raises CannotRun if it does not start."""
    said = ask_program(executable, agents.find(name).version_flag, {"PATH": search_path})
    return next((word for word in said.split() if word[0].isdecimal()), None)


def ask_program(executable: Path, flag: str, env: Mapping[str, str]) -> str:
    """What an executable prints for one flag, in an empty home. Raises CannotRun if it does not start."""
    with tempfile.TemporaryDirectory() as home:
        try:
            said = subprocess.run(
                [executable, flag],
                cwd=home,
                env={**env, "HOME": home},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=60,
                # Ctrl-C must not look like a broken program.
                start_new_session=True,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CannotRun(f"{executable} does not start ({error}). Install it again.") from None
    if said.returncode:
        raise CannotRun(f"{executable} does not start ({last_lines(said.stderr, 1)}). Install it again.")
    return said.stdout
