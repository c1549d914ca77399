"""Splits the handbook that a task gets into pieces, each with its tokens and when it can load."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rerunner.context.config_file import MAX_CONFIG_BYTES
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem, estimate_tokens
from rerunner.context.sections import sections_of
from rerunner.repo.tree import Tree
from rerunner.runs.plan import Arm
from rerunner.runs.records import Run
from rerunner.runs.removal import Removal, files_of

_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".adoc")


@dataclass(frozen=True)
class HandbookPiece:
    """A piece of the handbook, as one agent finds it in one task."""

    removal: Removal
    tokens: int
    # It loads at every start, so no run has to show that it did.
    always_loads: bool = False
    # Why the agent never loads it, or why it is not removed although it loads, as a sentence.
    never_loads: str | None = None
    stays: str | None = None

    def may_have_loaded(self, runs: Sequence[Run], tree: Tree) -> bool:
        """Whether its text reached the model in one of `runs`, or they cannot tell."""
        if self.always_loads or any(run.loaded is None for run in runs):
            return True
        named = {file.path for run in runs for file in run.loaded or ()}
        named.update(path for run in runs for path in (*(run.opened or ()), *(run.glimpsed or ())))
        return any((tree.resolve_file(path) or path) in self.removal.paths for path in named)


def pieces_of(arm: Arm, tree: Tree) -> list[HandbookPiece]:
    """The pieces that an arm's agent could load from `tree`, in the order of loading.

    A task with `install` gets no handbook but what it installs, so there a skill is cut into sections.
    """
    is_installed = arm.installation is not None
    items = (arm.installation or arm.variant.context(arm.agent.loads_like, arm.task.cwd)).items
    pieces: dict[Removal, HandbookPiece] = {}
    # A file can be listed twice, once as a copy that the agent passes over.
    for item in sorted(items, key=lambda item: item.when == "never"):
        if item.is_file and tree.is_file(item.path):
            for piece in _split(item, tree, is_installed):
                pieces.setdefault(piece.removal, piece)
    return list(pieces.values())


def _split(item: ContextItem, tree: Tree, is_installed: bool) -> Iterator[HandbookPiece]:
    path, at_start = item.path, item.when == "start"
    never = f"The agent never loads it: {item.why}." if item.when == "never" else None
    is_text = item.kind in ("instructions", "import")
    if item.kind == "import" and not path.lower().endswith(_PROSE):
        # Without `package.json` a task would fail whatever the agent was told.
        stays = "The project may need this file, so it is tested only through the section that imports it."
        yield HandbookPiece(Removal(path, (path,)), item.tokens, at_start, never, stays)
    elif (is_text or (is_installed and item.kind == "skill")) and tree.size(path) <= MAX_CONFIG_BYTES:
        sections, offset = sections_of(tree.read(path)), 0
        for title, text in sections.items():
            is_cut_off = item.cut_at is not None and offset >= item.cut_at
            why = never or ("It lies past the agent's size limit." if is_cut_off else None)
            # Without its frontmatter a skill is not offered at all.
            is_frontmatter = not is_text and not offset and split_frontmatter(text)[0] is not None
            if text.strip() and not is_frontmatter:
                name = f"{path} §{title}" if len(sections) > 1 else path
                yield HandbookPiece(Removal(name, (path,), title), estimate_tokens(text), at_start, why)
            offset += len(text)
    else:
        name = path if is_text else f"rule {path}" if item.kind == "rule" else f"{item.kind} {item.name}"
        yield HandbookPiece(Removal(name, tuple(files_of(tree, item))), item.tokens, at_start, never)
