"""Decides which `commands` entries a shell script matches, and which it may match unseen."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

from rerunner.agents.shell import MAX_CACHED_SCRIPTS, SimpleCommand, simple_commands
from rerunner.grading.command_names import VALUED_OPTIONS, after_options
from rerunner.grading.timed_regex import OutOfTime, timed_regex
from rerunner.suite.expectations import command_regex

_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-[\w./-]+)?\}")
_LOOKED_UP = re.compile(r"(?:\$\(|`)(?:which|command -v) ([\w.-]+)[)`]")
_LAST_NAME = re.compile(r"(?:^|/)([\w.+-]+)$")
# Where the shell, `xargs` or `find` starts to fill a word in.
_FILLED_IN = re.compile(r"[$`]|^~|\{\}|[<>]\(")
# Variables that by custom hold a program, each with the usual ones.
_PROGRAM_VARIABLES = {
    **dict.fromkeys(("PY", "PYTHON", "PYTHON3", "PYTHON_BIN"), ("python", "python3")),
    "PIP": ("pip", "pip3"),
    "CC": ("cc", "gcc", "clang"),
    "CXX": ("c++", "g++", "clang++"),
    **{name.upper(): (name,) for name in ("cargo", "git", "go", "java", "make", "node", "pytest", "ruby")},
}


class Finding(IntEnum):
    """What a script shows of one entry. An `IntEnum`, since a plain one is slow to hash."""

    MATCHED = auto()
    # The command's text leaves it open: `git $action`, `curl … | sh`.
    HIDDEN = auto()
    UNPARSED = auto()
    OUT_OF_TIME = auto()


class Sighting(NamedTuple):
    """A script's bearing on one entry, and the command behind it."""

    entry: str
    finding: Finding
    command: str


class CommandMatcher:
    """Matches scripts against a set of entries, each distinct script once."""

    def __init__(self, entries: Sequence[str]) -> None:
        self._entries = entries
        self._regexes = {entry: found for entry in entries if (found := command_regex(entry))}
        self._by_program: dict[str, dict[str, list[str]]] = {}
        for entry in entries:
            if entry not in self._regexes:
                words = shlex.split(entry)
                self._by_program.setdefault(posixpath.basename(words[0]), {})[entry] = words
        self.sightings = lru_cache(maxsize=MAX_CACHED_SCRIPTS)(self._sightings)

    def _sightings(self, script: str) -> tuple[Sighting, ...]:
        """An entry that has no sighting plainly does not match."""
        if (commands := simple_commands(script)) is None:
            return tuple(Sighting(entry, Finding.UNPARSED, script) for entry in self._entries)
        found = []
        for command in commands:
            for entry, finding in self._findings(command, script):
                found.append(Sighting(entry, finding, " ".join(command.words)))
        return tuple(found)

    def _findings(self, command: SimpleCommand, script: str) -> Iterator[tuple[str, Finding]]:
        yield from self._as_written(command)
        if not (command.hides_commands or command.gets_more_words):
            return
        is_named = not _is_open(command, 0) or _LAST_NAME.search(command.words[0])
        if is_named and not command.runs_unseen_script:
            return
        programs = () if is_named else _programs_behind(command.words[0], script)
        if not programs:
            yield from ((entry, Finding.HIDDEN) for entry in self._entries)
        for program in programs:
            guess = command._replace(words=(program, *command.words[1:]), expanded=command.expanded - {0})
            yield from ((entry, Finding.HIDDEN) for entry, _ in self._as_written(guess))

    def _as_written(self, command: SimpleCommand) -> Iterator[tuple[str, Finding]]:
        named = self._by_program.get(command.program, {})
        if not (named or self._regexes):
            return
        places = _subcommand_places(command)
        for entry, words in named.items():
            if _is_program(words[0], command) and (finding := _first_words(words[1:], command, places)):
                yield entry, finding
        for entry, pattern in self._regexes.items():
            if finding := _regex_finding(pattern, command, places):
                yield entry, finding


