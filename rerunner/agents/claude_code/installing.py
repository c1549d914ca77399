"""Installs a plugin for Claude Code with `--plugin-dir`, and any other skill among the user's own."""

from __future__ import annotations

import json
import posixpath
from dataclasses import replace

from rerunner.agents.packages import (
    CLAUDE_MANIFEST,
    STORE,
    Installation,
    Package,
    folder_name,
    note_left_out,
    placed_skills,
)
from rerunner.agents.published import Published
from rerunner.common.values import as_text, as_texts
from rerunner.context.skill_files import SKILL_FILE
from rerunner.repo.tree import join, parent

# What a marketplace's entry may say in place of the plugin's own manifest.
_COMPONENT_KEYS = ("skills", "commands", "agents", "hooks", "mcpServers", "lspServers", "outputStyles")


def install(package: Package, installation: Installation) -> None:
    """Adds one package to an installation."""
    plugins = [each for each in package.plugins if any(m.agent == "claude-code" for m in each.manifests)]
    for plugin in plugins:
        _install_plugin(package, plugin, installation)
    if plugins:
        return
    for folder, place in placed_skills(package, installation, "home/.claude/skills"):
        installation.add_skill(package, folder, place, posixpath.basename(place), package.is_listed(folder))
    note_left_out(package, installation, "Claude Code")


def _install_plugin(package: Package, plugin: Published, installation: Installation) -> None:
    own = package.json(CLAUDE_MANIFEST)
    listing = next(
        (each.values for each in plugin.manifests if each.place and each.agent == "claude-code"), {}
    )
    name = as_text(own, "name") or as_text(listing, "name") or plugin.name
    added = {key: _joined(own.get(key), listing[key]) for key in _COMPONENT_KEYS if key in listing}
    manifest = {**own, "name": name, **added}
    skills = package.skill_folders(plugin)
    # Plugins that share a marketplace's folder each have only the skills that their entry names.
    folders = (parent(file) for file in package.files if posixpath.basename(file) == SKILL_FILE)
    others = [each for each in folders if parent(each) == "skills" and each not in skills]
    place = installation.copy(package, f"{STORE}/{folder_name(name)}", without=others)
    # A manifest that cannot be read stays as it is, and fails as it does for its users.
    if CLAUDE_MANIFEST not in package.files or (own and added):
        installation.written[f"{place}/{CLAUDE_MANIFEST}"] = json.dumps(manifest)
    installation.plugins.append(place)
    holders = {"skills", *map(posixpath.normpath, as_texts(manifest.get("skills")))}
    for folder in skills:
        # A skill that is found in a folder of skills goes by its folder's name, any other by its own.
        names = [posixpath.basename(folder), package.skill_name(folder)]
        is_found = folder and parent(folder) in holders
        offered_as, alias = (f"{name}:{each}" for each in (names if is_found else names[::-1]))
        at = join(place, folder).rstrip("/")
        installation.add_skill(package, folder, at, offered_as, package.is_listed(folder), alias)
    installation.items += (
        replace(item, name=f"{name}:{item.name}")
        for item in plugin.context.items
        if item.kind in ("command", "subagent") and item.path.endswith(".md")
    )


def _joined(own: object, listed: object) -> object:
    """A manifest's and an entry's value for one key. Lists of paths add up."""
    if not (as_texts(own) and as_texts(listed)):
        return listed
    return list(dict.fromkeys([*as_texts(own), *as_texts(listed)]))
