"""AGENTS.md and `.agents/skills/`, which many agents read. They are checked whichever agents are declared.

This module is a `Loader`, but no agent: it has no place in `context` or in the diff.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from rerunner.agents import AGENTS
from rerunner.agents.codex.instructions import FILE_NAMES, size_problems
from rerunner.agents.files import file_item
from rerunner.context.model import Context, ContextItem, Trigger
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, parent

DIRECTORY = ".agents"
# One in an agent's own folder belongs to the directory above.
_HANDBOOKS = (
    ".claude/CLAUDE.md",
    *dict.fromkeys(agent.handbook for agent in AGENTS.values()),
    ".cursorrules",
)
_HOMES = tuple(dict.fromkeys((".claude", DIRECTORY, *(agent.folder for agent in AGENTS.values()))))
_HANDBOOK = re.compile(rf"(|.*?/)(?:{'|'.join(map(re.escape, _HANDBOOKS))})")
_MIRRORED = re.compile(
    rf"(|.*?/)(?:{'|'.join(map(re.escape, _HOMES))})(/(?:skills|rules|commands|agents)/.+\.mdc?)"
)


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    return bool(tree.named(DIRECTORY, *FILE_NAMES))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    return path.rpartition("/")[2] in FILE_NAMES or f"/{DIRECTORY}/skills/" in f"/{path}/"


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Lists every AGENTS.md and shared skill in the tree, wherever an agent starts."""
    own = tree.named(DIRECTORY, *FILE_NAMES)
    instructions = [path for path in own if owns(path)]
    in_skills = [file for path in own if not owns(path) for file in tree.walk(f"{path}/skills")]
    items: dict[str, ContextItem] = {}
    for name in (*instructions, *(file for file in in_skills if file.endswith("/SKILL.md"))):
        if (path := tree.resolve_file(name)) and path not in items:
            items[path] = _item(tree, name, path)
    return Context(
        agent="",
        items=tuple(items.values()),
        references=tuple(symlinks(tree, [*instructions, *in_skills])),
        problems=tuple(size_problems(tree)),
        folders=tuple(parent(path) for path, item in items.items() if item.kind == "skill" and parent(path)),
    )


def is_mirrored(path: str) -> bool:
    """Whether `path` is a skill's, a rule's or the like, in a folder that each agent has its own of."""
    return bool(_MIRRORED.fullmatch(path))


def copy_places(path: str) -> dict[str, str]:
    """Where each agent would look for the text at `path`, each with its handbook or folder."""
    if found := _MIRRORED.fullmatch(path):
        return {f"{found[1]}{home}{found[2]}": found[1] + home for home in _HOMES}
    found = _HANDBOOK.fullmatch(path)
    return {found[1] + name: found[1] + name for name in _HANDBOOKS} if found else {}


def _item(tree: Tree, name: str, path: str) -> ContextItem:
    why, folder = "many agents read it", parent(name)
    if name.endswith("/SKILL.md"):
        return replace(file_item(tree, "skill", path, why, "use"), name=folder.rpartition("/")[2])
    if folder:
        return replace(file_item(tree, "instructions", path, why, "touch"), triggers=(Trigger(folder),))
    return file_item(tree, "instructions", path, why)
