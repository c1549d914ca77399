"""Puts together what every worker needs: the environment, the sandbox and the values to mask."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rerunner.repo.git import git_text
from rerunner.runs.bench import Equipment
from rerunner.runs.environment import environment
from rerunner.runs.isolation.choice import choose
from rerunner.runs.isolation.sandbox import View
from rerunner.runs.isolation.toolchains import SYSTEM_DIRECTORIES, toolchain_paths
from rerunner.runs.options import RunOptions
from rerunner.runs.players import Player
from rerunner.runs.subject import Subject


def equip(subject: Subject, players: Sequence[Player], options: RunOptions, scratch: Path) -> Equipment:
    suite, root = subject.suite, subject.sides.repository.root
    env = environment(options.environ, suite.pass_env, suite.setup_env)
    # A worktree keeps its history, and its credentials, in the main checkout.
    git_directory = root / git_text(root, "rev-parse", "--git-common-dir")
    hidden = _private([root, git_directory, Path.home(), options.out, options.cache or options.out])
    installed = [str(Path(player.command).parent) for player in players if player.runner]
    search = {**env.every_step, "PATH": os.pathsep.join([env.every_step["PATH"], *installed])}
    view = View(toolchain_paths(search, env.certificates, [*hidden, scratch]), hidden)
    secrets = (*env.secrets, *(secret for player in players for secret in player.secrets))
    return Equipment(choose(options.isolation, view, scratch), env, secrets)


def _private(paths: Sequence[Path]) -> tuple[Path, ...]:
    """The real directories, less those that everyone needs (some containers set HOME to / or /tmp)."""
    shared = {Path("/"), Path("/tmp"), Path(tempfile.gettempdir()).resolve(), *SYSTEM_DIRECTORIES}
    return tuple(
        dict.fromkeys(real for path in paths if (real := path.resolve()).is_dir() and real not in shared)
    )
