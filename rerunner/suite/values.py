"""The values that suite fields take, such as check ids, globs and commands, and what is refused in each."""

from __future__ import annotations

import posixpath
import re

from rerunner.agents import RESERVED_AGENTS
from rerunner.repo.patterns import MAX_DOUBLE_STARS, MAX_STARS_IN_A_NAME, is_too_intricate
from rerunner.suite import kinds
from rerunner.suite.kinds import Field, Invalid, amount, choice, list_of, quoted, refined, text
from rerunner.suite.lines import TomlPath
from rerunner.suite.variables import why_refused

# The checks, in the order in which they run. Each is the module of that name in checks/rules/.
# The table is here because a suite names checks, and is read before any check is imported.
CHECKS = (
    "broken-import",
    "missing-file",
    "invalid-settings",
    "no-effect",
    "size-limit",
    "no-longer-loads",
    "hidden-unicode",
    "likely-secret",
)

_VARIABLE_NAME = "^[A-Za-z_][A-Za-z0-9_]*$"
_AGENT_NAME = "^[A-Za-z0-9][A-Za-z0-9._-]*$"


def _inside(path: str, place: TomlPath) -> None:
    if re.match(r"/|~(/|$)|[A-Za-z]:[\\/]", path) or ".." in re.split(r"[\\/]", path):
        raise Invalid(
            place, f"{quoted(path)} must stay in the repository. Write it from the root, without `..`."
        )


def _glob(pattern: str, place: TomlPath) -> str:
    _inside(pattern.removeprefix("!"), place)
    if is_too_intricate(pattern):
        limits = f"{MAX_STARS_IN_A_NAME} `*` in one name and {MAX_DOUBLE_STARS} `**`"
        raise Invalid(place, f"{quoted(pattern)} has too many wildcards. Use at most {limits}.")
    return re.sub(r"^(\./+)+(?=.)", "", pattern)


def _directory(path: str | None, place: TomlPath) -> str:
    if path is None:
        return ""
    _inside(path, place)
    if "\\" in path:
        raise Invalid(place, f"write {quoted(path)} with forward slashes.")
    plain = posixpath.normpath(path)
    if ".git" in plain.lower().split("/"):
        raise Invalid(place, f"{quoted(path)} is inside git's own directory. Name a tracked path.")
    return "" if plain == "." else plain


def _file(path: str, place: TomlPath) -> str:
    if plain := _directory(path, place):
        return plain
    raise Invalid(place, "the whole repository cannot be put back: that would undo the agent's work.")


def _variable(name: str, place: TomlPath) -> str:
    if not re.match(_VARIABLE_NAME, name):
        raise Invalid(place, f"{kinds.name_of(place)} must be a variable's name, with no value or wildcard.")
    if why := why_refused(name):
        raise Invalid(place, f"`{name}` cannot be passed: it {why}.")
    return name


def _word(word: str, place: TomlPath) -> str:
    if word.startswith("-") or word != word.strip():
        raise Invalid(place, f"{kinds.name_of(place)} must not start with `-` or have spaces around it.")
    return word


def _shell(command: str | None, place: TomlPath) -> str | None:
    if command and "\xa0" in command and not re.search("[\"']|<<", command):
        problem = "holds a no-break space (U+00A0), which a shell takes for part of a word"
        raise Invalid(
            place, f"{kinds.name_of(place)} {problem}. Type a plain space, or put the word in quotes."
        )
    return command


def _custom_name(name: str, place: TomlPath) -> str:
    if name in RESERVED_AGENTS:
        raise Invalid(place, f"`{name}` is a built-in agent. Give yours another name.")
    if not re.match(_AGENT_NAME, name):
        raise Invalid(place, "an agent's name may hold only letters, digits, `.`, `_` and `-`.")
    return name


NAME = text(200, one_line=True)
# Becomes an argument of a command, where it must not read as an option.
WORD = refined(NAME, _word)
PATH = text(1024, one_line=True)
GLOB = refined(PATH, _glob)
GLOBS = list_of(GLOB)
FILES = list_of(refined(PATH, _file))
DIRECTORY = refined(text(1024, one_line=True, may_be_empty=True), _directory)
FOLDERS = list_of(refined(PATH, _directory))
CUSTOM_NAME = refined(NAME, _custom_name, pattern=_AGENT_NAME)
CHECK_ID = choice(*CHECKS, noun="check")
VARIABLES = list_of(refined(NAME, _variable, pattern=_VARIABLE_NAME))
# Linux takes at most 128 KiB in one argument, and a character may take four bytes.
COMMAND = refined(text(32_000), _shell)
STEP = refined(text(32_000, may_be_empty=True), _shell)

_RATE = amount(100_000, may_be_zero=True)
PRICE = {
    "input": Field(_RATE, "It is US dollars for a million input tokens.", required=True),
    "output": Field(_RATE, "It is US dollars for a million output tokens.", required=True),
    "cache_read": Field(_RATE, "US dollars for a million tokens read from the cache. Default: `input`."),
    "cache_write": Field(_RATE, "US dollars for a million tokens written to the cache. Default: `input`."),
}
