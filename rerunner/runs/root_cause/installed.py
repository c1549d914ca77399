"""Splits the change to what a task installs into pieces that can each be restored to base."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from posixpath import basename

from rerunner.context.config_file import MAX_CONFIG_BYTES
from rerunner.context.model import ContextItem
from rerunner.context.sections import SectionSplit
from rerunner.context.skill_files import SKILL_FILE
from rerunner.repo.listing import Entry
from rerunner.repo.tree import is_within, parent, parents
from rerunner.repo.workspace import Snapshot, SnapshotTree, overlay
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.installs import Installs
from rerunner.runs.plan import Arm, Comparison
from rerunner.runs.root_cause.pieces import Piece, restored_agent, version_pieces


class InstalledSplit:
    """The pieces of a comparison whose sides share a project, and differ only in what is installed."""

    def __init__(self, inputs: ReviewInputs, comparison: Comparison) -> None:
        self._inputs, self._base, self._head = inputs, comparison.base, comparison.head
        self._installs = Installs(inputs)
        self._cut_files: dict[str, SectionSplit] = {}
        # None is known, so no piece is ruled out: a hook or a script may use any installed file.
        self.items: dict[str, list[ContextItem]] = {}
        self.pieces = list(self._pieces())
        if self._base.model != self._head.model:
            self.pieces.append(Piece("the model pin", (), pins_model=True))
        self.pieces += version_pieces(comparison)

    def arm(self, pieces: Sequence[Piece], folder: str) -> Arm:
        """Builds a trial's arm: head with `pieces` restored to base."""
        base, head = (variant.tree for variant in self._inputs.variants)
        paths = {path for piece in pieces for path in piece.paths}
        entries, contents = overlay(head.entries, base.entries, paths.__contains__), {}
        for path in paths & self._cut_files.keys():
            keys = {piece.key for piece in pieces if piece.key is not None and path in piece.paths}
            if len(keys) < len(self._cut_files[path].names):
                contents[path] = self._cut_files[path].restore(keys)
                entries[path] = Entry(head.entries[path].mode, None)
        tree = SnapshotTree(Snapshot(head.root, entries, contents), head)
        model = (self._base if any(piece.pins_model for piece in pieces) else self._head).model
        return replace(
            self._head,
            agent=restored_agent(self._base, self._head, pieces),
            variant=replace(self._head.variant, model=model, label="root cause"),
            installation=self._installs.installation(self._head.task, tree, self._head.agent),
            model=model,
            folder=folder,
        )

    def _pieces(self) -> Iterator[Piece]:
        """Yields a SKILL.md's sections, a skill that one side lacks as a whole, and each other file."""
        base, head = (variant.tree for variant in self._inputs.variants)
        changed = self._changed()
        skills = [path for path in changed if basename(path) == SKILL_FILE]
        one_sided = {parent(path) for path in skills if base.is_file(path) != head.is_file(path)}
        wholes: dict[str, list[str]] = defaultdict(list)
        for path in changed:
            if folders := one_sided.intersection(parents(path)):
                wholes[f"skill {min(folders) or '.'}"].append(path)
            elif path in skills and (cut := self._cut(path)) and cut.names:
                self._cut_files[path] = cut
                yield from (Piece(name, (path,), key) for key, name in cut.names.items())
            else:
                yield Piece(path, (path,))
        yield from (Piece(name, tuple(paths)) for name, paths in wholes.items())

    def _changed(self) -> list[str]:
        """The changed files that are installed, and the links and listings that decide which are."""
        task, trees = self._head.task, [variant.tree for variant in self._inputs.variants]
        packages = [package for tree in trees for package in self._installs.packages(task, tree)]
        paths = {path for package in packages for path in package.files.values()}
        plugins = (plugin for package in packages for part in package.parts() for plugin in part.plugins)
        paths.update(manifest.path for plugin in plugins for manifest in plugin.manifests)
        return sorted(
            path
            for path in self._inputs.changed
            if path in paths
            or (any(t.is_symlink(path) for t in trees) and any(is_within(path, f) for f in task.install))
        )

    def _cut(self, path: str) -> SectionSplit | None:
        base, head = (variant.tree for variant in self._inputs.variants)
        if all(tree.is_file(path) and tree.size(path) <= MAX_CONFIG_BYTES for tree in (base, head)):
            return SectionSplit(path, base.read(path), head.read(path))
        return None
