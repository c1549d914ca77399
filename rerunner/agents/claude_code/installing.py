"""Installs a plugin for Claude Code with `--plugin-dir`, and any other skill among the user's own."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.files import file_item
from rerunner.agents.packages import (
    CLAUDE_MANIFEST,
    STORE,
    Installation,
    Package,
    folder_name,
    note_skills_only,
    placed_skills,
    skill_roots,
)
from rerunner.common.values import Table, as_text, as_texts
from rerunner.context.change import ItemKind
from rerunner.context.model import ContextItem
from rerunner.context.skill_files import SKILL_FILE, read_frontmatter, read_skill
from rerunner.repo.tree import join

# What a marketplace's entry may say in place of the plugin's own manifest.
_COMPONENT_KEYS = ("skills", "commands", "agents", "hooks", "mcpServers", "lspServers", "outputStyles")
_KINDS: dict[str, ItemKind] = {"commands": "command", "agents": "subagent"}


def install(package: Package, installation: Installation) -> None:
    """Adds one package to an installation."""
    if CLAUDE_MANIFEST in package.files or package.listings:
        for listing in package.listings or [{}]:
            _install_plugin(package, listing, installation)
        return
    for folder, place in placed_skills(package, installation, "home/.claude/skills"):
        installation.add_skill(package, folder, place, posixpath.basename(place), _is_listed(package, folder))
    note_skills_only(package, installation, "Claude Code")


def _install_plugin(package: Package, listing: Table, installation: Installation) -> None:
    own = package.json(CLAUDE_MANIFEST)
    name = as_text(own, "name") or as_text(listing, "name") or package.name
    added = {key: _joined(own.get(key), listing[key]) for key in _COMPONENT_KEYS if key in listing}
    manifest = {**own, "name": name, **added}
    skills = package.skill_folders([manifest])
    # Plugins that share a marketplace's root each have only the skills that their entry names.
    roots = skill_roots(listing) if package.has(".claude-plugin/marketplace.json") else []
    others = [each for each in skills if roots and not {each, posixpath.dirname(each)}.intersection(roots)]
    place = installation.copy(package, f"{STORE}/{folder_name(name)}", without=list(filter(None, others)))
    # A manifest that cannot be read stays as it is, and fails as it does for its users.
    if CLAUDE_MANIFEST not in package.files or (own and added):
        installation.written[f"{place}/{CLAUDE_MANIFEST}"] = json.dumps(manifest)
    installation.plugins.append(place)
    for folder in skills:
        if folder not in others:
            offered_as, at = f"{name}:{package.skill_name(folder)}", join(place, folder).rstrip("/")
            installation.add_skill(package, folder, at, offered_as, _is_listed(package, folder))
    installation.items += _commands_and_subagents(package, name)


def _commands_and_subagents(package: Package, plugin: str) -> Iterator[ContextItem]:
    for inside, path in package.files.items():
        folder, _, rest = inside.partition("/")
        if (kind := _KINDS.get(folder)) and rest.endswith(".md"):
            item = file_item(package.tree, kind, path, "its plugin is installed", "use")
            declared = read_frontmatter(item.text).text("name") if kind == "subagent" else ""
            yield replace(item, name=f"{plugin}:{declared or rest.removesuffix('.md').replace('/', ':')}")


def _joined(own: object, listed: object) -> object:
    """A manifest's and an entry's value for one key. Lists of paths add up."""
    if not (as_texts(own) and as_texts(listed)):
        return listed
    return list(dict.fromkeys([*as_texts(own), *as_texts(listed)]))


def _is_listed(package: Package, folder: str) -> bool:
    fields = read_skill(package.tree, package.files[join(folder, SKILL_FILE)])[1].fields
    return str(fields.get("disable-model-invocation")).lower() != "true"
