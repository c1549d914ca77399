"""Finds the installed files that reached the model, and names them by their paths in the repository."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from rerunner.agents.interface import AgentRunner, LaunchInputs, RunPaths
from rerunner.agents.observation import LoadedFile
from rerunner.agents.packages import Installation
from rerunner.agents.reads import Reads, reads
from rerunner.gateway.protocols.conversation import CallPart, Part, Text
from rerunner.repo.tree import Tree, is_within, join

# No such place exists. The conversation is retold as if the repository had been the workspace there.
_RETOLD = RunPaths(PurePosixPath("/rerunner-installed"))


def installed_in_conversation(
    parts: Sequence[Part], spec: LaunchInputs, runner: AgentRunner
) -> tuple[list[LoadedFile], Reads]:
    """The installed skills, commands and subagents that were used, and the installed files that were read."""
    installation = spec.installation
    if not (installation and installation.tree):
        return [], Reads((), ())
    retell = _reteller(installation, spec.run_paths)
    parts = [_retold(part, retell) for part in parts]
    # A relative path is the workspace's, so it starts in a folder that holds nothing.
    spec = replace(spec, tree=_installed(installation, installation.tree), run_paths=_RETOLD, cwd=".git")
    found = runner.loaded_in_conversation(parts, spec, installation.items)
    loaded = [file for file in found if spec.tree.resolve_file(file.path)]
    watched = [item.path for item in installation.items]
    return loaded, reads(parts, spec, [file.path for file in loaded], watched)


@lru_cache(maxsize=16)
def _installed(installation: Installation, tree: Tree) -> Tree:
    """The repository's files that were installed, and the links that lead to them."""
    folders = set(installation.folders.values())
    links = (
        path for path in tree.entries if tree.is_symlink(path) and any(is_within(path, f) for f in folders)
    )
    return tree.only([*installation.files.values(), *links])


def _reteller(installation: Installation, run_paths: RunPaths) -> Callable[[str], str]:
    """Returns a function that puts the repository's folder in place of each installed one in a text."""
    folders = {place.removeprefix("home/"): folder for place, folder in installation.folders.items()}
    homes = "|".join(map(re.escape, (str(run_paths.home), "~", "$HOME", "${HOME}")))
    places = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    pattern = re.compile(rf"(?:{homes})/({places})(?![\w-])")
    return lambda text: pattern.sub(
        lambda found: join(str(_RETOLD.workspace), folders[found[1]]).rstrip("/"), text
    )


def _retold(part: Part, retell: Callable[[str], str]) -> Part:
    def call(asked: CallPart) -> CallPart:
        return replace(asked, input=retell(asked.input))

    if isinstance(part, CallPart):
        return call(part)
    if isinstance(part, Text):
        return replace(part, text=retell(part.text))
    return replace(part, call=part.call and call(part.call), text=retell(part.text))
