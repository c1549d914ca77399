"""Takes pieces of the handbook out of a tree: files, skills and sections."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from rerunner.agents import published
from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import listed, nearest
from rerunner.context.change import OFFERED_KINDS
from rerunner.context.config_file import MAX_CONFIG_BYTES
from rerunner.context.model import Context, ContextItem
from rerunner.context.references import repo_path
from rerunner.context.sections import sections_of, without_sections
from rerunner.context.skill_files import SKILL_FILE
from rerunner.repo.repository import Repository
from rerunner.repo.tree import Tree, parent


@record
class Removal:
    """A piece that can be taken out: whole files, or one section of one file."""

    name: str
    paths: tuple[str, ...]
    # A key of `sections_of`. None for whole files.
    section: str | None = None


def without(repository: Repository, tree: Tree, pieces: Iterable[Removal]) -> Tree:
    """Returns `tree` less `pieces`. A working tree must be frozen first."""
    gone: dict[str, bytes | None] = {}
    titles: dict[str, set[str]] = defaultdict(set)
    for piece in pieces:
        if piece.section is None:
            gone |= dict.fromkeys(piece.paths)
        else:
            titles[piece.paths[0]].add(piece.section)
    cut = {path: without_sections(tree.read(path), each) for path, each in titles.items()}
    return repository.edited(tree, {**cut, **gone})


def find_piece(tree: Tree, contexts: Iterable[Context], name: str) -> Removal:
    """Reads a piece's name: `FILE §Section`, a file, a folder, or a skill, command or subagent."""
    if "§" in name and name not in tree.entries:
        file, _, title = name.partition("§")
        return _section(tree, file.strip(), title.strip())
    items = [item for context in contexts for item in context.items if item.kind in OFFERED_KINDS]
    items += (skill for each in published.find(tree) for skill in each.skills)
    path = _place(tree, name.removeprefix("rule "))
    named = [item for item in items if name in (item.name, f"{item.kind} {item.name}")]
    # A skill may be called `docs`, like a folder of the project.
    if named and path not in tree.entries:
        kinds = sorted({f"{item.kind} {item.name}" for item in named})
        if kinds[1:]:
            raise RerunnerError(f"{name!r} could be {listed(kinds)}. Write one of those.")
        return Removal(kinds[0], tuple(sorted({file for item in named for file in files_of(tree, item)})))
    if path and (paths := [path] if path in tree.entries else tree.under(path)):
        return Removal(path, tuple(paths))
    guess = nearest(name, [*(item.name for item in items), *(p for p in tree.entries if p.endswith(".md"))])
    advice = f"Did you mean {guess!r}?" if guess else "`rerunner context` lists what the agent loads."
    raise RerunnerError(f"{name!r} is no file, skill or `FILE §Section` of this repository. {advice}")


def _place(tree: Tree, written: str) -> str | None:
    """The entry or folder that a path names. A symlink is itself, but one on the way is followed."""
    if not (path := repo_path("", written)):
        return None
    folder, _, name = path.rpartition("/")
    real = tree.resolve(folder) if folder else ""
    return None if real is None else f"{real}/{name}".lstrip("/")


def files_of(tree: Tree, item: ContextItem) -> list[str]:
    """A skill goes with its folder, unless that is the whole repository."""
    folder = parent(item.path)
    if item.path == f"{folder}/{SKILL_FILE}":
        links = (path for path in tree.entries if tree.is_symlink(path))
        return [*tree.under(folder), *(link for link in links if tree.resolve(link) in (folder, item.path))]
    return [item.path] if item.path in tree.entries else []


def _section(tree: Tree, file: str, title: str) -> Removal:
    path = tree.resolve_file(repo_path("", file) or "")
    if path is None:
        raise RerunnerError(f"there is no file {file!r} to take §{title} from. Give its path from the root.")
    if tree.size(path) > MAX_CONFIG_BYTES:
        raise RerunnerError(f"{path} is too large to cut into sections. Leave out the whole file.")
    titles = [each for each, text in sections_of(tree.read(path)).items() if text.strip()]
    if title not in titles:
        guess = nearest(title, titles)
        advice = f"Did you mean {guess!r}?" if guess else f"Its sections: {listed(titles, 10) or 'none'}."
        raise RerunnerError(f"{path} has no section {title!r}. {advice}")
    return Removal(f"{path} §{title}", (path,), title)
