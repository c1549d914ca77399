"""Finds OpenCode's instruction files: those with a known name, and those that `instructions` lists."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.agents.files import file_item
from rerunner.agents.opencode.settings import Settings
from rerunner.context.config_file import ConfigFile
from rerunner.context.globs import expand_braces, glob_matches, is_glob
from rerunner.context.model import ContextItem, Reference, Trigger
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, is_within, join, parent

# In the order of preference.
FILE_NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
_NOT_IN_THE_TREE = re.compile(r"https?://|~/|/|.*\{(?:env|file):|$")


def named_files(tree: Tree, chain: Sequence[str]) -> Iterator[ContextItem]:
    """Yields each AGENTS.md, CLAUDE.md and CONTEXT.md: first those in `chain`, nearest first."""
    # A link to somewhere outside the repository may well lead to a file.
    found = [
        named for named in tree.named(*FILE_NAMES) if tree.resolve(named) or tree.follow(named)[0] is None
    ]
    existing, cwd = set(found), chain[0]

    def first_name(directories: Sequence[str]) -> str | None:
        return next(
            (name for name in FILE_NAMES if any(join(step, name) in existing for step in directories)), None
        )

    for named in sorted(
        found, key=lambda named: chain.index(parent(named)) if parent(named) in chain else len(chain)
    ):
        if not (path := tree.resolve_file(named)):
            continue
        directory = parent(named)
        if directory in chain:
            item = file_item(tree, "instructions", path, "in the starting directory or above it")
        else:
            item = file_item(
                tree, "instructions", path, f"loads when a file under {directory}/ is read", "touch"
            )
            item = replace(item, triggers=(Trigger(directory),))
        winner = first_name(chain if directory in chain else [directory])
        if directory not in chain and not is_within(directory, cwd):
            yield item.never("it is not above or below the starting directory")
        elif named != join(directory, winner or ""):
            yield item.never(f"{winner} takes its place, and OpenCode reads only one of the names")
        else:
            yield item if item.bytes else item.never("it is empty")


def listed_files(tree: Tree, config: Settings) -> Iterator[tuple[Reference, ContextItem | None]]:
    """Yields each file that an `instructions` entry matches, and each entry that matches none."""
    for file in config.files:
        for entry in dict.fromkeys(file.values.get("instructions", ())):
            if _NOT_IN_THE_TREE.match(entry):
                continue
            reference = _reference(file, entry, config.origins[file.path])
            matches = dict.fromkeys(_matches(tree, entry, file.path, config.chain))
            for named in matches:
                path = tree.resolve_file(named) or named
                item = file_item(tree, "import", path, f"`instructions` in {file.path} lists it")
                item = replace(item, imported_by=(file.path, reference.line or 1))
                yield replace(reference, target=named), item if item.bytes else item.never("it is empty")
            if not matches:
                yield reference, None


def _reference(file: ConfigFile, entry: str, origin: str) -> Reference:
    at = file.text.find(f'"{entry}"', max(0, file.text.find('"instructions"')))
    column = at + 1 - file.text.rfind("\n", 0, at) if at >= 0 else None
    return Reference(
        kind="entry",
        path=file.path,
        line=file.text.count("\n", 0, max(0, at)) + 1,
        column=column,
        end_column=column and column + len(entry),
        written=entry,
        target=repo_path(origin.removesuffix(".opencode"), entry),
    )


def _matches(tree: Tree, entry: str, source: str, chain: Sequence[str]) -> Iterator[str]:
    for directory in chain:
        for spelling in expand_braces(entry, source):
            if (pattern := repo_path(directory, spelling)) and not spelling.endswith("/"):
                yield from filter(tree.resolve_file, _candidates(tree, pattern))


def _candidates(tree: Tree, pattern: str) -> list[str]:
    parts = pattern.split("/")
    fixed = next((depth for depth, part in enumerate(parts) if is_glob(part)), None)
    if fixed is None:
        return [pattern]
    rest = "/".join(parts[fixed:])
    folder = "/".join(parts[:fixed])
    real = tree.resolve(folder)
    ending = re.split(r"[*?\]]", parts[-1])[-1]
    below = (
        (path[len(real) :].lstrip("/") for path in tree.under(real) if path.endswith(ending))
        if real is not None
        else ()
    )
    return [join(folder, path) for path in below if glob_matches(rest, path)]
