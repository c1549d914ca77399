"""Splits a change into pieces that can each be restored to base, and rules out those that never loaded."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rerunner import agents
from rerunner.common.records import record
from rerunner.context.change import OFFERED_KINDS
from rerunner.context.config_file import MAX_CONFIG_BYTES
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem
from rerunner.context.relevance import in_context
from rerunner.context.sections import SectionSplit
from rerunner.repo.listing import Entry
from rerunner.repo.submodules import pinned
from rerunner.repo.tree import Tree, parent, parents
from rerunner.repo.workspace import Snapshot, SnapshotTree, overlay
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import Arm, Comparison
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import SIDES, Run
from rerunner.runs.root_cause.settings import SettingsSplit


@record
class Piece:
    """A part of a change that can be restored alone: a section, a setting, a file or a group of files."""

    name: str
    paths: tuple[str, ...]
    # The section or setting of its one file. None for whole files.
    key: str | None = None
    # Restoring it gives the run base's model.
    pins_model: bool = False
    # Restoring it gives the run base's version of the agent.
    pins_version: bool = False


def version_pieces(comparison: Comparison) -> list[Piece]:
    """One piece if the sides run different versions of the agent."""
    differs = comparison.base.agent.command != comparison.head.agent.command
    return [Piece("the agent's version", (), pins_version=True)] if differs else []


def restored_agent(base: Arm, head: Arm, pieces: Sequence[Piece]) -> ReadyAgent:
    """A trial's agent. A model that is restored brings its own provider."""
    program = base if any(piece.pins_version for piece in pieces) else head
    provider = base if any(piece.pins_model for piece in pieces) else head
    return replace(program.agent, access=provider.agent.access)


class ChangeSplit:
    """A comparison's change as pieces. It splits the arms' files, so `start_from` and `compare` hold."""

    def __init__(self, inputs: ReviewInputs, comparison: Comparison) -> None:
        self._inputs, self._base, self._head = inputs, comparison.base, comparison.head
        self._agent, self._cwd = self._head.agent.loads_like, self._head.task.cwd
        self._contexts = [inputs.context(self._agent, side, cwd) for side in SIDES for cwd in (self._cwd, "")]
        # By path, from both sides, head's last.
        self.items: dict[str, list[ContextItem]] = defaultdict(list)
        for item in (item for context in self._contexts for item in context.items):
            self.items[item.path].append(item)
        self._cut_files: dict[str, SectionSplit | SettingsSplit] = {}
        self.pieces = self._with_model(_with_unique_names(list(self._pieces())))
        self.pieces += version_pieces(comparison)

    def arm(self, pieces: Sequence[Piece], folder: str) -> Arm:
        """Builds a trial's variant and arm: head with `pieces` restored to base."""
        snapshot = self._snapshot(pieces) if pieces else self._head.snapshot
        model = (self._base if any(piece.pins_model for piece in pieces) else self._head).model
        variant = replace(
            self._head.variant, tree=self._tree(snapshot), opened=None, model=model, label="root cause"
        )
        agent = restored_agent(self._base, self._head, pieces)
        return replace(
            self._head, agent=agent, variant=variant, snapshot=snapshot, model=model, folder=folder
        )

    def _snapshot(self, pieces: Sequence[Piece]) -> Snapshot:
        """Builds head's workspace with `pieces` restored to base."""
        old, new = self._base.snapshot.entries, self._head.snapshot.entries
        paths = {path for piece in pieces for path in piece.paths}
        entries, contents = dict(old), {}
        for path in paths & self._cut_files.keys():
            keys = {piece.key for piece in pieces if piece.key is not None and path in piece.paths}
            # With all of its pieces a file is base's to the byte, layout and comments included.
            if len(keys) < len(self._cut_files[path].names):
                contents[path] = self._cut_files[path].restore(keys)
                entries[path] = Entry((new.get(path) or old[path]).mode, None)
        return replace(
            self._head.snapshot,
            entries=overlay(new, entries, paths.__contains__),
            contents=contents,
            submodules={**(self._base.snapshot.submodules or {}), **(self._head.snapshot.submodules or {})},
        )

    def _tree(self, snapshot: Snapshot) -> Tree:
        return SnapshotTree(snapshot, self._inputs.tree("head"))

    def _pieces(self) -> Iterator[Piece]:
        """Yields the pieces: those of the context first, then all other changed files as one."""
        inputs, old, new = self._inputs, self._base.snapshot.entries, self._head.snapshot.entries
        changed = sorted((old.keys() ^ new.keys()) | {p for p in inputs.changed if old.get(p) != new.get(p)})
        context = in_context(
            (inputs.base.tree, inputs.head.tree), agents.loader(self._agent), self._contexts, changed
        )
        context |= inputs.relevant.intersection(path for path, _ in (*pinned(old), *pinned(new)))
        groups = self._groups(set(changed), context)
        wholes: dict[str, list[str]] = defaultdict(list)
        for path in changed:
            if path in groups:
                wholes[groups[path]].append(path)
            elif path in context and (cut := self._cut(path)) and cut.names:
                self._cut_files[path] = cut
                yield from (Piece(name, (path,), key) for key, name in cut.names.items())
            elif path in context:
                yield Piece(self._file_name(path), (path,))
        yield from sorted((Piece(name, tuple(paths)) for name, paths in wholes.items()), key=lambda p: p.name)
        if rest := tuple(path for path in changed if path not in context and path not in groups):
            same_code = self._head.task.start_from or self._inputs.suite.compare == "context"
            yield Piece("the other changed files" if same_code else "the code changes", rest)

    def _groups(self, changed: set[str], context: set[str]) -> dict[str, str]:
        """Maps each path that belongs to a skill or a rename to that group's name."""
        renames = {old: new for old, new in self._inputs.renames.items() if {old, new} <= changed}
        folders = {folder for each in self._contexts for folder in each.folders}
        skills = {
            parent(path): f"skill {item.name}"
            for path, items in self.items.items()
            for item in items
            if item.kind == "skill" and parent(path) in folders
        }
        groups = {}
        for old, new in renames.items():
            if self.items.get(old) and parent(old) in skills and parent(new) in skills:
                skills[parent(old)] = skills[parent(new)] = f"rename {parent(old)} → {parent(new)}"
            elif old in context or new in context:
                groups[old] = groups[new] = f"rename {old} → {new}"
        return groups | {path: skills[up] for path in changed for up in parents(path) if up in skills}

    def _cut(self, path: str) -> SectionSplit | SettingsSplit | None:
        """Splits a file into sections or settings. None if it must stay whole."""
        trees = [self._inputs.tree(side) for side in SIDES]
        if any(path in t.entries and (not t.is_file(path) or t.size(path) > MAX_CONFIG_BYTES) for t in trees):
            return None
        base, head = (tree.read(path) if path in tree.entries else b"" for tree in trees)
        items = self.items[path]
        # A file that the agent drops is one item, named by its path. What matters then is the whole file.
        if any(not item.is_file and item.name == path for item in items):
            return None
        if any(not item.is_file for item in items):
            return SettingsSplit(path, base, head, {item.name for item in items if item.kind == "mcp_server"})
        if any(item.kind in ("instructions", "import") for item in items):
            return SectionSplit(path, base, head)
        return None

    def _file_name(self, path: str) -> str:
        """Names a whole-file piece by what the file is to the agent."""
        item = self.items[path][-1] if self.items[path] else None
        if item and item.kind in OFFERED_KINDS:
            return f"{item.kind} {item.name}"
        return f"rule {path}" if item and item.kind == "rule" else path

    def _with_model(self, pieces: list[Piece]) -> list[Piece]:
        """Marks the pieces that change the model, or adds one for the suite's pin."""
        if self._base.model == self._head.model:
            return pieces
        base_pin, head_pin = (variant.suite.model_for(self._agent) for variant in self._inputs.variants)
        if base_pin == head_pin and not self._inputs.head.model:
            pieces = [replace(piece, pins_model=self._sets_model(piece)) for piece in pieces]
        if any(piece.pins_model for piece in pieces):
            return pieces
        return [*pieces, Piece("the model pin", (), pins_model=True)]

    def _sets_model(self, piece: Piece) -> bool:
        """Whether restoring `piece` gives the agent base's model setting."""
        if all(item.is_file for path in piece.paths for item in self.items[path]):
            return False
        restored = agents.loader(self._agent).load(self._tree(self._snapshot([piece])), self._cwd)
        return restored.model == self._inputs.context(self._agent, "base", self._cwd).model


