"""Checkouts that are set up once, and then moved from commit to commit while the dependencies stay."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rerunner.common.files import remove
from rerunner.proof.records import Repro
from rerunner.proof.scratch import scratch_folder
from rerunner.proof.side import Checkout
from rerunner.repo.git import git
from rerunner.repo.listing import Entry
from rerunner.repo.tree import Tree, parents
from rerunner.repo.workspace import NEUTRAL, Snapshot, build_workspace, overlay

_DEPENDENCY_FILE = re.compile(
    r"(?:^|/)(?:package\.json|pyproject\.toml|setup\.(?:py|cfg)|Pipfile|Cargo\.toml|go\.(?:mod|sum|work)"
    r"|[^/]*(?:requirements|constraints)[^/]*(?:/[^/]+)?\.(?:txt|in)|[^/]*\.lockb?|[^/]*-lock\.(?:json|yaml)"
    r"|npm-shrinkwrap\.json|pnpm-workspace\.yaml|environment\.ya?ml|\.npmrc|\.yarnrc(?:\.yml)?"
    r"|\.(?:nvmrc|python-version|tool-versions|gitattributes|gitmodules)|Makefile|[Jj]ustfile)$"
)
_INSTALLS_PYTHON = re.compile(r"\bpip[\d.]* install\b|\bsetup\.py\b")
_OWN_ENVIRONMENT = re.compile(r"venv\b|\bvirtualenv\b")
_REACHES_OUTSIDE = re.compile(
    r"\b(?:docker|podman|conda|mamba|apt(?:-get)?|npm link)\b| --(?:system|user|global)\b| -g\b"
    r"|(?<![&>|])&(?![&>])"
)


def shares_the_machine(setup: str) -> bool:
    """Whether a setup seems to install or start something outside its checkout, where two would clash."""
    into_users_python = _INSTALLS_PYTHON.search(setup) and not _OWN_ENVIRONMENT.search(setup)
    return bool(into_users_python or _REACHES_OUTSIDE.search(setup))


def dependencies_of(tree: Tree, setup: str = "") -> dict[str, Entry]:
    """The files that decide what a setup installs: manifests, lock files, and any that `setup` names."""
    named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", setup)}
    return {
        path: entry for path, entry in tree.entries.items() if path in named or _DEPENDENCY_FILE.search(path)
    }


class SharedCheckout:
    """A checkout whose tracked files can be changed, while what its setup made stays."""

    def __init__(self, repro: Repro, label: str, tree: Tree, cancelled: Callable[[], bool]) -> None:
        self.dependencies = dependencies_of(tree, repro.setup or "")
        self._source, self._entries = tree.root, dict(tree.entries)
        self._stamp = 0.0
        with ExitStack() as stack:
            self._scratch = stack.enter_context(scratch_folder())
            self.checkout = Checkout(repro, self._scratch, cancelled)
            uncommitted = [
                path for path, entry in tree.entries.items() if not entry.oid and tree.is_file(path)
            ]
            self.checkout.prepare(label, tree, {path: tree.read(path) for path in uncommitted})
            self._from_setup = self._untracked()
            self.close = stack.pop_all().close

    def lay(self, label: str, files: Mapping[str, Entry]) -> None:
        """Lays `files` over those that it holds."""
        self.move_to(label, overlay(self._entries, files, files.__contains__))

    def move_to(self, label: str, entries: Mapping[str, Entry]) -> None:
        """Makes the tracked files those of `entries`, and removes what tests left behind unignored."""
        folder, old = self.checkout.folder, self._entries
        changed = {path: entry for path, entry in entries.items() if old.get(path) != entry}
        emptied = _folders(old) - _folders(entries)
        litter = self._untracked() - self._from_setup - entries.keys()
        for path in sorted({*(old.keys() - entries.keys()), *emptied, *litter, *changed}):
            _delete(folder, path)
        self.checkout.label, self._entries = label, dict(entries)
        if not changed:
            return
        # Checked out by git beside it, so that line ends, links and submodules are as in any workspace.
        attributes = {path: entry for path, entry in entries.items() if path.endswith(".gitattributes")}
        staged = Path(tempfile.mkdtemp(dir=self._scratch)) / "files"
        build_workspace(Snapshot(self._source, attributes | changed), staged)
        # Python's bytecode and cargo's builds go by a file's time, the first in whole seconds.
        self._stamp = max(time.time(), self._stamp + 1)
        for path in changed:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staged / path, folder / path)
            os.utime(folder / path, (self._stamp, self._stamp), follow_symlinks=False)

    def _untracked(self) -> set[str]:
        listed = git(self.checkout.folder, "ls-files", "-z", "--others", "--exclude-standard", env=NEUTRAL)
        return set(os.fsdecode(listed).split("\0")[:-1])


def _folders(entries: Mapping[str, Entry]) -> set[str]:
    return {folder for path in entries for folder in parents(path)} - {""}


def _delete(root: Path, path: str) -> None:
    # A link in place of one of its folders would lead the deletion, and the file after it, elsewhere.
    for folder in parents(path)[1:]:
        if (root / folder).is_symlink():
            (root / folder).unlink()
    if (root / path).is_symlink() or (root / path).is_file():
        (root / path).unlink()
    elif (root / path).exists():
        remove(root / path)


class CheckoutPool:
    """Lends checkouts to proofs, each to one at a time, and keeps at most `size` of them."""

    def __init__(self, size: int, cancelled: Callable[[], bool]) -> None:
        self._size = size
        self._cancelled = cancelled
        self._idle: list[SharedCheckout] = []
        self._lent = 0
        self._lock = threading.Lock()

    @contextmanager
    def lend(self, repro: Repro, label: str, tree: Tree, *, reuse: bool) -> Iterator[SharedCheckout]:
        """Gives a checkout of `tree`. With `reuse`, it may have been set up at another commit."""
        wanted = dependencies_of(tree, repro.setup or "")
        with self._lock:
            self._lent += 1
            fitting = (each for each in self._idle if reuse and repro.setup and each.dependencies == wanted)
            if shared := next(fitting, None):
                self._idle.remove(shared)
            spare = self._idle.pop(0) if self._idle and self._lent + len(self._idle) > self._size else None
        is_fit_to_keep = False
        try:
            if spare:
                spare.close()
            if shared:
                shared.move_to(label, tree.entries)
            else:
                shared = SharedCheckout(repro, label, tree, self._cancelled)
            yield shared
            is_fit_to_keep = not shared.checkout.setup_failed
        finally:
            with self._lock:
                self._lent -= 1
                if shared and is_fit_to_keep:
                    self._idle.append(shared)
            if shared and not is_fit_to_keep:
                shared.close()

    def close(self) -> None:
        """Deletes the checkouts, and ends what their setups started."""
        while self._idle:
            self._idle.pop().close()
