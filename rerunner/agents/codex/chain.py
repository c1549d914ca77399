"""The chain of AGENTS.md files from the root down, and the limit on its total size."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rerunner.agents.codex.settings import CONFIG_FILE, DEFAULT_LIMIT, DIRECTORY, Settings
from rerunner.context.files import MAX_FILE_BYTES
from rerunner.context.model import Problem
from rerunner.repo.tree import Tree, join, parent

FILE_NAMES = ("AGENTS.override.md", "AGENTS.md")
# Enough of a file's opening to know it again after a move.
_OPENING_BYTES = 1000


@dataclass(frozen=True)
class Link:
    path: str
    size: int
    # The bytes of the files above it.
    offset: int


def candidates(tree: Tree, directory: str, settings: Settings) -> list[str]:
    """The real paths of a directory's instruction files. Codex takes the first, even an empty one."""
    paths = (tree.resolve_file(join(directory, name)) for name in (*FILE_NAMES, *settings.fallback_names))
    return list(dict.fromkeys(filter(None, paths)))


def links(tree: Tree, settings: Settings) -> list[Link]:
    """The files that have text, whether or not there is room for them."""
    found, offset = [], 0
    for directory in settings.directories:
        for path in candidates(tree, directory, settings)[:1]:
            size = tree.size(path)
            if size > MAX_FILE_BYTES or tree.read(path).strip():
                found.append(Link(path, size, offset))
                offset += size
    return found


def starts(tree: Tree) -> list[Settings]:
    """Each starting directory whose chain or limit can differ from its parent's."""
    configured = {parent(path) for path in tree.named(DIRECTORY)}
    fallbacks = {name for directory in configured for name in Settings(tree, directory).fallback_names}
    holders = {parent(path) for path in tree.named(*FILE_NAMES, *sorted(fallbacks))}
    return [Settings(tree, directory) for directory in sorted(configured | holders)]


def over_limit(tree: Tree) -> Iterator[Problem]:
    """The files in which a chain crosses the limit, each as from its worst starting directory.

    Each is given once for every chain that breaks there, and once by its text. Equal findings merge, and
    are old if any was: so a cut that only moves along a chain, or with its file, is not a new fault.
    """
    cuts: dict[str, list[tuple[bool, int, Problem]]] = {}
    for settings in starts(tree):
        chain = links(tree, settings)
        total = sum(link.size for link in chain)
        # A raised limit holds only for a developer who has trusted the project.
        is_advice = total <= settings.limit
        limit = DEFAULT_LIMIT if is_advice else settings.limit
        # A limit of 0 is how a project turns the files off.
        if 0 < limit < total:
            read = [link for link in chain if link.offset <= limit]
            problem = _problem(tree, settings, read, limit, is_advice)
            cuts.setdefault(problem.path, []).append((is_advice, limit - read[-1].offset, problem))
    for path, found in cuts.items():
        is_advice, _, worst = min(found, key=lambda cut: cut[:2])
        yield from (replace(worst, identity=cut[2].identity) for cut in found if cut[0] == is_advice)
        yield replace(worst, identity=f"chain cut in {tree.read(path)[:_OPENING_BYTES]!r} {is_advice}")


def _problem(tree: Tree, settings: Settings, read: list[Link], limit: int, is_advice: bool) -> Problem:
    cut = read[-1]
    room = limit - cut.offset
    line = tree.read(cut.path).count(b"\n", 0, room) + 1
    files = " + ".join(f"`{link.path}`" for link in read)
    amount = "32 KiB" if limit == DEFAULT_LIMIT else f"{limit:,} bytes (`project_doc_max_bytes`)"
    proviso = f", which `{CONFIG_FILE}` raises only in a trusted project. Elsewhere" if is_advice else "."
    is_used = any(tree.resolve(join(step, DIRECTORY)) is not None for step in settings.directories)
    return Problem(
        kind="size",
        path=cut.path,
        line=line,
        message=(
            f"{files} is {cut.offset + cut.size:,} bytes, past Codex's limit of {amount}{proviso} "
            f"Codex loses the last {cut.size - room:,} bytes of `{cut.path}`, from line {line} on, "
            "and any AGENTS.md below it."
        ),
        fix="Shorten the chain: move details to a skill, or to a document that it links to."
        + ("" if is_advice else f" Or raise `project_doc_max_bytes` in `{CONFIG_FILE}`."),
        certain=is_used and not is_advice,
        certain_if_declared=not is_advice,
        identity=f"chain to /{settings.directories[-1]} {is_advice}",
    )
