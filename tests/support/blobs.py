"""Trees with no git behind them, for tests that need very many."""

from pathlib import Path

from rerunner.repo.listing import FILE, Entry
from rerunner.repo.tree import Tree

ROOT = Path("/repo")


class _Blobs(dict):
    """Stands in for git's objects. A file's path is its id."""

    read = dict.__getitem__

    def size(self, oid):
        return len(self[oid])

    def read_ahead(self, oids):
        pass


def tree_of(files):
    """`files` has bytes by path."""
    return Tree(ROOT, {path: Entry(FILE, path) for path in files}, _Blobs(files))
