"""Reads rerunner.toml into a Suite, or says on which line it is wrong."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli

from rerunner.agents import AGENTS, DEFAULT_AGENT
from rerunner.errors import RerunnerError
from rerunner.gateway.prices import Price
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite.fields import DEFAULTS, INHERITED, SUITE
from rerunner.suite.kinds import Invalid, choice, quoted
from rerunner.suite.lines import Lines, Place
from rerunner.suite.records import SUITE_FILE, CustomAgent, Suite, Task, Waiver

if TYPE_CHECKING:
    from rerunner.repo.tree import Tree

MAX_SUITE_BYTES = 2 * 2**20
_LEADS_OUT = "is behind a symlink that loops or leaves the repository. Put the file itself there."


class SuiteError(RerunnerError):
    def __init__(self, path: str, line: int | None, problem: str) -> None:
        super().__init__(path, line, problem)
        self.path = path
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.path}{'' if self.line is None else f':{self.line}'}: {self.problem}"


def load_suite(root: Path, head: Tree, option: Path | None) -> Suite | None:
    """The suite that `option` names, or else head's rerunner.toml if it has one."""
    root = root.resolve()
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
        return _from_tree(tree, path)
    except SuiteError:
        return None


def fault_in(tree: Tree, path: str) -> SuiteError | None:
    try:
        _from_tree(tree, path)
    except SuiteError as error:
        return error
    return None


def suite_or_stand_in(
    root: Path, base: Tree, head: Tree, option: Path | None
) -> tuple[Suite | None, SuiteError | None]:
    """Head's suite. If that is invalid: base's, or else the defaults, and the fault."""
    try:
        return load_suite(root, head, option), None
    except SuiteError as error:
        if error.line is None and error.path not in head.entries:
            # The option names no file, which is no fault of the change.
            raise
        return suite_in(base, error.path) or Suite(error.path), error


def read_suite_file(file: Path, path: str) -> Suite:
    try:
        with file.open("rb") as stream:
            return read_suite(stream.read(MAX_SUITE_BYTES + 1), path)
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
    text = _decode(data, path)
    try:
        document = tomli.loads(text)
        lines = Lines(text)
    except tomli.TOMLDecodeError as error:
        raise SuiteError(path, error.lineno, _syntax_problem(error)) from None
    except (RecursionError, ValueError):
        raise SuiteError(path, None, "a value is nested too deeply or has too many digits.") from None
    try:
        return _suite(SUITE.read(document, ()), path, lines)
    except Invalid as invalid:
        raise SuiteError(path, lines.of(invalid.place), invalid.problem) from None


def _check_size(size: int, path: str) -> None:
    if size > MAX_SUITE_BYTES:
        raise SuiteError(path, None, f"a suite may be at most {MAX_SUITE_BYTES // 2**20} MiB. Split it.")


def _decode(data: bytes, path: str) -> str:
    _check_size(len(data), path)
    # Windows PowerShell's `>` writes UTF-16.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return re.sub("\r\n?", "\n", data.decode("utf-16" if wide else "utf-8-sig"))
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


def _suite(values: dict[str, Any], path: str, lines: Lines) -> Suite:
    inherited = DEFAULTS | {name: values.pop(name) for name in INHERITED if name in values}
    _check_max_runs(inherited, inherited["runs"], ())
    custom = {
        name: CustomAgent(table["command"], table.get("loads_like", DEFAULT_AGENT))
        for name, table in values.pop("custom_agent", {}).items()
    }
    agent = choice(*AGENTS, *custom, noun="agent")
    names = [agent.read(name, ("agents", index)) for index, name in enumerate(values.pop("agents", ()))]
    if isinstance(values.get("model"), dict):
        for name in values["model"]:
            agent.read(name, ("model", name))
    values["prices"] = {model: Price(**table) for model, table in values.pop("prices", {}).items()}
    values["waivers"] = tuple(Waiver(**table) for table in values.pop("waiver", ()))
    tasks = _tasks(values.pop("task", ()), inherited, lines)
    return Suite(path=path, tasks=tasks, agents=tuple(dict.fromkeys(names)), custom_agents=custom, **values)


def _tasks(tables: tuple[dict[str, Any], ...], inherited: dict[str, Any], lines: Lines) -> tuple[Task, ...]:
    tasks: dict[str, Task] = {}
    for index, own in enumerate(tables):
        place = ("task", index)
        if twin := tasks.get(own["id"]):
            raise Invalid(
                (*place, "id"),
                f"duplicate id {quoted(twin.id)}: the task on line {twin.line} has it too. Rename one.",
            )
        if "check_files_from" in own and not own.get("check_files"):
            raise Invalid((*place, "check_files_from"), "`check_files_from` needs `check_files` beside it.")
        values = inherited | own
        _check_max_runs(own, values["runs"], place)
        if "runs" in own and "max_runs" not in own and values.get("max_runs", 0) > MOST_ADAPTIVE_RUNS:
            # The suite's `max_runs` only repeats its `runs`, which this task replaces.
            del values["max_runs"]
        if "max_runs" in values:
            # A task may ask for more runs than the suite's ceiling.
            values["max_runs"] = max(values["max_runs"], values["runs"])
        tasks[own["id"]] = Task(line=lines.of(place), **values)
    return tuple(tasks.values())


def _check_max_runs(table: dict[str, Any], runs: float, place: Place) -> None:
    if table.get("max_runs", runs) < runs:
        raise Invalid((*place, "max_runs"), f"`max_runs` must be at least `runs`, which is {runs}.")
    if table.get("max_runs", runs) > max(runs, MOST_ADAPTIVE_RUNS):
        raise Invalid(
            (*place, "max_runs"),
            f"`max_runs` can be at most {MOST_ADAPTIVE_RUNS}. For more runs, set `runs` alone.",
        )
