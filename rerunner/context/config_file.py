"""Reads an agent's JSON configuration file into its values and its problems."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterable
from dataclasses import field
from functools import lru_cache
from typing import Any, Literal

from rerunner.common.records import record
from rerunner.common.text import with_lf
from rerunner.context import jsonc
from rerunner.context.json_document import JsonDocument, JsonPath, NotJson, dotted_name
from rerunner.context.model import Problem
from rerunner.context.shapes import OBJECT, Mismatch, mismatches
from rerunner.repo.tree import Tree

MAX_CONFIG_BYTES = 2 * 1024 * 1024
MAX_PROBLEMS = 200


@record
class Flaw:
    """A wrong value in a configuration file, and what the agent does about it."""

    mismatch: Mismatch
    # What the agent does about it, after its name. None when it drops the whole file.
    effect: str | None = None
    certain: bool = True
    kind: Literal["invalid", "no-effect"] = "invalid"
    misspelled: bool = False


@record
class Dialect:
    """How one agent parses and validates one kind of configuration file."""

    # As a message names it.
    agent: str
    name: str
    flaws: Callable[[dict[str, Any]], Iterable[Flaw]]
    # What it means to lose the file, after its name.
    loss: str
    reads_utf16: bool = False
    comments: bool = False
    trailing_commas: bool = False


@record
class ConfigFile:
    """A parsed configuration file, with its problems."""

    path: str
    text: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    # Why the agent drops the file, as a clause. It then has no values.
    dropped: str | None = None
    problems: tuple[Problem, ...] = ()


def read_config(tree: Tree, path: str, dialect: Dialect) -> ConfigFile:
    """Parses and validates the file at `path` as the agent of `dialect` does."""
    return _parsed(path, tree.read(path) if tree.size(path) <= MAX_CONFIG_BYTES else None, dialect)


@lru_cache(maxsize=1024)
def _parsed(path: str, data: bytes | None, dialect: Dialect) -> ConfigFile:
    """`data` is None for a file past the limit. Both sides and every start share the result."""

    def unread(text: str, cause: str, fix: str, at: tuple[int, int] | None, size: bool = False) -> ConfigFile:
        line, column = at or (None, None)
        problem = Problem(
            kind="size" if size else "invalid",
            path=path,
            line=line,
            column=column,
            message=f"The file is {cause}, so {dialect.agent} {dialect.loss}.",
            fix=fix,
            certain=True,
            identity=f"{dialect.name} unread",
        )
        return ConfigFile(path, text, dropped=f"it is {cause}", problems=(problem,))

    if data is None:
        limit = f"{MAX_CONFIG_BYTES >> 20} MiB"
        return unread("", f"larger than {limit}", f"Cut it to {limit} or less.", None, size=True)
    is_utf16 = dialect.reads_utf16 and data.startswith(codecs.BOM_UTF16_LE)
    text = with_lf(data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace"))
    if "\0" in text[:4]:
        return unread("", "not UTF-8", "Save it as UTF-8.", (1, 1))
    if not text.strip():
        return ConfigFile(path, text)
    try:
        document = (
            jsonc.parse(path, text, dialect.trailing_commas) if dialect.comments else JsonDocument(path, text)
        )
    except NotJson as error:
        return unread(text, f"not valid JSON ({error})", error.fix, error.position)
    flaws = _flaws(document, dialect)
    problems = tuple(_problem(path, document, flaw, dialect) for flaw in flaws)
    if flaws and flaws[0].effect is None:
        return ConfigFile(path, text, dropped=flaws[0].mismatch.clause, problems=problems)
    return ConfigFile(path, text, document.value, problems=problems)


def _flaws(document: JsonDocument, dialect: Dialect) -> list[Flaw]:
    """Lists a document's flaws, gravest first."""
    flaws = [*map(Flaw, mismatches(document.value, OBJECT))] or [*dialect.flaws(document.value)]
    for place in document.repeated:
        twice = Mismatch(place, f"`{dotted_name(place)}` is given more than once", "Merge them into one.")
        flaws.append(Flaw(twice, "keeps only the last", certain=False))
    return sorted(flaws, key=lambda flaw: (flaw.effect is not None, not flaw.certain))[:MAX_PROBLEMS]


def _problem(path: str, document: JsonDocument, flaw: Flaw, dialect: Dialect) -> Problem:
    mismatch = flaw.mismatch
    line, column = document.position(mismatch.place)
    # A dead matcher stays an old fault when its hook's command is edited.
    quotes_its_value = flaw.kind == "no-effect"
    name = (
        re.sub(r"\[\d+\]", "", mismatch.clause)
        if quotes_its_value
        else _stable_name(document.value, mismatch.place)
    )
    return Problem(
        kind=flaw.kind,
        path=path,
        line=line,
        column=column,
        message=f"{mismatch.clause}, so {dialect.agent} {flaw.effect or dialect.loss}.",
        fix=mismatch.fix,
        certain=flaw.certain,
        identity=f"{dialect.name} {name} {mismatch.fix}",
        cause=_cause(flaw),
        misspelled=flaw.misspelled,
    )


def _cause(flaw: Flaw) -> str:
    """The same for entries of one list that fail in one way, whichever names each of them holds."""
    keys = [key for key in flaw.mismatch.place if isinstance(key, str)]
    # The variables of an `env` are such entries too.
    keys = keys[:-1] if keys[-2:-1] == ["env"] else keys
    wording = re.sub(r"`[^`]*`|\d[\d.]*", "", f"{flaw.mismatch.clause} {flaw.effect}")
    return f"{keys} {wording}"


def _stable_name(value: Any, place: JsonPath) -> str:
    """Identifies a place by its keys and list content, so that the name survives reordering."""
    entry = None
    for step in place:
        value = value[step]
        entry = value if isinstance(step, int) else entry
    return repr(([step for step in place if isinstance(step, str)], entry))
