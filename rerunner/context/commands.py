"""Finds the repository files that a hook's or a server's command line names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rerunner.context.model import Reference
from rerunner.context.references import repo_path

# Quoted words may hold spaces, or a whole command (`sh -c "..."`), so both readings are tried.
_WORD = re.compile(r"[^\s;&|<>()=`]+")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_GIT_ROOT = r"\$\(git rev-parse --show-toplevel\)|\$\{?PWD\}?"
_CHANGE_OF_FOLDER = re.compile(
    r"(?:\bcd|\bpushd|--(?:directory|cwd|prefix|dir|workspace|filter)|\s-C)[ =]+([^\s;&|]+)"
)
_OTHER_MACHINE = re.compile(r"\b(?:docker|podman|kubectl|ssh|devcontainer|vagrant|wsl) ")
_GUARD = re.compile(r"(?:\[|\btest) +(?:! +)?-[efxrsd] |\|\| *(?:true|:|exit 0|echo)|command -v|existsSync")
_WRITTEN = re.compile(r"(?:>|\b(?:tee|touch|mkdir|rm)(?: +-\w+)* ) *([^\s;&|]+)")
_RUN = re.compile(
    r"(?:^|[;&|] *)(?:\w+=\S* +)*(?:(?:npx|bunx|pnpm|exec|env|uv run|poetry run) +(?:-\S+ +)*)?"
    r"(?:(?:(?:ba|z)?sh|node|python[\d.]*|ruby|perl|php|tsx|ts-node|(?:bun|deno)(?: run)?)"
    r" +(?:-\S+ +)*|(?=\S*/))"
    r"([\w./-]+\.(?:sh|bash|py|[cm]?[jt]s|rb|pl|php))(?![^\s;&|])"
)
# What stands before a whole path: no other folder, except `./` or a variable.
_BEFORE_PATH = re.compile(r"""(?:[^\w./-]|[^\w.]\./|(?:\$\w+|[})"'])/)$""")
_IN_PERMISSION = re.compile(r'"[A-Z]\w+\([^"]*$')
# The rest of a longer command is not read.
MAX_PARSED_CHARACTERS = 4000


def command_references(
    path: str, commands: Iterable[str], cwd: str, root_variable: str
) -> Iterator[Reference]:
    """Each word that could be a path in `commands`: a command line, then its arguments.

    The file at `path` holds them. All but the scripts that are run are incidental. They have no place yet.
    """
    root = re.compile(rf"""["']?(?:\$\{{{root_variable}(?::-[^}}]*)?\}}|\${root_variable}\b|{_GIT_ROOT})""")
    parts = [root.sub(lambda hit: hit[0][0] + "." if hit[0][0] in "\"'" else ".", part) for part in commands]
    line = _unquoted(" ".join(parts))[:MAX_PARSED_CHARACTERS]
    folders = dict.fromkeys([cwd, *(repo_path(cwd, named) for named in _CHANGE_OF_FOLDER.findall(line))])
    # After a `cd`, or in a container, we cannot be sure where a script is looked for.
    scripts = _RUN.findall(line) if len(folders) == 1 and not _OTHER_MACHINE.search(line) else []
    guarded, outputs = bool(_GUARD.search(line)), _WRITTEN.findall(line)
    for word in dict.fromkeys(word for part in parts for word in _words(part[:MAX_PARSED_CHARACTERS])):
        written = word.removeprefix("./")
        for folder in folders:
            target = None if folder is None else repo_path(folder, word)
            if target and target != folder:
                yield Reference(
                    kind="command",
                    path=path,
                    written=written,
                    target=target,
                    incidental=word not in scripts,
                    optional=guarded or word in outputs,
                )


def with_position(reference: Reference, text: str) -> Reference:
    """Adds a reference's line and column. This searches all of `text`, so call it only for a finding."""
    if reference.line is None:
        for line, column in occurrences(text, reference.written, permissions=False):
            return replace(reference, line=line, column=column, end_column=column + len(reference.written))
    return reference


def occurrences(text: str, written: str, permissions: bool = True) -> Iterator[tuple[int, int]]:
    """The line and column of each place where a configuration file has this whole path."""
    at = text.find(written)
    while at >= 0:
        lead, end = text[max(0, at - 100) : at], at + len(written)
        is_whole = _BEFORE_PATH.search(lead) and not re.match(r"[\w./-]", text[end : end + 1])
        if is_whole and (permissions or not _IN_PERMISSION.search(lead)):
            yield text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        at = text.find(written, end + 1)


def _words(part: str) -> list[str]:
    quoted = (double or single for double, single in _QUOTED.findall(part))
    words = [*_WORD.findall(_unquoted(part)), *quoted, _unquoted(part)]
    return [word for word in words if not word.startswith("~") and re.search(r"[./]", word)]


def _unquoted(text: str) -> str:
    return re.sub("[\"']", "", text)
