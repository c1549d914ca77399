"""Installs agents from npm, as tested or at several versions side by side, and finds an agent's program."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rerunner.agents import AGENTS, Agent, find
from rerunner.common.errors import RerunnerError
from rerunner.common.files import remove, user_cache
from rerunner.common.records import record
from rerunner.common.text import last_lines
from rerunner.common.values import as_text, json_object
from rerunner.common.waits import waiting_for

# Set by our Dockerfile.
IN_IMAGE = "RERUNNER_IN_IMAGE"
_NPM_TIMEOUT_S = 900
_LOOKUP_TIMEOUT_S = 120
# npm would also take a tag, a range, a path or a URL.
_EXACT = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}([-+][0-9A-Za-z.+-]{1,99})?")
# Words that stand for a version: the newest on npm, and the one that Rerunner is tested with.
LATEST, TESTED = "latest", "tested"


@record
class Installed:
    """One exact version of an agent, in a folder of its own."""

    agent: str
    version: str
    executable: Path

    @property
    def title(self) -> str:
        return f"{find(self.agent).title} {self.version}"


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
    if not _EXACT.fullmatch(version):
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

    npm = _npm()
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


def exact_versions(agent_names: Sequence[str], versions: Sequence[str]) -> list[Agent]:
    """The only agent from npm among `agent_names`, once at each version. `latest` is looked up on npm."""
    for version in versions:
        if version not in (LATEST, TESTED) and not _EXACT.fullmatch(version):
            raise RerunnerError(
                f"an agent's version must be exact, such as 2.1.0, or `{LATEST}` or `{TESTED}`, "
                f"not {version[:60]!r}."
            )
    if len(agent_names) != 1:
        raise RerunnerError(
            f"a version is for one agent, not for {', '.join(agent_names) or 'none'}. "
            "Name one with `--agent`, or in CI with the input `agents`."
        )
    agent = AGENTS.get(agent_names[0])
    if not (agent and agent.npm_package):
        raise RerunnerError(f"a version is only for an agent from npm, which `{agent_names[0]}` is not.")
    named = {TESTED: agent.tested_version, LATEST: _latest(agent) if LATEST in versions else None}
    return [replace(agent, tested_version=named.get(version, version)) for version in versions]


def install_versions(
    agent_names: Sequence[str], versions: Sequence[str], say: Callable[[str], None] = lambda _: None
) -> list[Installed]:
    """Installs each version of one agent beside the others, unless an earlier call has."""
    installed = []
    for agent in exact_versions(agent_names, versions):
        name, version = agent_names[0], str(agent.tested_version)
        directory = reachable_directory("agent-versions") / f"{name}-{version}"
        if not is_installed(agent, directory):
            say(f"Installing {agent.title} {version} with npm")
            _install_whole(agent, directory)
        installed.append(Installed(name, version, bin_directory(directory) / agent.executable))
    return installed


def reachable_directory(name: str) -> Path:
    """Returns a folder to install agents into, which their runs can reach."""
    # In our image, root gives each run a user of its own, who cannot enter root's home.
    if os.environ.get(IN_IMAGE) and os.geteuid() == 0:
        return Path("/opt", f"rerunner-{name}")
    return user_cache(name)


def _install_whole(agent: Agent, directory: Path) -> None:
    """Installs under another name and then renames, so that half an install is never taken for one."""
    draft = directory.with_name(f"{directory.name}.{os.getpid()}.partial")
    try:
        draft.mkdir(parents=True, exist_ok=True)
        install([agent], draft)
        # Another process may have finished first, and be running its copy.
        if not is_installed(agent, directory):
            remove(directory)
            draft.rename(directory)
    except OSError as error:
        if not is_installed(agent, directory):
            raise RerunnerError(
                f"cannot install into {directory}: {error.strerror}. Set XDG_CACHE_HOME to another folder."
            ) from None
    finally:
        remove(draft)


def _latest(agent: Agent) -> str:
    """Asks npm which version a new user of the agent gets."""
    advice = "Check that its registry answers, or give an exact version."
    # In the repository, its .npmrc would choose the registry.
    with tempfile.TemporaryDirectory() as empty, waiting_for(f"asking npm for the newest {agent.title}"):
        try:
            said = subprocess.run(
                [_npm(), "view", "--prefix", empty, "--json=false", f"{agent.npm_package}@latest", "version"],
                cwd=empty,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_LOOKUP_TIMEOUT_S,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            raise RerunnerError(f"npm gave no answer on the newest {agent.title}. {advice}") from None
    if said.returncode or not _EXACT.fullmatch(said.stdout.strip()):
        raise RerunnerError(
            f"npm did not name the newest {agent.title}. {advice}\n{last_lines(said.stderr, 8)}"
        )
    return said.stdout.strip()


def _npm() -> str:
    if not (npm := shutil.which("npm")):
        raise RerunnerError(
            "agents come from npm, which is not on PATH. Install Node.js 20 or later, then try again."
        )
    return npm
