"""Context that lies outside the repository's own files: in a submodule, or on one person's machine."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from rerunner.checks.relevance import AgentContexts
from rerunner.common.masking import mask
from rerunner.common.text import listed
from rerunner.context.change import NotTested
from rerunner.context.loader import Loader
from rerunner.context.model import Context
from rerunner.context.references import is_file_shaped
from rerunner.repo.opened_submodules import OpenedSubmodules
from rerunner.repo.patterns import is_ignored, matches
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, parents

_FETCH = "Run `git submodule update --init --recursive`, and fetch there the commit that each side names."
_MOST_NAMED = 5


class SubmoduleReview(OpenedSubmodules):
    """Opens the submodules that the context reaches or the change moves, and says which it could not."""

    def __init__(self, sides: Sides, loaders: Iterable[Loader], ignore_paths: tuple[str, ...]) -> None:
        super().__init__(sides)
        self._loaders, self._ignore_paths = list(loaders), ignore_paths
        self._reached: set[str] = set()

    def follow(self, pairs: Sequence[AgentContexts]) -> bool:
        """Opens those that `pairs` lead into. If there were any, the contexts must be loaded again."""
        untried = self.untried()
        if not (untried or self.unseen):
            return False
        places = {
            *_places(self.sides.base.tree, (pair.base for pair in pairs)),
            *_places(self.sides.head.tree, (pair.head for pair in pairs)),
        }
        self._reached.update(path for path in untried | self.unseen if path in places or self._is_own(path))
        return self.open(untried & (self._reached | self.sides.changed))

    def foreign(self) -> frozenset[str]:
        """The changed files of submodules that are no agent's folder. Their names alone mean nothing."""
        others = {path for path in self.opened if not self._is_own(path)}
        return frozenset(path for path in self.sides.changed if others and others.intersection(parents(path)))

    def not_tested(self) -> Iterator[NotTested]:
        """Yields the moved submodules that hold context which cannot be read."""
        why = "the context leads into this submodule, and Rerunner could not see what changed in it"
        return (NotTested(mask(path), why, _FETCH) for path in self._moved_unseen() if path in self._reached)

    def notes(self, relevant: Collection[str]) -> Iterator[str]:
        """What the change does to submodules, and was not checked."""
        if paths := [path for path in self._moved_unseen() if path not in self._reached]:
            yield mask(
                f"Rerunner could not see what changed in {_named(paths)}, which no agent imports from."
            )
        own = (path for path in self.foreign() if any(rules.owns(path) for rules in self._loaders))
        if paths := sorted(p for p in own if p not in relevant and not matches(self._ignore_paths, p)):
            yield mask(f"Not checked, as a submodule's own context: the change to {listed(paths, 3)}.")
        if paths := [path for path in self.unstaged() if path in self._reached]:
            yield mask(f"Only the staged commit of {_named(paths)} was read. `git add` the one checked out.")

    def standing_notes(self) -> Iterator[str]:
        """What was not checked in submodules that the change leaves alone."""
        if paths := sorted((self.unseen & self._reached) - self.sides.changed):
            yield mask(f"Not checked: Rerunner could not see the context in {_named(paths)}. {_FETCH}")

    def _moved_unseen(self) -> list[str]:
        return sorted(
            path for path in self.unseen & self.sides.changed if not matches(self._ignore_paths, path)
        )

    def _is_own(self, path: str) -> bool:
        """Whether the submodule is an agent's folder, or lies in one."""
        return any(rules.owns(f"{path}/skills") for rules in self._loaders)


def personal_imports(tree: Tree, contexts: Iterable[Context]) -> Iterator[str]:
    """Yields a note that names the imports of files which git does not hold, if there are any."""
    names = {
        reference.written
        for context in contexts
        for reference in context.references
        if reference.kind == "import"
        and not reference.incidental
        and _is_personal(tree, reference.written, reference.target)
    }
    if names:
        shown = listed(sorted(names), _MOST_NAMED)
        yield mask(f"Not checked, since git does not hold what they import: {shown}.")


def _is_personal(tree: Tree, written: str, target: str | None) -> bool:
    if target is None:
        return written.startswith("~/") or is_file_shaped(written)
    return is_file_shaped(written) and not tree.resolve(target) and is_ignored(tree, target)


def _places(tree: Tree, contexts: Iterable[Context]) -> Iterator[str]:
    """Yields where the contexts' imports, symlinks and commands lead, with the folders on the way."""
    for target in {reference.target for context in contexts for reference in context.references}:
        if target and (place := tree.follow(target)[0]):
            yield from (place, *parents(place))


def _named(paths: Sequence[str]) -> str:
    return f"the submodule{'s' if paths[1:] else ''} {listed(paths, _MOST_NAMED)}"
