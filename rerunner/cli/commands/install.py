"""`rerunner install`: the tested versions of agents, from npm."""

from __future__ import annotations

import argparse
from pathlib import Path

from rerunner.agents import DEFAULT_AGENT, find
from rerunner.agents.install import (
    at_version,
    bin_directory,
    default_directory,
    how_to_install,
    install,
    installable,
    is_installed,
)
from rerunner.cli.options import add_agents
from rerunner.cli.output import PASSED, say
from rerunner.common.errors import RerunnerError

EXAMPLES = ("rerunner install", "rerunner install --agent all --dir .tools")


def configure(parser: argparse.ArgumentParser) -> None:
    add_agents(parser)
    parser.add_argument("--version", metavar="V", help="for one agent: this version, not the tested one")
    parser.add_argument(
        "--dir",
        type=Path,
        metavar="DIR",
        help="where to install (default: a cache folder searched after PATH)",
    )


def run(args: argparse.Namespace) -> int:
    directory = (args.dir or default_directory()).absolute()
    asked = args.agents or [DEFAULT_AGENT]
    names = dict.fromkeys(installable(asked) if asked == ["all"] else asked)
    for name in names:
        if not find(name).npm_package:
            raise RerunnerError(how_to_install(name))
    agents = at_version(list(map(find, names)), args.version)
    if missing := [agent for agent in agents if not is_installed(agent, directory)]:
        say(f"Installing {', '.join(agent.title for agent in missing)} with npm")
        install(missing, directory)
    for agent in agents:
        say(f"{agent.title} {agent.tested_version} is at {bin_directory(directory) / agent.executable}")
    return PASSED
