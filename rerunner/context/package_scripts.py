"""The scripts that a package.json defines, and the places in a text that call one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from rerunner.context.files import Unreadable, parse_json_object, read_text
from rerunner.context.mentions import MAX_MENTIONS, Mention, lines
from rerunner.repo.tree import Tree

MANIFEST = "package.json"
_MANAGER = re.compile(r"\b(?:p?npm|yarn|bun) ")
_OPTION = r"(?:(?:--filter|-F|--prefix|-C|--dir|--cwd|--workspace|workspace|-w)[ =]\S+ |-[\w-]+ ){0,5}"
_CALL = re.compile(
    rf"(?<![\w./-])(?P<manager>p?npm|yarn|bun) {_OPTION}(?P<run>run(?:-script)? {_OPTION})?"
    r"(?P<name>\w(?:[\w:.-]{0,100}\w)?)(?![\w/*<{]|[:.-]+[\w*<{$\[])"
)
_ELSEWHERE = re.compile(r"\bcd |--(?:filter|prefix|dir|cwd|workspace|recursive)|workspace | -[FCwr] ")
# Without `run`, these are the package manager's own commands.
_BUILT_IN = re.compile(
    "add|audit|bin|cache|ci|clean|config|create|dedupe|deploy|dlx|doctor|env|exec|help|i|import|info|init|"
    "install|licenses|link|list|outdated|pack|patch|prune|publish|rebuild|remove|run|setup|update|upgrade|"
    "version|why|x"
)


@dataclass(frozen=True)
class ScriptCall:
    mention: Mention
    # The command names another package's folder, or the line changes to one.
    elsewhere: bool
    # All managers but npm run a dependency's program when no script has its name.
    falls_back: bool

    @property
    def name(self) -> str:
        return self.mention.written


def script_calls(text: str) -> Iterator[ScriptCall]:
    return islice(_calls(text), MAX_MENTIONS)


def _calls(text: str) -> Iterator[ScriptCall]:
    for line in lines(text) if _MANAGER.search(text) else ():
        elsewhere = bool(_ELSEWHERE.search(line.text))
        for call in _CALL.finditer(line.text):
            if _runs_a_script(call) and "--if-present" not in line.text:
                start = call.start("name")
                mention = Mention(call["name"], line.number, start + 1, line.setting(start), line.section)
                yield ScriptCall(mention, elsewhere, falls_back=call["manager"] != "npm")


def scripts_in(tree: Tree, path: str) -> dict[str, Any]:
    """Name to command. Empty for any file but a readable package.json."""
    return _table(tree, path, "scripts")


def dependencies_in(tree: Tree, path: str) -> set[str]:
    """Without their scopes."""
    tables = (_table(tree, path, key) for key in ("dependencies", "devDependencies"))
    return {part.lstrip("@") for table in tables for name in table for part in name.split("/")}


def _runs_a_script(call: re.Match[str]) -> bool:
    if call["run"]:
        return True
    if call["manager"] == "npm":
        return call["name"] in ("test", "start", "stop")
    is_buns_own = call["manager"] == "bun" and call["name"] in ("test", "build")
    return not is_buns_own and not _BUILT_IN.fullmatch(call["name"])


def _table(tree: Tree, path: str, key: str) -> dict[str, Any]:
    if path.rpartition("/")[2] != MANIFEST or not tree.is_file(path):
        return {}
    try:
        table = parse_json_object(read_text(tree, path)).get(key)
    except Unreadable:
        return {}
    return table if isinstance(table, dict) else {}
