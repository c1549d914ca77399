"""What we need to know of a test runner."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import decode_utf8
from rerunner.repo.tree import join, parents

ReadsFile = Callable[[str], bytes]


@record
class Framework:
    """One test runner: how to find its tests, start them and read their output."""

    id: str
    extensions: tuple[str, ...]
    # Matches the whole path of a file that holds tests and nothing else.
    test_file: re.Pattern[str]
    # Signs of the runner other than its test files.
    evidence: Callable[[Collection[str], ReadsFile], list[str]]
    # Whether a source text defines the test of this name.
    defines: Callable[[str, str], bool]
    command: Callable[[Sequence[str], ReadsFile, str | None], str]
    # Output that shows a test that passed, failed or would not load. It outweighs `ran_nothing`.
    ran: re.Pattern[str]
    ran_nothing: re.Pattern[str]
    # Exit codes which say, of a command that names the runner, that it had nothing to run.
    empty_exits: tuple[int, ...] = ()
    # Marks a source file that holds tests beside the code they test.
    inline_test: re.Pattern[str] | None = None


def any_line(*patterns: str) -> re.Pattern[str]:
    """Compiles a pattern that finds any of these, with `^` and `$` at each line."""
    return re.compile("|".join(patterns), re.MULTILINE)


def text_of(read: ReadsFile, path: str) -> str:
    """Reads a file as text. Empty if there is no such file."""
    try:
        return decode_utf8(read(path))
    except (KeyError, OSError, RerunnerError):
        return ""


def by_project(files: Sequence[str], is_project: Callable[[str], bool]) -> dict[str, list[str]]:
    """Groups files by the nearest folder above them that is a project, with paths from that folder."""
    projects: dict[str, list[str]] = {}
    for path in files:
        folder = next(filter(is_project, reversed(parents(path))), "")
        projects.setdefault(folder, []).append(path.removeprefix(join(folder, "")))
    return projects or {"": []}


def in_folders(commands: Mapping[str, str]) -> str:
    """Joins commands into one, each run in its own folder."""
    return " && ".join(
        f"(cd {shlex.quote(f'./{folder}')} && {command})" if folder else command
        for folder, command in commands.items()
    )


def as_argument(path: str) -> str:
    """`path`, spelled so that no program takes it for an option."""
    return f"./{path}" if path.startswith(("-", "@")) else path


def exactly(name: str) -> str:
    """`name` as a regular expression. Go and JavaScript refuse some of `re.escape`'s escapes."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name)
