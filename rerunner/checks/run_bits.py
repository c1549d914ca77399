"""Finds hooks that start a script by its path, though git has it without the run bit."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator

from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.checks.path_index import SAMPLES, PathIndex
from rerunner.checks.texts import text_of
from rerunner.context.commands import with_position
from rerunner.repo.listing import FILE
from rerunner.repo.tree import parent

# Windows has no run bit.
_FOR_WINDOWS = (".bat", ".exe", ".ps1")


def missing_run_bits(side: CheckInput, check: str) -> Iterator[RawFinding]:
    """One finding for each script, at the hook that needs it most."""
    started = (reference for reference in side.context.references if reference.needs_run_bit)
    seen = set()
    for reference in sorted(started, key=lambda reference: not reference.certain):
        script = side.tree.resolve_file(reference.target or "")
        if not script or script in seen or script.endswith(_FOR_WINDOWS):
            continue
        seen.add(script)
        if side.tree.entries[script].mode != FILE or _a_hook_may_set_it(side, script):
            continue
        path_index = PathIndex(side)
        effect = "refuses every call" if reference.fails_closed else "lets everything through"
        message = f"A hook starts `{script}`, which has no run bit and so never runs."
        message += f" A guard that cannot start {effect}."
        fix = f"Run `chmod +x {shlex.quote(script)}` and commit that, or put its interpreter before it."
        placed = with_position(reference, text_of(side.tree, reference.path))
        blocking = side.context.is_sure_of(reference) and not SAMPLES.search(reference.path)
        finding = path_index.finding(check, placed, message, fix, blocking, None)
        yield RawFinding(finding, f"run bit {path_index.old_name(script)}")


def _a_hook_may_set_it(side: CheckInput, script: str) -> bool:
    """Whether some hook calls `chmod` on the script or its folder, as one that sets a session up may."""
    names = [posixpath.basename(path) for path in (script, parent(script)) if path]
    texts = (item.text for item in side.context.items if item.kind == "hook" and item.path != script)
    lines = (line for text in texts if "chmod" in text for line in text.split("\n") if "chmod " in line)
    named = re.compile(rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-]|/\w)")
    return any(map(named.search, lines))
