"""AGENTS.md and `.agents/skills/`, which many agents read. They are checked whichever agents are declared.

This module is a `Loader`, but no agent: it has no place in `context` or in the diff.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from rerunner.context.change import Kind, When
from rerunner.context.files import text_or_empty
from rerunner.context.model import Context, Item, Problem, Trigger
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, join, parent, parents

FILE_NAMES = ("AGENTS.override.md", "AGENTS.md")
DIRECTORY = ".agents"
CODEX_CHAIN_BYTES = 32 * 1024
_LIMIT_SETTING = re.compile(r"^[ \t]*project_doc_max_bytes[ \t]*=[ \t]*(\d[\d_]{0,20})", re.MULTILINE)


def present(tree: Tree) -> bool:
    return bool(tree.named(DIRECTORY, *FILE_NAMES))


def owns(path: str) -> bool:
    return path.rpartition("/")[2] in FILE_NAMES or f"/{DIRECTORY}/skills/" in f"/{path}/"


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    own = tree.named(DIRECTORY, *FILE_NAMES)
    instructions = [path for path in own if owns(path)]
    in_skills = [file for path in own if not owns(path) for file in tree.walk(f"{path}/skills")]
    items: dict[str, Item] = {}
    for name in (*instructions, *(file for file in in_skills if file.endswith("/SKILL.md"))):
        if (path := tree.resolve_file(name)) and path not in items:
            items[path] = _item(tree, name, path)
    return Context(
        agent="",
        items=tuple(items.values()),
        references=tuple(symlinks(tree, [*instructions, *in_skills])),
        problems=tuple(_chains_over_limit(tree, instructions)),
        folders=tuple(parent(path) for path, item in items.items() if item.kind == "skill" and parent(path)),
    )


def _item(tree: Tree, name: str, path: str) -> Item:
    is_skill = name.endswith("/SKILL.md")
    kind: Kind = "skill" if is_skill else "instructions"
    when: When = "use" if is_skill else "touch" if parent(name) else "start"
    return Item(
        kind=kind,
        name=parent(name).rpartition("/")[2] if is_skill else path,
        path=path,
        when=when,
        why="many agents read it",
        bytes=tree.size(path),
        text=text_or_empty(tree, path),
        triggers=(Trigger(parent(name)),) if when == "touch" else (),
    )


def _chains_over_limit(tree: Tree, instructions: Sequence[str]) -> Iterator[Problem]:
    """One problem for each file in which a chain, read from the root down, crosses the limit."""
    # Sorted, so an override comes last and wins.
    chosen = {parent(name): path for name in instructions if (path := tree.resolve_file(name))}
    for directory, path in chosen.items():
        above = [chosen[step] for step in parents(directory) if step in chosen]
        room = CODEX_CHAIN_BYTES - sum(map(tree.size, above))
        if not 0 <= room < tree.size(path):
            continue
        chain = " + ".join(f"`{file}`" for file in (*above, path))
        lost = tree.size(path) - room
        text = text_or_empty(tree, path)
        raised = any(_raises_limit(tree, step) for step in (*parents(directory), directory))
        yield Problem(
            kind="size",
            path=path,
            line=tree.read(path).count(b"\n", 0, room) + 1 if text else None,
            message=(
                f"{chain} is {CODEX_CHAIN_BYTES + lost:,} bytes, past Codex's limit of 32 KiB"
                f"{', which `.codex/config.toml` raises only in a trusted project' if raised else ''}. "
                f"Codex loses the last {lost:,} bytes of `{path}`, and any AGENTS.md below it."
            ),
            fix="Shorten the chain: move details to a skill, or to a document that it links to.",
            certain=tree.resolve(".codex") is not None and not raised,
            identity="chain over 32 KiB",
        )


def _raises_limit(tree: Tree, directory: str) -> bool:
    path = tree.resolve_file(join(directory, ".codex/config.toml"))
    setting = path and _LIMIT_SETTING.search(text_or_empty(tree, path))
    return bool(setting and int(setting[1].replace("_", "")) > CODEX_CHAIN_BYTES)
