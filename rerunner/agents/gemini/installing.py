"""Installs a Gemini CLI extension among the user's extensions, and any other skill among their skills."""

from __future__ import annotations

from rerunner.agents.packages import (
    GEMINI_MANIFEST,
    Installation,
    Package,
    SkillsFolder,
    folder_name,
    note_left_out,
)
from rerunner.common.values import as_text
from rerunner.context.model import ContextItem
from rerunner.repo.tree import parent

_as_skills = SkillsFolder("Gemini CLI", "home/.gemini/skills")


def install(package: Package, installation: Installation) -> None:
    """Adds one package to an installation."""
    if GEMINI_MANIFEST not in package.files:
        _as_skills(package, installation)
        return
    name = folder_name(as_text(package.json(GEMINI_MANIFEST), "name") or package.name)
    place = installation.copy(package, f"home/.gemini/extensions/{name}")
    note_left_out(package, installation, "Gemini CLI", _is_taken)
    for folder in package.skill_folders():
        if "skills" in (folder, parent(folder)):
            installation.add_skill(package, folder, f"{place}/{folder}", package.skill_name(folder))
        else:
            skill = package.skill_name(folder)
            installation.left_out.append(f"Gemini CLI does not get {skill}: it is not in {name}'s skills/.")


def _is_taken(item: ContextItem) -> bool:
    """An extension that is also another agent's plugin can hold commands and servers in that one's format."""
    return item.path.endswith({"command": ".toml", "mcp_server": GEMINI_MANIFEST}.get(item.kind, ""))