def _with_unique_names(pieces: list[Piece]) -> list[Piece]:
    """Adds the file's path to the names of pieces that share a name."""
    counts = Counter(piece.name for piece in pieces)
    return [replace(p, name=f"{p.name} in {p.paths[0]}") if counts[p.name] > 1 else p for p in pieces]


_DESCRIBED = re.compile(r"^description: *\S", re.MULTILINE)


def why_unreached(
    inputs: ReviewInputs, piece: Piece, items: Mapping[str, list[ContextItem]], runs: Sequence[Run]
) -> str | None:
    """Says why a piece cannot have reached the model in `runs`. None if it may have, or none can tell."""
    if not piece.paths or any(run.loaded is None for run in runs if run.counted):
        return None
    named = {file.path for run in runs for file in run.loaded or ()}
    named.update(path for run in runs for path in (*(run.opened or ()), *(run.touched or ())))
    named.update(path for run in runs for path in run.glimpsed or ())
    seen = named | {inputs.tree(side).resolve_file(path) for side in SIDES for path in named}
    if any(path in seen or not items.get(path) for path in piece.paths):
        return None
    own = [item for path in piece.paths for item in items[path]]
    if any(not item.is_file or item.when == "start" for item in own):
        return None
    if not any(map(_is_listed, own)):
        return "it loaded in no run"
    on_both_sides = all(path in inputs.tree(side).entries for side in SIDES for path in piece.paths)
    (frontmatter, _), *others = {(split_frontmatter(item.text)[0], item.when) for item in own}
    if on_both_sides and not others and _DESCRIBED.search(frontmatter or ""):
        return "its description is unchanged, and its body loaded in no run"
    return None


def _is_listed(item: ContextItem) -> bool:
    """Whether the model is told of the item, even if it never asks for the body."""
    offered = item.kind in OFFERED_KINDS or item.when == "use" or item.start_tokens > 0
    return offered and item.when != "never"
