"""Splits the handbook that a task gets into pieces, each with its tokens and when it can load."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.common.records import record
from rerunner.context.config_file import MAX_CONFIG_BYTES
from rerunner.context.model import ContextItem, estimate_tokens
from rerunner.context.sections import sections_of
from rerunner.repo.tree import Tree
from rerunner.runs.plan import Arm
from rerunner.runs.records import Run
from rerunner.runs.removal import Removal, files_of

_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".adoc")
# Without `package.json` a task would fail whatever the agent was told.
_PROJECT_FILE = "The project may need this file, so it is tested only through the section that imports it."
_FRONTMATTER = "It holds the frontmatter, without which the skill would not be offered."


@record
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
    may_cut = is_text or (is_installed and item.kind == "skill")
    sections = sections_of(tree.read(path)) if may_cut and tree.size(path) <= MAX_CONFIG_BYTES else {}
    has_headings = len(sections) > 1
    if item.kind == "import" and not path.lower().endswith(_PROSE):
        yield HandbookPiece(Removal(path, (path,)), item.tokens, at_start, never, _PROJECT_FILE)
    elif has_headings or (sections and is_text):
        offset = 0
        for place, (title, text) in enumerate(sections.items()):
            is_cut_off = item.cut_at is not None and offset >= item.cut_at
            why = never or ("It lies past the agent's size limit." if is_cut_off else None)
            stays = None if is_text or place else _FRONTMATTER
            if text.strip():
                removal = Removal(f"{path} §{title}" if has_headings else path, (path,), title)
                yield HandbookPiece(removal, estimate_tokens(text), at_start, why, stays)
            offset += len(text)
    else:
        name = path if is_text else f"rule {path}" if item.kind == "rule" else f"{item.kind} {item.name}"
        yield HandbookPiece(Removal(name, tuple(files_of(tree, item))), item.tokens, at_start, never)
