"""`Expectations`: the seven keys of `expect` and `avoid`, and what is refused in an entry."""

from __future__ import annotations

import re
import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.common.text import printable
from rerunner.context.globs import expand_braces
from rerunner.suite.kinds import Field, Invalid, ValueType, list_of, quoted, refined, table, text
from rerunner.suite.lines import TomlPath
from rerunner.suite.values import GLOB, NAME

Key = Literal["commands", "reads", "edits", "added", "skills", "tools", "answer"]
KEYS: tuple[Key, ...] = get_args(Key)
MAX_UNROLLED_LENGTH = 20_000
_REGEX_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<least>\d+)(?:,\d*)?\}|.", re.DOTALL)
_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'""")


@record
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
    if "\b" in pattern:
        raise Invalid(place, "in \"double quotes\", `\\b` is a backspace. Put the entry in 'single quotes'.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        problem = f"is not a regular expression: {printable(str(error))}"
        raise Invalid(place, f"{quoted(pattern)} {problem}. A backslash makes a sign plain text.") from None
    if unrolled_length(pattern) > MAX_UNROLLED_LENGTH:
        raise Invalid(place, f"{quoted(pattern)} repeats too much. Use smaller counts, or `+`.")
    return pattern


def unrolled_length(pattern: str) -> int:
    """About how many parts an expression has once each `{n}` is written out, which compiling it does."""
    groups, last = [0], 1
    for token in _REGEX_TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
        elif token["least"]:
            groups[-1] += last * max(0, int(token["least"]) - 1)
        else:
            last = groups.pop() if token[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)


def _command(entry: str, place: TomlPath) -> str:
    if pattern := command_regex(entry):
        _regex(pattern, place)
    elif problem := _why_not_first_words(entry):
        raise Invalid(place, f"{quoted(entry)} {problem}")
    return entry


def _why_not_first_words(entry: str) -> str | None:
    """An entry that can match nothing would make `avoid` hold for ever."""
    try:
        program = shlex.split(entry)[0]
    except (ValueError, IndexError):
        return "has a quote or backslash that is not closed."
    unquoted = _QUOTED.sub("_", entry)
    if not program.strip("/"):
        return "names no command."
    if entry.startswith("^") or (entry.startswith("/") and re.search(r"[\\^$*?|(\[]|./i$", entry)):
        return "looks like a regular expression. Write it `/between slashes/`, with `(?i)` for any case."
    if "*" in program or re.search(r":\*|\w\(", unquoted):
        return "is not a command's first words. Write those alone, such as `git push`, or `/an expression/`."
    if re.search(r"[;|&<>]", unquoted):
        return "is more than one simple command. Give each its own entry, with no redirection."
    if re.match(r"\w+=", program):
        return "starts with a variable, which is not one of a command's words. Leave it out."
    return None


def _glob(pattern: str, place: TomlPath) -> str:
    if pattern.startswith("!"):
        raise Invalid(place, f"{quoted(pattern)} cannot start with `!`: each entry is graded alone.")
    try:
        spelled_out = expand_braces(pattern, quoted(pattern))
    except RerunnerError as error:
        raise Invalid(place, str(error)) from None
    if not all(each.strip("./") for each in spelled_out):
        raise Invalid(place, f"{quoted(pattern)} names no file. For every file, write `**`.")
    return pattern


def distinct_list(item: ValueType) -> ValueType:
    """An entry that is written twice is one grade."""
    return refined(list_of(item), lambda entries, _: tuple(dict.fromkeys(entries)))


_REGEXES = distinct_list(refined(text(1000), _regex))
_GLOBS = distinct_list(refined(GLOB, _glob))
_FIELDS = {
    "commands": Field(
        distinct_list(refined(text(1000, one_line=True), _command)),
        "The first words of a command, or /a regular expression/.",
    ),
    "reads": Field(_GLOBS, "Globs for files whose text reached the model."),
    "edits": Field(_GLOBS, "Globs for files that differ from the start."),
    "added": Field(_REGEXES, "Regular expressions for a line that the agent added."),
    "skills": Field(distinct_list(NAME), "Names or globs of skills, commands and subagents."),
    "tools": Field(distinct_list(NAME), "Names or globs of tools, as the agent calls them."),
    "answer": Field(_REGEXES, "Regular expressions for the agent's last message."),
}


def expectations(find_misplaced: Callable[[], Mapping[str, str]]) -> ValueType:
    return refined(table(_FIELDS, find_misplaced), lambda lists, _: Expectations(**lists))