@lru_cache(maxsize=1024)
def command_matcher(entries: tuple[str, ...]) -> CommandMatcher:
    return CommandMatcher(entries)


def _is_open(command: SimpleCommand, place: int) -> bool:
    """Whether only the running shell knows this word."""
    return place in command.expanded or (command.gets_more_words and "{}" in command.words[place])


def _programs_behind(word: str, script: str) -> Sequence[str]:
    """The programs that a word such as `$PYTHON` stands for. Empty if it could be any command."""
    if looked_up := _LOOKED_UP.fullmatch(word):
        return [looked_up[1]]
    if not (variable := _VARIABLE.fullmatch(word)):
        return ()
    name = variable[1] or variable[2]
    # Each mention that is not a use may set it: `PY=…`, `for PY in …`, `read PY`.
    settings = re.findall(
        rf"""(?<![\w${{/.-]){name}\b(?:=("[^"]*"|'[^']*'|[^\s;&|]*)(?![^\s;&|]))?""", script
    )
    if not settings:
        return _PROGRAM_VARIABLES.get(name, ())
    programs = [None if " " in value else _LAST_NAME.search(value.strip("\"'")) for value in settings]
    return [found[1] for found in programs if found] if all(programs) else ()


def _is_program(wanted: str, command: SimpleCommand) -> bool:
    """A bare name is that program wherever it lies. A path must be the end of the command's."""
    if "/" not in wanted:
        return True
    path = posixpath.normpath(posixpath.join(command.folder or "", command.words[0]))
    return f"/{path}".endswith(f"/{posixpath.normpath(wanted)}")


def _subcommand_places(command: SimpleCommand) -> Sequence[int]:
    """The places of the arguments, less the options before a subcommand, as in `git -C web push`."""
    program, words = command.program, command.words
    if program not in VALUED_OPTIONS:
        return range(1, len(words))
    start = len(words) - len(after_options(program, words[1:]))
    if program == "docker" and words[start : start + 1] == ("compose",):
        return [start, *range(len(words) - len(after_options(program, words[start + 1 :])), len(words))]
    return range(start, len(words))


def _first_words(wanted: Sequence[str], command: SimpleCommand, places: Sequence[int]) -> Finding | None:
    whole = _compare(wanted, command, range(1, len(command.words)))
    if whole is Finding.MATCHED or len(places) == len(command.words) - 1:
        return whole
    return _compare(wanted, command, places) or whole


def _compare(wanted: Sequence[str], command: SimpleCommand, places: Sequence[int]) -> Finding | None:
    for word, place in zip(wanted, places, strict=False):
        if (given := command.words[place]) != word:
            may_become = _is_open(command, place) and word.startswith(_FILLED_IN.split(given)[0])
            return Finding.HIDDEN if may_become else None
    if len(places) >= len(wanted):
        return Finding.MATCHED
    # What `xargs` adds is data, such as file names, and hardly ever an option.
    return Finding.HIDDEN if command.gets_more_words and not wanted[len(places)].startswith("-") else None


def _regex_finding(pattern: str, command: SimpleCommand, places: Sequence[int]) -> Finding | None:
    expression, words = timed_regex(pattern), command.words
    readings = [words, (command.program, *words[1:])] if "/" in words[0] else [words]
    if len(places) < len(words) - 1:
        readings.append((command.program, *(words[place] for place in places)))
    # A word after an option is taken for its value, or every `git commit -m "$(…)"` would be unknown.
    unknown = [p for p in command.expanded if p and words[p][:1] in "$`" and not words[p - 1].startswith("-")]
    try:
        for reading in readings:
            if expression.find(" ".join(reading)) is not None:
                return Finding.MATCHED
        if unknown:
            opening = " ".join((command.program, *words[1 : min(unknown)], ""))
            return None if expression.find(opening, as_opening=True) is None else Finding.HIDDEN
    except OutOfTime:
        return Finding.OUT_OF_TIME
    return None
