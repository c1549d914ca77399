"""Both sides of a review with the files of chosen submodules in place, read from git's objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rerunner.repo.git import GitError, git_text
from rerunner.repo.listing import SUBMODULE, links_in
from rerunner.repo.objects import reading
from rerunner.repo.sides import WORKING_TREE, Sides
from rerunner.repo.tree import Tree, is_within, join, parents


class OpenedTree(Tree):
    """A tree in which some submodules are folders. `inner` has the files of each, by its path."""

    def __init__(self, outer: Tree, inner: Mapping[str, Tree]) -> None:
        entries = dict(outer.entries)
        # A submodule comes before those inside it.
        for folder, tree in sorted(inner.items()):
            del entries[folder]
            entries.update((f"{folder}/{path}", entry) for path, entry in tree.entries.items())
        super().__init__(outer.root, entries, outer._objects)
        self._outer, self._inner = outer, dict(inner)

    def read(self, path: str) -> bytes:
        tree, name = self._source(path)
        return tree.read(name)

    def size(self, path: str) -> int:
        tree, name = self._source(path)
        return tree.size(name)

    def read_ahead(self, paths: Iterable[str]) -> None:
        self._outer.read_ahead(paths)

    def named(self, *names: str) -> list[str]:
        """Leaves out what lies wholly in a submodule: its own handbook is another project's."""
        search = super().named
        return sorted(
            {
                path
                for name in names
                for path in search(name)
                if self._inner.keys().isdisjoint(parents(path.removesuffix(name)))
            }
        )

    def _source(self, path: str) -> tuple[Tree, str]:
        for folder in reversed(parents(path)):
            if folder in self._inner:
                return self._inner[folder], path[len(folder) + 1 :]
        return self._outer, path


