"""A task's `covers`: how an entry is written, and whether it names a section that exists."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rerunner.common.text import listed, nearest, printable
from rerunner.suite.kinds import Invalid, list_of, quoted, refined
from rerunner.suite.lines import TomlPath
from rerunner.suite.values import DIRECTORY, PATH

if TYPE_CHECKING:
    from rerunner.repo.tree import Tree
    from rerunner.suite.records import Suite

_FORM = "Write `FILE §Heading`, or `FILE` for all its sections."


def _section(entry: str, place: TomlPath) -> str:
    """Spells the entry as reports name a section."""
    file, mark, title = (part.strip() for part in entry.partition("§"))
    if not (path := DIRECTORY.read(file, place)) or (mark and not title):
        raise Invalid(place, f"{quoted(entry)} names no section. {_FORM}")
    return f"{path} §{title}" if mark else str(path)


SECTIONS = list_of(refined(PATH, _section))


def missing_sections(suite: Suite, tree: Tree) -> Iterator[tuple[int, str]]:
    """The line and the fault of each entry that names nothing."""
    from rerunner.context.sections import SectionSplit

    sections: dict[str, list[str] | None] = {}
    for task in suite.tasks:
        for entry, line in zip(task.covers, task.covers_lines, strict=True):
            path = entry.partition(" §")[0]
            if path not in sections:
                data = tree.read(file) if (file := tree.resolve_file(path)) else None
                sections[path] = None if data is None else SectionSplit(path, data, data).every_name()
            if (names := sections[path]) is None:
                yield line, f"`covers` names {quoted(path)}, which is not a file in the repository. {_FORM}"
            elif entry != path and entry not in names:
                yield line, f"`covers` names {quoted(entry)}, which is no section. {_advice(entry, names)}"


def _advice(entry: str, names: list[str]) -> str:
    by_title = {name.partition(" §")[2].lower(): name for name in names}
    if title := nearest(entry.partition(" §")[2].lower(), by_title):
        return f"Did you mean {quoted(by_title[title])}?"
    return printable(f"Known: {listed(names)}.") if names else "The file is empty."
