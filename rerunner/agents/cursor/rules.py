"""Works out when Cursor's rules load, and which files they attach with `@`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.files import file_item
from rerunner.agents.limits import limit_patterns
from rerunner.common.errors import RerunnerError
from rerunner.common.values import as_texts, distinct
from rerunner.context import markdown
from rerunner.context.globs import expand_braces, split_commas
from rerunner.context.model import ContextItem, Reference, Trigger, estimate_tokens
from rerunner.context.references import repo_path
from rerunner.context.skill_files import Frontmatter
from rerunner.repo.tree import Tree, is_within, parent

MAX_ATTACHMENTS = 1000
_ATTACHMENT = re.compile(r"(?<![^\s(])@([\w./-]{0,1024}\w)")


# Patterns are written unquoted, which is not YAML. So a comment or a list's marks may still be in the text.
_COMMENT = re.compile(r" #.*")
_LIST_MARK = re.compile(r"(?:^| )- ")


def patterns(value: object, path: str) -> tuple[str, ...]:
    """Reads the globs of a frontmatter field: a list, or a comma-separated string."""
    found: list[str] = []
    for entry in _entries(value) if isinstance(value, str) else dict.fromkeys(as_texts(value)):
        for part in split_commas(entry):
            found += expand_braces(part.strip("\"'").removeprefix("./").lstrip("/"), path)
            limit_patterns(path, found)
    return distinct(found)


def _entries(value: str) -> list[str]:
    entries = [_COMMENT.sub("", entry) for entry in _LIST_MARK.split(value)]
    return [entry[1:-1] if entry.startswith("[") and entry.endswith("]") else entry for entry in entries]


def scoped(item: ContextItem, directory: str, cwd: str, globs: tuple[str, ...] = ()) -> ContextItem:
    """Makes an item load on touch, if it has globs or the agent starts outside its `directory`."""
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


def rule(file: ContextItem, header: Frontmatter, directory: str, cwd: str) -> ContextItem:
    """Sets when a rule loads, from its frontmatter. `directory` holds its `.cursor`."""
    if header.fields.get("alwaysApply") is True:
        return scoped(file, directory, cwd)
    if globs := patterns(header.fields.get("globs"), file.path):
        return scoped(file, directory, cwd, globs)
    if description := header.text("description"):
        why = "its description is listed, and the model may ask for its body"
        listed = estimate_tokens(description) if is_within(cwd, directory) else 0
        return replace(file, when="use", why=why, start_tokens=listed)
    return file.never("with no `alwaysApply`, `globs` or `description`, only a prompt's @-mention loads it")


def attachments(
    tree: Tree, holder: ContextItem, directory: str
) -> Iterator[tuple[Reference, ContextItem | None]]:
    """Each `@file` of a rule, with the file. Where paths start is not documented, so we try each."""
    for written, (line, column) in _mentions(holder).items():
        targets = [repo_path(start, written) for start in (directory, "", parent(holder.path))]
        target = next((place for place in targets if place and tree.resolve_file(place)), targets[0])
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


def _mentions(holder: ContextItem) -> dict[str, tuple[int | None, int | None]]:
    """Finds a rule's `@` paths outside code, with the line and column of the first of each."""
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
