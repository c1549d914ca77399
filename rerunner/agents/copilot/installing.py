"""Installs a plugin for Copilot with `--plugin-dir`, and any other skill among the user's own."""

from __future__ import annotations

from dataclasses import replace
from posixpath import basename

from rerunner.agents.packages import STORE, Installation, Package, note_left_out, placed_skills
from rerunner.agents.published import Published
from rerunner.repo.tree import join

# The agents whose plugin manifests it reads.
_FORMATS = ("copilot", "claude-code")


def install(package: Package, installation: Installation) -> None:
    """Adds one package to an installation."""
    # `--plugin-dir` reads no marketplace, so it cannot serve a plugin that only an entry describes.
    if len(package.plugins) == 1 and any(
        each.agent in _FORMATS and not each.place for each in package.plugins[0].manifests
    ):
        _install_plugin(package, package.plugins[0], installation)
        return
    for folder, place in placed_skills(package, installation, "home/.copilot/skills"):
        installation.add_skill(package, folder, place, package.skill_name(folder), package.is_listed(folder))
    note_left_out(package, installation, "Copilot CLI")


def _install_plugin(package: Package, plugin: Published, installation: Installation) -> None:
    place = installation.copy(package, f"{STORE}/{package.name}")
    installation.plugins.append(place)
    for folder in package.skill_folders():
        at = join(place, folder).rstrip("/")
        installation.add_skill(package, folder, at, package.skill_name(folder), package.is_listed(folder))
    for item in plugin.context.items:
        if item.kind == "subagent":
            # It goes by its plugin and its file, whatever its `name` says.
            stem = basename(item.path).removesuffix(".md").removesuffix(".agent")
            installation.items.append(replace(item, name=f"{plugin.name}:{stem}"))
        elif item.kind == "command" and item.path.endswith(".md"):
            installation.items.append(item)
