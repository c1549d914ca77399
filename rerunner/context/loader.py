"""The interface of an agent's `loading` module."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from rerunner.context.model import Context
from rerunner.repo.tree import Tree


class Loader(Protocol):
    """Predicts what one agent loads from a tree. A plain module satisfies it."""

    def present(self, tree: Tree) -> bool:
        """Whether the tree has any file of this agent's."""

    def owns(self, path: str) -> bool:
        """Whether `path` is under the agent's own directory or has one of its file names."""

    def load(self, tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
        """The context of an agent that starts in `cwd` and then reads each path in `touch`."""
