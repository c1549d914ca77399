"""Installs the tested versions of agents from npm, and finds an agent's program."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rerunner.agents import AGENTS, Agent, find
from rerunner.common.errors import RerunnerError
from rerunner.common.files import user_cache
from rerunner.common.text import last_lines
from rerunner.common.values import as_text, json_object
from rerunner.common.waits import waiting_for

_NPM_TIMEOUT_S = 900


def default_directory() -> Path:
    """Returns the folder that `rerunner install` installs agents into."""
    return user_cache("agents")


def bin_directory(directory: Path) -> Path:
    """Returns the folder of the programs that npm installed into `directory`."""
    return directory / "node_modules" / ".bin"


def find_executable(agent_name: str, search_path: str | None = None) -> Path | None:
    """The agent's program on PATH, or else where `rerunner install` puts it."""
    agent = find(agent_name)
    found = shutil.which(agent.executable, path=search_path)
    if not found and agent.npm_package:
        found = shutil.which(agent.executable, path=bin_directory(default_directory()))
    if not found and agent.alias and (other := shutil.which(agent.alias, path=search_path)):
        # Any other program of that name would be handed the key.
        found = other if Path(other).resolve().name == agent.executable else None
    return Path(found).absolute() if found else None


def how_to_install(agent_name: str) -> str:
    """Returns a sentence that tells the user how to get an agent."""
    agent = find(agent_name)
    if agent.npm_package:
        return f"Run `rerunner install --agent {agent_name}`, or `npm install -g {agent.npm_package}`."
    return f"Rerunner cannot install {agent.title}: its makers have no npm package. Use {agent.installer}."


def installable(names: Sequence[str]) -> list[str]:
    """Filters agent names to those that come from npm. `["all"]` stands for every agent."""
    return [name for name in (AGENTS if list(names) == ["all"] else names) if find(name).npm_package]


def at_version(agents: Sequence[Agent], version: str | None) -> list[Agent]:
    """The agents to install: those from npm, as pinned, or the only one at `version`."""
    agents = [agent for agent in agents if agent.npm_package]
    if version is None:
        return list(agents)
    # npm would also take a tag, a range, a path or a URL here.
    if not re.fullmatch(r"[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?", version):
        raise RerunnerError(f"an agent's version must be exact, such as 2.1.0, not {version[:60]!r}.")
    if not agents:
        raise RerunnerError("a version is only for an agent that Rerunner installs from npm.")
    if len(agents) != 1:
        raise RerunnerError(f"a version is for one agent, not for {len(agents)}. Name just that agent.")
    return [replace(agents[0], tested_version=version)]


def is_installed(agent: Agent, directory: Path) -> bool:
    """Whether `directory` holds the tested version."""
    try:
        manifest = json_object(
            (directory / f"node_modules/{agent.npm_package}/package.json").read_text("utf-8")
        )
    except (OSError, ValueError):
        return False
    program = shutil.which(agent.executable, path=bin_directory(directory))
    return bool(program) and as_text(manifest, "version") == agent.tested_version


def install(agents: Sequence[Agent], directory: Path) -> None:
    """Installs the agents' pinned versions into `directory` with npm."""
    from rerunner.common.processes import Command, execute

    npm = shutil.which("npm")
    if not npm:
        raise RerunnerError(
            "agents come from npm, which is not on PATH. Install Node.js 20 or later, then try again."
        )
    packages = [f"{agent.npm_package}@{agent.tested_version}" for agent in agents]
    # An agent's native binary is an optional dependency, which a user's npm config may leave out.
    options = ["--prefix", str(directory), "--save-exact", "--include=optional", "--no-audit", "--no-fund"]
    try:
        directory.mkdir(parents=True, exist_ok=True)
        command = Command((npm, "install", *options, *packages), Path.cwd())
        # Without a terminal, npm says nothing until it is done.
        env = {"npm_config_loglevel": "http", **os.environ}
        with waiting_for(f"installing {', '.join(agent.title for agent in agents)}") as wait:
            done = execute(command, env, _NPM_TIMEOUT_S, lambda: False, end_group=True, on_output=wait.hear)
    except OSError as error:
        raise RerunnerError(
            f"cannot install into {directory}: {error.strerror}. Choose another --dir."
        ) from None
    if done.exit_code is None:
        raise RerunnerError(f"npm took over {_NPM_TIMEOUT_S} s. Check that its registry answers.")
    if done.exit_code or not all(is_installed(agent, directory) for agent in agents):
        raise RerunnerError(f"npm did not install {' '.join(packages)}:\n{last_lines(done.stdout, 12)}")