class OpenedSubmodules:
    """Opens submodules on request. `sides` has the files of those opened so far."""

    def __init__(self, sides: Sides) -> None:
        self.sides = self._outer = sides
        self.opened: set[str] = set()
        # Asked for, but this clone lacks the commit or the files of a side.
        self.unseen: set[str] = set()
        self._inner: tuple[dict[str, Tree], dict[str, Tree]] = ({}, {})
        self._stores: dict[str, list[Path]] = {}
        self._trees: dict[str, Tree] = {}

    def untried(self) -> set[str]:
        """The submodules of either side that have not been asked for."""
        return {*submodules_of(self.sides.base.tree), *submodules_of(self.sides.head.tree)} - self.unseen

    def open(self, paths: Iterable[str]) -> bool:
        """Opens each on both sides or on neither, and says whether any was opened."""
        count = len(self.opened)
        trees = (self.sides.base.tree, self.sides.head.tree)
        for path in sorted(paths):
            entries = (tree.entries.get(path) for tree in trees)
            files = {
                side: self._files(path, entry.oid) if entry.oid else None
                for side, entry in enumerate(entries)
                if entry and entry.mode == SUBMODULE
            }
            if found := {side: tree for side, tree in files.items() if tree and None not in files.values()}:
                self.opened.add(path)
                for side, tree in found.items():
                    self._inner[side][path] = tree
            else:
                self.unseen.add(path)
        if len(self.opened) > count:
            self.sides = self._compared()
        return len(self.opened) > count

    def holds(self, path: str) -> bool:
        """Whether `path` lies in an opened submodule."""
        return bool(self.opened) and not self.opened.isdisjoint(parents(path))

    def as_committed(self, paths: Iterable[str]) -> frozenset[str]:
        """The repository's own changed paths behind these: for a file in a submodule, the submodule."""
        steps = (step for path in paths for step in (path, *self.opened.intersection(parents(path))))
        return self._outer.changed.intersection(steps)

    def checked_out(self) -> Sides | None:
        """`sides`, if any submodule was opened and each has a checkout, without which a run lacks it."""
        root = self._outer.head.tree.root
        return self.sides if self.opened and all(_is_checkout(root / path) for path in self.opened) else None

    def unstaged(self) -> list[str]:
        """The opened submodules whose checkout is not what the working tree's index names."""
        head = self._outer.head
        root = head.tree.root
        staged = submodules_of(head.tree) if head.ref == WORKING_TREE else ()
        found = []
        for path in sorted(self.opened.intersection(staged)):
            commit = _answer(root / path, "rev-parse", "HEAD") if _is_checkout(root / path) else None
            if commit and commit != head.tree.entries[path].oid:
                found.append(path)
        return found

    def _compared(self) -> Sides:
        outer = self._outer
        head = OpenedTree(outer.head.tree, self._inner[1])
        base = head if outer.is_audit else OpenedTree(outer.base.tree, self._inner[0])
        old, new = base.entries, head.entries
        inside = {path for folder in self.opened for tree in (base, head) for path in tree.under(folder)}
        changed = {path for path in outer.changed - inside if path in old or path in new}
        changed.update(path for path in inside if old.get(path) != new.get(path))
        added = {new[path].oid: path for path in sorted(inside) if path not in old}
        moved = {path: added.get(old[path].oid) for path in inside if path not in new}
        renames = {**outer.renames, **{source: target for source, target in moved.items() if target}}
        return replace(
            outer,
            base=replace(outer.base, tree=base),
            head=replace(outer.head, tree=head),
            changed=frozenset(changed),
            renames={source: target for source, target in renames.items() if source not in new},
        )

    def _files(self, path: str, commit: str) -> Tree | None:
        repository = self._outer.repository
        if path not in self._stores:
            self._stores[path] = list(self._git_directories(path))
        for directory in self._stores[path]:
            if commit not in self._trees and _has_whole(repository.root, directory / "objects", commit):
                self._trees[commit] = repository.tree_from(directory / "objects", commit)
        return self._trees.get(commit)

    def _git_directories(self, path: str) -> Iterator[Path]:
        """Where git may keep the submodule: behind its checkout, or in `modules` once that is gone."""
        root = self._outer.head.tree.root
        if _is_checkout(root / path) and (own := _answer(root / path, "rev-parse", "--git-common-dir")):
            yield root / path / own
        above = max((folder for folder in self.opened - {path} if is_within(path, folder)), default="")
        flags = ("--git-dir", "--git-common-dir")
        homes = self._stores[above] if above else [root / git_text(root, "rev-parse", f) for f in flags]
        names = {
            name for side in (self.sides.base, self.sides.head) for name in _names(side.tree, above, path)
        }
        yield from (home / "modules" / name for home in homes for name in sorted(names))


def submodules_of(tree: Tree) -> list[str]:
    """Lists the paths of a tree's submodules."""
    return links_in(tree.entries, SUBMODULE)


def _names(tree: Tree, folder: str, path: str) -> Iterator[str]:
    """What the `.gitmodules` in `folder` calls the submodule at `path`."""
    if not tree.is_file(file := join(folder, ".gitmodules")):
        return
    listing = _answer(tree.root, "config", "--no-includes", "--file", "-", "-lz", stdin=tree.read(file))
    for row in (listing or "").split("\0"):
        key, _, value = row.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        # The change chooses the name, which must not lead to another repository on this machine.
        if key.endswith(".path") and join(folder, value) == path and {"", ".."}.isdisjoint(name.split("/")):
            yield name


def _has_whole(root: Path, store: Path, commit: str) -> bool:
    """Whether `store` has a commit with all its files. Nothing is fetched to find out."""
    walk = ("rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", commit, "--")
    return _answer(root, *walk, env=reading(store)) == ""


def _is_checkout(directory: Path) -> bool:
    return directory.resolve() == directory and (directory / ".git").exists()


def _answer(directory: Path, *args: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str | None:
    """git's output, or None if it refuses."""
    try:
        return git_text(directory, *args, stdin=stdin, env=env)
    except GitError:
        return None
