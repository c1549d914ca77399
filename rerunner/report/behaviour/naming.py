"""Tells whether a line of a handbook names something that an agent did, and whether it forbids it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename, dirname
from typing import NamedTuple

from rerunner.grading.behaviour import ROOT_FOLDER, BehaviourKind
from rerunner.grading.command_names import RUNNERS


class Spelling(NamedTuple):
    """One way in which a line may name a habit."""

    # A text that every match holds, for a quick search.
    key: str
    pattern: str
    # It is a plain English word too, so prose counts only if it is set as code.
    needs_code: bool = False
    # It names something wider or less exact: the program of a command, or a file without its folder.
    loose: bool = False


_START, _END = r"(?<![\w./-])", r"(?![\w/-]|[.:]\w)"
_PATH_START = r"(?<![\w./-])(?:\.{0,2}/)?"
_NOT_UNDER_A_RUNNER = "".join(f"(?<!{re.escape(runner)} )" for runner in (*sorted(RUNNERS), " -m"))
# Between two words of a command: options, each with a value at most, and an optional `run`.
_BETWEEN = r" +(?:-[\w=-]+ +(?:[\w./@-]+ +)?){0,3}(?:run +)?"
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun", "uv", "pip", "poetry")
_NO_SUBCOMMAND_FOLLOWS = (
    r"(?=[^\w ]|$| +(?:[^\w-]|(?:for|to|in|instead|rather|not|and|or|as|only|here|is)\b))"
)
_PROGRAMS_THAT_ARE_WORDS = (
    "make",
    "find",
    "go",
    "just",
    "diff",
    "patch",
    "node",
    "black",
    "kill",
    "open",
    "task",
)

# How far before a name, in characters, a word still speaks of it.
_REACH = 400
# Code, options such as `--no-verify`, closed brackets and abbreviations neither negate nor end a clause.
_ASIDE = re.compile(r"`[^`]*`|(?<!\w)--?[\w-]+|\([^()]*\)|\b(?:e\.g|i\.e)\.")
_CLAUSE_END = re.compile(
    r"[.;!?](?:\s|$)|\s[-\u2013]+\s|\u2014|\||\bbut\b|"
    r"(?:,|(?<!never)(?<!not):) *(?:and |so |then )?(?=use\b|run\b|prefer\b|always\b)",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:never|not|no|dont|cannot|avoid\w*|stop|skip|forbid\w*|prohibit\w*|disallow\w*|deny|banned|"
    r"without|instead of|rather than|refrain)\b|n['\u2019]t\b|\u274c|\U0001f6ab|禁止|不要",
    re.IGNORECASE,
)
# After a negation these undo it: "never commit without", "do not forget to".
_UNDOES = re.compile(r"\b(?:without|unless|until|before|except|forget|skip|omit|other than)\b", re.IGNORECASE)
_BANNED_AFTER = re.compile(
    r"^[^\s.;]*(?: [^\s.;]+){0,6}? (?:(?:is|are) (?:strictly )?(?:forbidden|banned|"
    r"prohibited|disallowed|deprecated|off.limits|read.only|not (?:allowed|permitted|to be))|"
    r"(?:must|should|may)(?: not| never|n't))\b"
    r"|^\S* alone\b|^.{0,60}\b(?:never|do not|don't) (?:edit|touch|modify|change|run|use|open|read)"
    r"(?: (?:it|them|these|this|by hand|manually|directly)\b|\W*$)",
    re.IGNORECASE,
)
_BANNING_LEAD = re.compile(
    r"\b(?:never|do not|avoid|forbidden|prohibited|disallowed|banned|not (?:allowed|to do)|must not|"
    r"don['\u2019]?ts?)\b",
    re.IGNORECASE,
)
_ORDER = re.compile(r"\b(?:always|instead|prefer|do(?:['\u2019]?s)? (?:and|&))\b", re.IGNORECASE)


def spellings(kind: BehaviourKind, name: str) -> Iterator[Spelling]:
    """The ways to name a habit, the most exact first."""
    if kind in ("command", "denial") and name.strip():
        yield from _of_command(name)
    if kind == "read" or (kind == "denial" and " " not in name and "/" in name):
        yield Spelling(name, _PATH_START + re.escape(name) + _END, needs_code=name.isalpha())
        if "." in (file := basename(name)) and file != name:
            yield Spelling(file, _PATH_START + re.escape(file) + _END, loose=True)
    elif kind == "edit" and name != ROOT_FOLDER:
        yield Spelling(name, rf"{_PATH_START}{re.escape(name)}/(?![\w.-]+/)")
        yield Spelling(name, _PATH_START + re.escape(name) + _END, needs_code="/" not in name)
        while name := dirname(name):
            whole = r"(?:/\*\*|/?(?![\w/*.-]))" if "/" in name else r"/(?:\*\*|(?![\w*.-]))"
            yield Spelling(name, _PATH_START + re.escape(name) + whole, loose=True)
    elif kind in ("skill", "tool"):
        short = name.rpartition(":" if kind == "skill" else "__")[2]
        for word in filter(None, dict.fromkeys((name, short))):
            exact = re.escape(word)
            yield Spelling(word, rf"{_START}/?{exact}{_END}", needs_code=word.isalpha(), loose=word != name)
            yield Spelling(word, rf"{_START}(?:/{exact}{_END}|{exact} (?:skill|command|\w*agent|tool)\b)")


def _of_command(name: str) -> Iterator[Spelling]:
    words = name.removeprefix("./").split() or [name]
    start = rf"{_START}{_NOT_UNDER_A_RUNNER}(?:[\w./]*bin/|\./)?"
    pattern = start + _BETWEEN.join(rf"(?:\./)?{re.escape(word)}" for word in words) + _END
    yield Spelling(words[-1], pattern, needs_code=name in _PROGRAMS_THAT_ARE_WORDS)
    if len(words) > 1 and "/" in words[-1]:
        yield Spelling(words[-1], _PATH_START + re.escape(words[-1]) + _END, loose=True)
    elif len(words) > 1 and words[0] in _PACKAGE_MANAGERS:
        yield Spelling(words[0], f"{_START}{words[0]}{_END}{_NO_SUBCOMMAND_FOLLOWS}", loose=True)


def forbids(line: str, start: int, end: int, lead: str) -> bool:
    """Whether `line` speaks against what it names at `start:end`. `lead` stands above its list."""
    before = _ASIDE.sub("x", line[max(0, start - _REACH) : start])
    clause = _CLAUSE_END.split(before)[-1]
    if negation := _NEGATION.search(clause):
        return not _UNDOES.search(clause, negation.end())
    if _BANNED_AFTER.search(line[end:]):
        return True
    is_banning_list = _BANNING_LEAD.search(lead) and not (
        _UNDOES.search(lead) or _ORDER.search(lead + clause)
    )
    return bool(is_banning_list) and clause == before
