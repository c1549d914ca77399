"""Finds the changed sections of instruction files that no task or expectation covers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rerunner.common.masking import mask
from rerunner.context.change import Change, When
from rerunner.context.mentions import lines, mentions, possible_targets
from rerunner.context.references import repo_path
from rerunner.context.sections import SectionSplit
from rerunner.grading.expectations import path_matches, skill_matches
from rerunner.grading.timed_regex import OutOfTime, timed_regex
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree, parent
from rerunner.report.insights import ran_on_both_sides
from rerunner.report.record import Report
from rerunner.runs.records import TaskResult
from rerunner.suite.expectations import Entry, command_regex
from rerunner.suite.records import Suite

# A larger file is not cut up, and counts as one section that names nothing.
_MOST_BYTES = 1024 * 1024
_CODE_SPAN = re.compile(r"`+([^`\n]+)`+")
_NAME = re.compile(r"\w[\w:-]*\w|\w")
_LINK_TARGET = re.compile(r"\]\(([^\s()#]+)")
_GLOB_WORD = re.compile(r"(?<![\w./-])[\w./-]+/\*")
_SLASHED = re.compile(r"(?<!\S)/[\w:-]+")
_SKILL_WORDS = re.compile(r"\b(?:skill|subagent)s?\b", re.IGNORECASE)
# Programs that prose names by accident. They count only where they start a command in code.
_ALSO_ENGLISH = frozenset(
    [
        "black",
        "bundle",
        "cat",
        "cut",
        "date",
        "diff",
        "echo",
        "env",
        "export",
        "file",
        "find",
        "go",
        "head",
        "install",
        "just",
        "kill",
        "less",
        "make",
        "more",
        "node",
        "open",
        "patch",
        "read",
        "set",
        "sleep",
        "sort",
        "source",
        "tail",
        "task",
        "test",
        "time",
        "touch",
        "tree",
        "type",
        "watch",
        "which",
        "yes",
    ]
)
# A glob's folders, up to its first wildcard.
_FIXED_FOLDERS = re.compile(r"(?:[^/*?\[{]+/)+")


def untested_sections(report: Report, sides: Sides, suite: Suite) -> tuple[str, ...]:
    """Empty when no task ran: the report then says that nothing at all was tested."""
    if not (ran := [task for task in report.tasks if ran_on_both_sides(task)]):
        return ()
    ids = {task.id for task in ran}
    tasks = [task for task in suite.tasks if task.id in ids]
    listed = {behind_links(name, sides.head.tree) for task in tasks for name in task.covers}
    known = _known_grades(ran)
    written = (*suite.entries, *(entry for task in tasks for entry in task.entries))
    entries = {entry for entry in written if entry.name in known}
    untested = (
        mask(name)
        for paths, name, text in _changed_sections(report.context, sides)
        if listed.isdisjoint(_spellings(name, paths))
        and not any(section_names(text, paths[0], entry) for entry in entries)
    )
    return tuple(dict.fromkeys(untested))


def behind_links(name: str, tree: Tree) -> str:
    """A section goes by its real file, and `covers` may name a symlink to that."""
    path, mark, title = name.partition(" §")
    return f"{tree.resolve_file(path) or path}{mark}{title}"


def _known_grades(tasks: Iterable[TaskResult]) -> set[str]:
    """An entry that applied to no run of head, or was unknown in all of them, tested nothing."""
    runs = (run for task in tasks for run in task.runs if run.side == "head" and run.counted)
    return {
        grade.name for run in runs for grade in (*run.grades, *run.suite_grades) if grade.passed is not None
    }


def _changed_sections(changes: Iterable[Change], sides: Sides) -> Iterator[tuple[tuple[str, str], str, str]]:
    """Yields each section's file on head and on base, its name, and its text on both sides."""
    for change in changes:
        if change.kind not in ("instructions", "import") or change.status == "unchanged":
            continue
        new, old = change.renamed_to or change.path, change.renamed_from or change.path
        base = _loaded(sides.base.tree, old, change.when_base)
        # A file that only moved has the same sections, even if the move broke its import.
        head = _loaded(sides.head.tree, new, "start" if change.renamed_to else change.when_head)
        if max(len(base), len(head)) > _MOST_BYTES:
            changed = {} if base == head else {new: ""}
        else:
            changed = SectionSplit(new, base, head).reworded()
        yield from (((new, old), name, text) for name, text in changed.items())


def _loaded(tree: Tree, path: str, when: When | None) -> bytes:
    return tree.read(path) if when not in (None, "never") and tree.is_file(path) else b""


def _spellings(name: str, paths: tuple[str, str]) -> set[str]:
    """How `covers` may list a section: by its name, or by its whole file, under either side's path."""
    return {*paths, *(path + name.removeprefix(paths[0]) for path in paths)}


def section_names(text: str, file: str, entry: Entry) -> bool:
    """Whether a section's text names the entry's command, path or skill."""
    if entry.key == "commands":
        return _names_command(text, entry.pattern)
    if entry.key in ("reads", "edits"):
        return _names_path(text, file, entry.pattern)
    if entry.key == "skills":
        return _names_skill(text, entry.pattern)
    return False


def _code(text: str) -> list[str]:
    """The code spans, and the lines of code blocks."""
    return [*_CODE_SPAN.findall(text), *(line.text.strip() for line in lines(text) if line.in_fence)]


def _names_command(text: str, pattern: str) -> bool:
    if (expression := command_regex(pattern)) is not None:
        with suppress(OutOfTime):
            search = timed_regex(expression).find
            return any(search(code.removeprefix("$ ")) is not None for code in _code(text))
        return False
    words = r"\s+".join(map(re.escape, pattern.split())) + r"(?![\w-]|[:./]\w)"
    if pattern in _ALSO_ENGLISH:
        return any(re.search(rf"(?:^|[$&|;(]\s*){words}", code) for code in _code(text))
    return bool(re.search(rf"(?<![\w./-]){words}", text))


def _names_path(text: str, file: str, pattern: str) -> bool:
    code = _code(text)
    paths = {path for mention in mentions(text) for path in possible_targets(mention, file)}
    paths.update(filter(None, (repo_path(parent(file), link) for link in _LINK_TARGET.findall(text))))
    # `src/generated/` and `src/generated/*.ts` both name what `src/generated/**` is about.
    paths.update(map(_folder_of_glob, (*code, *_GLOB_WORD.findall(text))))
    paths.discard("")
    return (
        pattern in code or _folder_of_glob(pattern) in paths or any(path_matches(pattern, p) for p in paths)
    )


def _folder_of_glob(text: str) -> str:
    """The folders before a glob's first wildcard. Empty if it is no glob."""
    fixed = _FIXED_FOLDERS.match(text) if "*" in text else None
    return fixed[0].rstrip("/") if fixed else ""


def _names_skill(text: str, pattern: str) -> bool:
    # `*` stands for any skill, and would match any word.
    if not _NAME.search(pattern):
        return False
    words = set(_NAME.findall(text))
    if not _SKILL_WORDS.search(text):
        # A skill may be called `review`, and the plain word does not name it.
        marked = set(_NAME.findall(" ".join((*_code(text), *_SLASHED.findall(text)))))
        words = {word for word in words if word in marked or not word.isalpha()}
    return any(skill_matches(pattern, word) for word in words)
