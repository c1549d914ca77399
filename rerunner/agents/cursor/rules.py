"""Instruction files, the rules of `.cursor/rules/`, and the files that a rule brings in with `@`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.cursor.scope import patterns
from rerunner.agents.files import file_item
from rerunner.common.errors import RerunnerError
from rerunner.context import markdown
from rerunner.context.model import Item, Reference, Trigger, estimate_tokens
from rerunner.context.references import inside
from rerunner.context.skill_files import Header
from rerunner.repo.tree import Tree, is_within, parent

MAX_ATTACHMENTS = 1000
_ATTACHMENT = re.compile(r"(?<![^\s(])@([\w./-]{0,1024}\w)")


def scoped(item: Item, directory: str, cwd: str, globs: tuple[str, ...] = ()) -> Item:
    """An item of `directory`. An agent that starts in or below it works on its files from the start."""
    if not globs and is_within(cwd, directory):
        return item
    where = ", ".join(globs) or f"{directory}/"
    why = (
        f"offered after a touch of {where}, its body on use"
        if item.when == "use"
        else f"on a touch of {where}"
    )
    trigger = Trigger(directory, globs, whole_path=True)
    return replace(item, when="touch", why=why, start_tokens=0, triggers=(trigger,), detail=where)


def rule(file: Item, header: Header, directory: str, cwd: str) -> Item:
    """`file` as its frontmatter has it load. `directory` holds its `.cursor`."""
    if header.fields.get("alwaysApply") is True:
        return scoped(file, directory, cwd)
    if globs := patterns(header.fields.get("globs"), file.path):
        return scoped(file, directory, cwd, globs)
    if description := header.text("description"):
        why = "its description is listed, and the model may ask for its body"
        listed = estimate_tokens(description) if is_within(cwd, directory) else 0
        return replace(file, when="use", why=why, start_tokens=listed)
    return file.never("with no `alwaysApply`, `globs` or `description`, only a prompt's @-mention loads it")


def attachments(tree: Tree, holder: Item, directory: str) -> Iterator[tuple[Reference, Item | None]]:
    """Each `@file` of a rule, with the file. Where paths start is not documented, so we try each."""
    for written, (line, column) in _mentions(holder).items():
        places = [inside(start, written) for start in (directory, "", parent(holder.path))]
        target = next((place for place in places if place and tree.resolve_file(place)), places[0])
        reference = Reference(
            kind="import",
            path=holder.path,
            line=line,
            column=column,
            end_column=column and column + len(written) + 1,
            written=written,
            target=target,
            certain=False,
        )
        if not (path := target and tree.resolve_file(target)):
            yield reference, None
            continue
        file = file_item(tree, "import", path, f"attached by {holder.path}:{line}", holder.when)
        yield reference, replace(file, triggers=holder.triggers, imported_by=(holder.path, line or 1))


def _mentions(holder: Item) -> dict[str, tuple[int | None, int | None]]:
    """Outside code, with the line and column of the first of each."""
    found: dict[str, tuple[int | None, int | None]] = {}
    for block in markdown.blocks(holder.text) if _ATTACHMENT.search(holder.text) else ():
        if block.is_html or "@" not in block.content:
            continue
        locator = markdown.Locator(holder.text, block)
        for run in markdown.inline(holder.text, block).runs:
            for written in _ATTACHMENT.findall(run):
                if written not in found:
                    found[written] = locator.find(f"@{written}")
                if len(found) > MAX_ATTACHMENTS:
                    raise RerunnerError(f"{holder.path} has over {MAX_ATTACHMENTS:,} `@` paths. Remove some.")
    return found
