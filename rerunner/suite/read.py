"""Reads rerunner.toml into a Suite, or says on which line it is wrong."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rerunner.common.errors import RerunnerError
from rerunner.common.files import read_at_most
from rerunner.common.text import decode_by_bom
from rerunner.suite.building import build_suite
from rerunner.suite.kinds import Invalid
from rerunner.suite.lines import LineIndex
from rerunner.suite.records import SCHEMA_VERSION, SUITE, SUITE_FILE, Suite

if TYPE_CHECKING:
    import tomli

    from rerunner.repo.tree import Tree

MAX_SUITE_BYTES = 2 * 2**20
_LEADS_OUT = "is behind a symlink that loops or leaves the repository. Put the file itself there."


class SuiteError(RerunnerError):
    """A fault at `path`: the suite file, or an eval file that the suite at `suite` names."""

    def __init__(self, path: str, line: int | None, problem: str, suite: str | None = None) -> None:
        super().__init__(path, line, problem)
        self.suite = suite or path
        self.path = path
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path}{'' if self.line is None else f':{self.line}'}: {self.problem}"


class NewerSuite(SuiteError):
    """Written for a later release. We cannot tell whether it is valid, so it is no finding."""


def load_suite(root: Path, head: Tree, option: Path | None) -> Suite | None:
    """The suite that `option` names, or else head's rerunner.toml if it has one."""
    suite = _chosen_suite(root.resolve(), head, option)
    return suite and _with_evals(suite, head)


def _chosen_suite(root: Path, head: Tree, option: Path | None) -> Suite | None:
    if option is None:
        return _from_tree(head, SUITE_FILE)
    path = _inside(root, option)
    if path is None and not option.exists():
        # `--repo DIR --suite ci/suite.toml`, given from somewhere else.
        path = _inside(root, root / option)
    if path is None:
        return read_suite_file(option, str(option))
    if suite := _from_tree(head, path):
        return suite
    if not Path(os.path.realpath(root / path)).is_relative_to(root):
        raise SuiteError(path, None, _LEADS_OUT)
    return read_suite_file(root / path, path)


def suite_in(tree: Tree, path: str) -> Suite | None:
    """For base, whose faults are not the pull request's: None if it has no valid suite there."""
    try:
        suite = _from_tree(tree, path)
    except SuiteError:
        return None
    return suite and _with_evals(suite, tree, skip_faulty=True)


def fault_in(tree: Tree, path: str, file: str) -> SuiteError | None:
    """The fault of the suite at `path`. Of several in its eval files, the one in `file` if that has one."""
    try:
        if suite := _from_tree(tree, path):
            _with_evals(suite, tree, first=file.__eq__)
    except SuiteError as error:
        return error
    return None


def _with_evals(
    suite: Suite, tree: Tree, *, skip_faulty: bool = False, first: Callable[[str], bool] = bool
) -> Suite:
    """Adds the cases and trigger lists of the suite's eval files. `first` picks among the faulty files."""
    if not suite.evals:
        return suite
    from rerunner.suite.evals.expansion import with_evals

    whole, faults = with_evals(suite, tree)
    if faults and not skip_faulty:
        fault = next((each for each in faults if first(each.path)), faults[0])
        raise SuiteError(fault.path, fault.line, fault.problem, suite.path)
    return whole


def suite_or_stand_in(
    root: Path, base: Tree, head: Tree, option: Path | None
) -> tuple[Suite | None, SuiteError | None]:
    """Head's suite. If that is invalid: base's, or else the defaults, and the fault."""
    try:
        suite = _chosen_suite(root.resolve(), head, option)
        # An old fault in one eval file must not hide a new one in another.
        return suite and _with_evals(
            suite, head, first=lambda path: base.entries.get(path) != head.entries.get(path)
        ), None
    except SuiteError as error:
        # An option that names no file is no fault of the change either.
        if isinstance(error, NewerSuite) or (error.line is None and error.path not in head.entries):
            raise
        return suite_in(base, error.suite) or Suite(error.suite), error


def read_suite_file(file: Path, path: str) -> Suite:
    try:
        with file.open("rb") as stream:
            return read_suite(read_at_most(stream, MAX_SUITE_BYTES + 1), path)
    except OSError as error:
        raise SuiteError(path, None, f"cannot be read ({error.strerror}). Name a suite file.") from None


def _inside(root: Path, file: Path) -> str | None:
    """`file` relative to `root`. Symlinks are followed only until the repository is entered."""
    absolute = Path(os.path.abspath(file))
    for step in (*reversed(absolute.parents), absolute):
        real = Path(os.path.realpath(step))
        if real.is_relative_to(root):
            return (real.relative_to(root) / absolute.relative_to(step)).as_posix()
    return None


def _from_tree(head: Tree, path: str) -> Suite | None:
    place, _ = head.follow(path)
    if place is None:
        raise SuiteError(path, None, _LEADS_OUT)
    if head.is_file(place):
        _check_size(head.size(place), path)
        return read_suite(head.read(place), path)
    if head.is_symlink(path):
        raise SuiteError(path, None, "is a symlink that leads to no file. Point it at the suite.")
    return None


def read_suite(data: bytes, path: str) -> Suite:
    import tomli

    text = _decode(data, path)
    try:
        document = tomli.loads(text)
        lines = LineIndex(text)
    except tomli.TOMLDecodeError as error:
        raise SuiteError(path, error.lineno, _syntax_problem(error)) from None
    except (RecursionError, ValueError):
        raise SuiteError(path, None, "a value is nested too deeply or has too many digits.") from None
    if isinstance(version := document.get("schema_version"), int) and version > SCHEMA_VERSION:
        problem = f"this release reads no `schema_version` above {SCHEMA_VERSION}. Upgrade Rerunner."
        raise NewerSuite(path, lines.of(("schema_version",)), problem)
    try:
        return build_suite(SUITE.read(document, ()), path, lines)
    except Invalid as invalid:
        raise SuiteError(path, lines.of(invalid.place), invalid.problem) from None


def _check_size(size: int, path: str) -> None:
    if size > MAX_SUITE_BYTES:
        raise SuiteError(path, None, f"a suite may be at most {MAX_SUITE_BYTES // 2**20} MiB. Split it.")


def _decode(data: bytes, path: str) -> str:
    _check_size(len(data), path)
    try:
        return decode_by_bom(data, errors="strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SuiteError(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None


def _syntax_problem(error: tomli.TOMLDecodeError) -> str:
    problem = f"not valid TOML at column {error.colno}: {error.msg}."
    found = error.doc[error.pos : error.pos + 1]
    if error.doc.startswith("```", error.pos):
        return f"{problem} Remove the Markdown fence around the suite."
    if not found.isascii():
        return f"{problem} Replace U+{ord(found):04X} with a plain quote or space."
    if error.msg.startswith("Unescaped '\\'"):
        return f"{problem} Double the backslash, or put the text in 'single quotes'."
    if error.msg.startswith("Cannot overwrite"):
        return f"{problem} The field is set twice: is a [[task]] line missing?"
    return problem
