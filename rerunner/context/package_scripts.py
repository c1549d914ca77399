"""The scripts that a package.json defines, and the places in a text that call one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from rerunner.common.records import record
from rerunner.common.values import as_dict
from rerunner.context.files import text_or_empty
from rerunner.context.json_document import plain_value
from rerunner.context.mentions import MAX_MENTIONS, Mention, lines
from rerunner.repo.tree import Tree

MANIFEST = "package.json"
_MANAGER = re.compile(r"\b(?:p?npm|yarn|bun) ")
_OPTION = r"(?:(?:--filter|-F|--prefix|-C|--dir|--cwd|--workspace|workspace|-w)[ =]\S+ |-[\w-]+ ){0,5}"
_CALL = (
    rf"(?<![\w./-])(?P<manager>p?npm|yarn|bun) {_OPTION}(?P<run>run(?:-script)? {_OPTION})?"
    r"(?P<name>\w(?:[\w:.-]{0,100}\w)?)(?![\w/*<{]|[:.-]+[\w*<{$\[])"
)
_ELSEWHERE = r"\bcd |--(?:filter|prefix|dir|cwd|workspace|recursive)|workspace | -[FCwr] "
# Without `run`, these are the package manager's own commands.
_BUILT_IN = (
    "add|audit|bin|cache|ci|clean|config|create|dedupe|deploy|dlx|doctor|env|exec|help|i|import|info|init|"
    "install|licenses|link|list|outdated|pack|patch|prune|publish|rebuild|remove|run|setup|update|upgrade|"
    "version|why|x"
)


@record
class ScriptCall:
    """A place in a text that runs a package script, such as `npm run build`."""

    mention: Mention
    # The command names another package's folder, or the line changes to one.
    elsewhere: bool
    # All managers but npm run a dependency's program when no script has its name.
    falls_back: bool

    @property
    def name(self) -> str:
        return self.mention.written


def script_calls(text: str) -> Iterator[ScriptCall]:
    """Yields the package scripts that a text runs."""
    return islice(_calls(text), MAX_MENTIONS)


def _calls(text: str) -> Iterator[ScriptCall]:
    for line in lines(text) if _MANAGER.search(text) else ():
        if not _MANAGER.search(line.text):
            continue
        elsewhere = bool(re.search(_ELSEWHERE, line.text))
        for call in re.finditer(_CALL, line.text):
            if _runs_a_script(call) and "--if-present" not in line.text:
                start = call.start("name")
                mention = Mention(call["name"], line.number, start + 1, line.markup(start), line.section)
                yield ScriptCall(mention, elsewhere, falls_back=call["manager"] != "npm")


@record
class PackageJson:
    """The scripts and dependency names of a package.json."""

    # Name to command.
    scripts: dict[str, object]
    # Without their scopes.
    dependencies: frozenset[str]


def read_manifest(tree: Tree, path: str) -> PackageJson | None:
    """Reads a package.json. Any other file gives an empty one, and an unreadable one gives None."""
    is_manifest = path.rpartition("/")[2] == MANIFEST and tree.is_file(path)
    return _manifest(text_or_empty(tree, path) if is_manifest else "{}")


def lost_scripts(base: Tree, head: Tree, path: str) -> set[str]:
    """Returns the scripts that a package.json has on base and not on head."""
    old, new = read_manifest(base, path), read_manifest(head, path)
    return old.scripts.keys() - new.scripts.keys() if old and new else set()


def _runs_a_script(call: re.Match[str]) -> bool:
    if call["run"]:
        return True
    if call["manager"] == "npm":
        return call["name"] in ("test", "start", "stop")
    is_buns_own = call["manager"] == "bun" and call["name"] in ("test", "build")
    return not is_buns_own and not re.fullmatch(_BUILT_IN, call["name"])


@lru_cache(maxsize=256)
def _manifest(text: str) -> PackageJson | None:
    try:
        values = plain_value(text)
    except ValueError:
        return None
    if not isinstance(values, dict):
        return None
    scripts, needed, for_development = (
        as_dict(values, key) for key in ("scripts", "dependencies", "devDependencies")
    )
    names = (part.lstrip("@") for name in (*needed, *for_development) for part in name.split("/"))
    return PackageJson(scripts, frozenset(names))
