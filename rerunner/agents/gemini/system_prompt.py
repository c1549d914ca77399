"""The file that replaces Gemini CLI's system prompt, when a repository's .env asks for that."""

from __future__ import annotations

import re

from rerunner.agents.gemini.instructions import whole_file_item
from rerunner.context.files import text_or_empty
from rerunner.context.model import ContextItem
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join, parents

_SWITCH = re.compile(r"""^[ \t]*(?:export )?GEMINI_SYSTEM_MD[ \t]*=[ \t]*["']?([^"'#\s]*)""", re.MULTILINE)


def system_prompt(tree: Tree, cwd: str) -> ContextItem | None:
    """Returns the file that `GEMINI_SYSTEM_MD` in the nearest .env selects, if any."""
    nearest_first = (
        tree.resolve_file(join(directory, name))
        for directory in (cwd, *reversed(parents(cwd)))
        for name in (".gemini/.env", ".env")
    )
    env_file = next(filter(None, nearest_first), None)
    values = _SWITCH.findall(text_or_empty(tree, env_file)) if env_file else []
    if not values or values[-1].lower() in ("", "0", "false"):
        return None
    named = repo_path(cwd, ".gemini/system.md" if values[-1].lower() in ("1", "true") else values[-1])
    path = named and tree.resolve_file(named)
    why = f"replaces the system prompt, as `GEMINI_SYSTEM_MD` in {env_file} asks"
    return whole_file_item(tree, "instructions", path, why) if path else None
