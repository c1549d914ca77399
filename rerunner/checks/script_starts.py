"""Finds scripts that are started by their path and cannot start: no run bit, or a CRLF in the `#!` line."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.path_index import SAMPLES, PathIndex
from rerunner.checks.texts import text_of
from rerunner.context.commands import with_position
from rerunner.context.files import MAX_FILE_BYTES
from rerunner.context.model import Reference
from rerunner.repo.listing import FILE
from rerunner.repo.tree import parent

# Windows has no run bit.
_FOR_WINDOWS = (".bat", ".exe", ".ps1")


class _Flaw(NamedTuple):
    name: str
    clause: str
    fix: str
    certain: bool


def unstartable_scripts(side: CheckInput, check: str) -> Iterator[RawFinding]:
    """One finding for each script, at the hook that needs it most."""
    started = (reference for reference in side.context.references if reference.needs_run_bit)
    seen = set()
    for reference in sorted(started, key=lambda reference: not reference.certain):
        script = side.tree.resolve_file(reference.target or "")
        if not script or script in seen or script.endswith(_FOR_WINDOWS):
            continue
        seen.add(script)
        if not (flaw := _flaw(side, script)):
            continue
        path_index = PathIndex(side)
        starter = "An MCP server" if reference.starts_server else "A hook"
        message = f"{starter} starts `{script}`, which {flaw.clause} and so never runs. {_effect(reference)}"
        placed = with_position(reference, text_of(side.tree, reference.path))
        blocking = flaw.certain and side.context.is_sure_of(reference) and not SAMPLES.search(reference.path)
        finding = path_index.finding(check, placed, message, flaw.fix, blocking, None)
        yield RawFinding(finding, f"{flaw.name} {path_index.old_name(script)}", cause=flaw.name)


def _flaw(side: CheckInput, script: str) -> _Flaw | None:
    mode, oid = side.tree.entries[script]
    if mode == FILE and not _a_hook_may_set_it(side, script):
        fix = f"Run `chmod +x {shlex.quote(script)}` and commit that, or put its interpreter before it."
        return _Flaw("run bit", "has no run bit", fix, certain=True)
    # An uncommitted file may yet have its line ends converted.
    is_readable = oid and side.tree.size(script) <= MAX_FILE_BYTES
    if is_readable and re.match(rb"#! ?(?:/usr/bin/env )?\S+\r\n", side.tree.read(script)):
        fix = "Commit it with LF line ends, and give it `eol=lf` in `.gitattributes`."
        return _Flaw("line end", "has a CRLF after the name of its interpreter", fix, certain=False)
    return None


def _effect(reference: Reference) -> str:
    if reference.starts_server:
        return "The agent goes on without the server's tools."
    effect = "refuses every call" if reference.fails_closed else "lets everything through"
    return f"A guard that cannot start {effect}."


def _a_hook_may_set_it(side: CheckInput, script: str) -> bool:
    """Whether some hook calls `chmod` on the script or its folder, as one that sets a session up may."""
    names = [posixpath.basename(path) for path in (script, parent(script)) if path]
    texts = (item.text for item in side.context.items if item.kind == "hook" and item.path != script)
    lines = (line for text in texts if "chmod" in text for line in text.split("\n") if "chmod " in line)
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-]|/\w)")
    return any(map(named.search, lines))
