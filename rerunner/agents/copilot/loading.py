"""What Copilot CLI loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Sequence

from rerunner.agents import AGENTS
from rerunner.agents.files import file_item
from rerunner.context.model import Context
from rerunner.repo.tree import Tree

AGENT = "copilot"
_NAMES = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md")


def present(tree: Tree) -> bool:
    """Whether the tree has any file of this agent's."""
    return bool(tree.named(*AGENTS[AGENT].signs))


def owns(path: str) -> bool:
    """Whether `path` is one of this agent's files."""
    return any(f"/{name}/" in f"/{path}/" for name in (*_NAMES, *AGENTS[AGENT].signs))


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    """Predicts the context of an agent that starts in `cwd` and then reads each path in `touch`."""
    paths = tuple(dict.fromkeys(filter(None, map(tree.resolve_file, _NAMES))))
    items = tuple(file_item(tree, "instructions", path, "in the repository's root") for path in paths)
    return Context(agent=AGENT, items=items, loaded=paths)
