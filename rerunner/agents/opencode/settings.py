"""Reads and merges OpenCode's configuration files for one starting directory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import reduce

from rerunner.agents.opencode.schema import DIALECT
from rerunner.common.records import record
from rerunner.common.values import Table, as_dict, merged
from rerunner.context.config_file import ConfigFile, read_config
from rerunner.context.model import Problem
from rerunner.context.references import repo_path
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import Tree, join, parents

DIRECTORY = ".opencode"
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
FILE_REFERENCE = re.compile(r"\{file:([^}\n]{1,1024})\}")
_BARE_PLACEHOLDER = re.compile(r"[:\[,]\s*\{(?:env|file):")


@record
class Settings:
    """OpenCode's configuration files and their merged values."""

    # From the starting directory up to the root.
    chain: tuple[str, ...]
    # Its `.opencode` folders and its files, weakest first.
    folders: tuple[str, ...]
    files: tuple[ConfigFile, ...]
    values: Table
    # The folder that each file's `{file:…}` references start from, by its real path.
    origins: dict[str, str]

    def table(self, *keys: str) -> Table:
        return as_dict(self.values, *keys)


def read_settings(tree: Tree, cwd: str) -> Settings:
    """Reads the configuration that applies in `cwd`."""
    chain = (cwd, *reversed(parents(cwd)))
    folders = [
        folder
        for step in chain
        if (real := tree.resolve(folder := join(step, DIRECTORY))) and tree.is_dir(real)
    ]
    origins = {
        path: folder
        for folder in (*reversed(chain), *folders)
        for name in CONFIG_NAMES
        if (path := tree.resolve_file(join(folder, name)))
    }
    files = tuple(_read(tree, path, origin) for path, origin in origins.items())
    values: Table = reduce(merged, (file.values for file in files), {})
    return Settings(chain, tuple(folders), files, values, origins)


def denies(layers: list[Table], tool: str, subject: str) -> bool:
    """Whether permission rules deny `tool` on `subject`. The last rule that matches decides."""
    actions = [
        action
        for rules in layers
        for name, rule in rules.items()
        if _wildcard(str(name), tool)
        for pattern, action in (rule if isinstance(rule, dict) else {"*": rule}).items()
        if _wildcard(str(pattern), subject)
    ]
    return actions[-1:] == ["deny"]


def _wildcard(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def _read(tree: Tree, path: str, origin: str) -> ConfigFile:
    file = read_config(tree, path, DIALECT)
    if file.dropped and _BARE_PLACEHOLDER.search(file.text):
        # Placeholders are filled in before the text is parsed, so it may be valid by then.
        return replace(file, problems=tuple(replace(problem, certain=False) for problem in file.problems))
    return replace(file, problems=(*file.problems, *_missing_files(tree, file, origin)))


def _missing_files(tree: Tree, file: ConfigFile, origin: str) -> Iterator[Problem]:
    for number, line in enumerate(file.text.split("\n"), 1):
        for found in () if line.lstrip().startswith("//") else FILE_REFERENCE.finditer(line):
            target = None if found[1].startswith("~") or "{" in found[1] else repo_path(origin, found[1])
            place = tree.follow(target)[0] if target else None
            if place and not (tree.is_file(place) or tree.in_submodule(place) or is_ignored(tree, place)):
                yield Problem(
                    kind="invalid",
                    path=file.path,
                    line=number,
                    column=found.start() + 1,
                    message=f"`{found[0]}` names `{target}`, which is missing, so OpenCode {DIALECT.loss}.",
                    fix="Add the file, or correct the path: it starts from this file's folder.",
                    certain=True,
                    identity=found[0],
                )
