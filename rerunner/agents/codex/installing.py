"""Installs skills for Codex among the user's own. Its plugin system stays off: it downloads a catalogue."""

from __future__ import annotations

from rerunner.agents.codex.skills import is_hidden
from rerunner.agents.packages import CLAUDE_MANIFEST, Installation, Package, note_left_out, placed_skills
from rerunner.common.values import as_text
from rerunner.repo.tree import join

# Codex puts the name in the first of these that it finds above a skill before the skill's own.
_NAMING_MANIFESTS = (".codex-plugin/plugin.json", CLAUDE_MANIFEST, ".cursor-plugin/plugin.json")


def install(package: Package, installation: Installation) -> None:
    """Adds one package to an installation."""
    plugin = next(filter(None, (as_text(package.json(each), "name") for each in _NAMING_MANIFESTS)), "")
    for folder, place in placed_skills(package, installation, "home/.agents/skills"):
        name = package.skill_name(folder)
        listed = not is_hidden(package.tree, join(package.path, folder).rstrip("/"))
        installation.add_skill(package, folder, place, f"{plugin}:{name}" if plugin else name, listed)
    note_left_out(package, installation, "Codex")
