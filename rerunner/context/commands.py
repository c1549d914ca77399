"""The repository's files that a hook's or a server's command line names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from rerunner.context.model import Reference
from rerunner.context.references import inside

# Quoted words may hold spaces, or a whole command (`sh -c "..."`), so both readings are tried.
_WORD = re.compile(r"[^\s;&|<>()=`]+")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_GIT_ROOT = r"\$\(git rev-parse --show-toplevel\)|\$\{?PWD\}?"


def command_references(
    path: str, text: str, commands: Iterable[str], cwd: str, root_variable: str
) -> Iterator[Reference]:
    """Each word of `commands` that could be a path. `text` is the file at `path`, which holds them."""
    root = re.compile(rf"""["']?(?:\$\{{{root_variable}(?::-[^}}]*)?\}}|\${root_variable}\b|{_GIT_ROOT})""")
    for command in commands:
        plain = root.sub(lambda hit: hit[0][0] + "." if hit[0][0] in "\"'" else ".", command)
        quoted = (double or single for double, single in _QUOTED.findall(plain))
        bare = re.sub("[\"']", "", plain)
        for word in dict.fromkeys([*_WORD.findall(bare), *quoted, bare]):
            target = inside(cwd, word)
            if not target or target == cwd or word.startswith("~") or not re.search(r"[./]", word):
                continue
            written = word.removeprefix("./")
            at = text.find(written)
            if at < 0:
                yield Reference(kind="command", path=path, written=written, target=target)
                continue
            column = at - text.rfind("\n", 0, at)
            yield Reference(
                kind="command",
                path=path,
                line=text.count("\n", 0, at) + 1,
                column=column,
                end_column=column + len(written),
                written=written,
                target=target,
            )
