"""`Expectations`: the seven keys of `expect` and `avoid`, and what is refused in an entry."""

from __future__ import annotations

import re
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from rerunner.suite.kinds import Field, Invalid, ValueType, list_of, quoted, refined, table, text
from rerunner.suite.lines import TomlPath
from rerunner.suite.values import GLOB, NAME

Key = Literal["commands", "reads", "edits", "added", "skills", "tools", "answer"]
KEYS: tuple[Key, ...] = get_args(Key)


@dataclass(frozen=True)
class Expectations:
    """One `expect` or `avoid` table, as written."""

    commands: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    edits: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    answer: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any(getattr(self, key) for key in KEYS)


class Entry(NamedTuple):
    """One entry of `expect` or `avoid`, which is one grade."""

    table: Literal["expect", "avoid"]
    key: Key
    pattern: str

    @property
    def name(self) -> str:
        """The grade's name, such as `avoid.commands: npm install`."""
        return f"{self.table}.{self.key}: {self.pattern}"


def entries_of(expect: Expectations, avoid: Expectations) -> Iterator[Entry]:
    yield from (Entry("expect", key, pattern) for key in KEYS for pattern in getattr(expect, key))
    yield from (Entry("avoid", key, pattern) for key in KEYS for pattern in getattr(avoid, key))


def command_regex(entry: str) -> str | None:
    """The expression in a `commands` entry that is written `/like this/`. None for first words."""
    return entry[1:-1] if len(entry) > 1 and entry[0] == entry[-1] == "/" else None


def _regex(pattern: str, place: TomlPath) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise Invalid(place, f"{quoted(pattern)} is not a regular expression: {error}.") from None
    return pattern


def _command(entry: str, place: TomlPath) -> str:
    if (pattern := command_regex(entry)) is not None:
        _regex(pattern, place)
        return entry
    try:
        shlex.split(entry)
    except ValueError:
        raise Invalid(place, f"{quoted(entry)} has a quote or backslash that is not closed.") from None
    return entry


def distinct_list(item: ValueType) -> ValueType:
    """An entry that is written twice is one grade."""
    return refined(list_of(item), lambda entries, _: tuple(dict.fromkeys(entries)))


_REGEXES = distinct_list(refined(text(1000), _regex))
_FIELDS = {
    "commands": Field(
        distinct_list(refined(text(1000, one_line=True), _command)),
        "The first words of a command, or /a regular expression/.",
    ),
    "reads": Field(distinct_list(GLOB), "Globs for files whose text reached the model."),
    "edits": Field(distinct_list(GLOB), "Globs for files that differ from the start."),
    "added": Field(_REGEXES, "Regular expressions for a line that the agent added."),
    "skills": Field(distinct_list(NAME), "Names or globs of skills, commands and subagents."),
    "tools": Field(distinct_list(NAME), "Names or globs of tools, as the agent calls them."),
    "answer": Field(_REGEXES, "Regular expressions for the agent's last message."),
}


def expectations(find_misplaced: Callable[[], Mapping[str, str]]) -> ValueType:
    return refined(table(_FIELDS, find_misplaced), lambda lists, _: Expectations(**lists))
