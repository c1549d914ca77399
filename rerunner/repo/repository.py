"""The user's repository, which we only ever read."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from rerunner.common.errors import RerunnerError
from rerunner.repo.git import GitError, git, git_text
from rerunner.repo.listing import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Entry, Listing, with_changes
from rerunner.repo.objects import Objects, reading
from rerunner.repo.tree import Tree

DEEPEN = (
    "Fetch the history of both branches: "
    "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, "
    "or `fetch-depth: 0` in actions/checkout, or `GIT_DEPTH: 0` on GitLab."
)
_STATUS = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
# With no core to spare, git's threads only take ours, and they look at a fresh checkout's files twice.
_THREADS = ("-c", "core.preloadIndex=false") if (os.cpu_count() or 1) <= 2 else ()
_RAW_DIFF = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")


class Repository:
    """A git checkout, whose commits, index and working tree can each be read as a Tree."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._objects = Objects(root)
        self._closing = ExitStack()

    @classmethod
    def open(cls, directory: Path) -> Repository:
        """Opens the repository that `directory` lies in."""
        if not directory.is_dir():
            raise RerunnerError(f"{directory} is not a directory. Give --repo a git checkout.")
        try:
            return cls(Path(git_text(directory, "rev-parse", "--show-toplevel")))
        except GitError as error:
            if "not a git repository" not in str(error) and "work tree" not in str(error):
                raise
            raise RerunnerError(
                f"{directory.resolve()} is not a git repository with a working tree. "
                "Run Rerunner inside one, or name one with --repo."
            ) from None

    def __enter__(self) -> Repository:
        return self

    def __exit__(self, *_: object) -> None:
        self._objects.close()
        self._closing.close()

    @property
    def store(self) -> Path | None:
        """Where the objects of a frozen tree are."""
        return self._objects.store

    def find_commit(self, ref: str) -> str | None:
        """Returns the id of the commit that `ref` names, or None."""
        if ref.startswith("-") or "\0" in ref:
            return None
        try:
            return git_text(self.root, "rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        except GitError:
            return None

    def commit(self, ref: str) -> str:
        """Like `find_commit`, but raises an error with advice for an unknown ref."""
        if sha := self.find_commit(ref):
            return sha
        if self.find_commit(f"refs/remotes/origin/{ref}"):
            advice = f"Did you mean 'origin/{ref}'?"
        elif self.is_shallow():
            advice = f"This clone is shallow. {DEEPEN}"
        else:
            advice = "Check its spelling, or fetch it first."
        raise RerunnerError(f"unknown ref {ref!r}: it names no commit in {self.root}. {advice}")

    def is_shallow(self) -> bool:
        return git_text(self.root, "rev-parse", "--is-shallow-repository") == "true"

    def tree(self, sha: str | None) -> Tree:
        """Returns the files of a commit, and no files for None."""
        listing = Listing(git(self.root, "ls-tree", "-r", "-z", sha) if sha else b"")
        return Tree(self.root, listing, self._objects)

    def changes_back(self, sha: str, other_sha: str | None) -> dict[str, Entry | None]:
        """Finds what turns another commit's files, or with None the index's, into those of `sha`.

        In a big repository that is several times faster than listing them.
        """
        command, *sides = ("diff-tree", sha, other_sha) if other_sha else ("diff-index", "--cached", sha)
        records = self._records(command, *_RAW_DIFF, *sides, "--")
        changes: dict[str, Entry | None] = {}
        for row, path in zip(records[::2], records[1::2], strict=True):
            mode, _, oid, *_ = row[1:].split(" ")
            changes[path] = Entry(mode, oid) if int(mode) else None
        return changes

    def tree_from(self, store: Path, sha: str) -> Tree:
        """Returns the files of a commit of another repository, whose objects are in `store`."""
        objects = Objects(self.root, store)
        self._closing.callback(objects.close)
        listing = git(self.root, "ls-tree", "-r", "-z", sha, env=reading(store))
        return Tree(self.root, Listing(listing), objects)

    def working_tree(self, ignored: bool = False) -> Tree:
        """What is on disk now: tracked and untracked files, and ignored ones if asked for."""
        with ThreadPoolExecutor(1) as pool:
            # git looks at every file on disk while we read the index.
            looking = pool.submit(self.changes_on_disk, ignored)
            return self.index().with_changes(looking.result())

    def changes_on_disk(self, ignored: bool = False) -> dict[str, Entry | None]:
        """Finds what turns the index's files into those on disk."""
        status = self._records(*_THREADS, *_STATUS)
        # The second letter compares the disk with the index.
        on_disk = [record[3:] for record in status if record[1] != " "]
        if ignored:
            on_disk += self._records("ls-files", "--others", "--ignored", "--exclude-standard", "-z")
        changes: dict[str, Entry | None] = {}
        for path in on_disk:
            # Only a nested repository is listed with a slash.
            mode = SUBMODULE if path.endswith("/") else self._mode_on_disk(path)
            changes[path.removesuffix("/")] = Entry(mode, None) if mode else None
        # Also gone: a file whose folder became a symlink, through which it can still be reached.
        gone = (record[3:] for record in status if record[:2] in (" D", "MD", "AD", "TD"))
        return changes | dict.fromkeys(gone)

    def frozen(self, tree: Tree) -> Tree:
        """Copies the working tree as a commit would, so that no later edit reaches it.

        Call it at most once.
        """
        if not (paths := on_disk_only(tree)):
            return tree
        try:
            stored = Listing(store_files(tree, self.index().entries, self._scratch_store()))
        except OSError as error:
            raise RerunnerError(
                f"cannot copy the uncommitted files ({error}). Set TMPDIR to another directory."
            ) from None
        return Tree(
            self.root, with_changes(tree.entries, {path: stored.get(path) for path in paths}), self._objects
        )

    def edited(self, tree: Tree, contents: Mapping[str, bytes | None]) -> Tree:
        """Returns `tree` with other contents in some of its files, and without those given as None."""
        entries = dict(tree.entries)
        for path, content in contents.items():
            if content is None:
                del entries[path]
            else:
                env = reading(self._scratch_store())
                oid = git_text(self.root, "hash-object", "-w", "--stdin", stdin=content, env=env)
                entries[path] = Entry(entries[path].mode, oid)
        return Tree(self.root, entries, self._objects)

    def _scratch_store(self) -> Path:
        """A place for new objects, from which git also finds the repository's own."""
        import tempfile

        if self.store:
            return self.store
        store = Path(self._closing.enter_context(tempfile.TemporaryDirectory(prefix="rerunner-files-")))
        (store / "info").mkdir()
        objects = self.root / git_text(self.root, "rev-parse", "--git-path", "objects")
        (store / "info" / "alternates").write_bytes(os.fsencode(objects) + b"\n")
        # Trees that were made before go on using the reader that they have.
        self._closing.callback(self._objects.close)
        self._objects = Objects(self.root, store)
        return store

    def staged_tree(self) -> Tree:
        """Returns the files of the commit being made. `git commit -a` gives its hooks an index of its own."""
        index = os.environ.get("GIT_INDEX_FILE")
        env = {"GIT_INDEX_FILE": os.path.abspath(index)} if index else None
        return self.index(env)

    def index(self, env: dict[str, str] | None = None) -> Tree:
        """Returns the files of the index."""
        return Tree(self.root, Listing(git(self.root, "ls-files", "--stage", "-z", env=env)), self._objects)

    def _mode_on_disk(self, path: str) -> str | None:
        try:
            mode = os.lstat(f"{self.root}/{path}").st_mode
        except OSError:
            return None
        if stat.S_ISREG(mode):
            return EXECUTABLE if mode & stat.S_IXUSR else FILE
        return SYMLINK if stat.S_ISLNK(mode) else None

    def _records(self, *args: str) -> list[str]:
        """Runs git, and splits its output at each NUL."""
        return os.fsdecode(git(self.root, *args)).split("\0")[:-1]


# A split index would leave its shared half in the user's .git, and `safecrlf` would refuse mixed line ends.
_OPTIONS = ("-c", "core.splitIndex=false", "-c", "core.safecrlf=false", "-c", "core.looseCompression=1")


def on_disk_only(tree: Tree) -> list[str]:
    """Lists the files whose content git has not stored: untracked, or edited."""
    return [path for path, (mode, oid) in tree.entries.items() if not oid and mode != SUBMODULE]


def store_files(tree: Tree, index: Mapping[str, Entry], store: Path) -> bytes:
    """Adds the files that are on disk only, and lists the whole tree as `ls-files --stage` does.

    git converts line ends and applies filters here, so a file gets the id that a commit would give it.
    """
    root = tree.root
    env = {"GIT_OBJECT_DIRECTORY": str(store), "GIT_INDEX_FILE": str(store / "index")}

    def update(*args: str, lines: list[str]) -> None:
        given = os.fsencode("".join(f"{line}\0" for line in lines))
        git(root, *_OPTIONS, "update-index", "-z", *args, stdin=given, env=env)

    # What the index holds decides whether line ends are converted, and the mode where the disk keeps none.
    known = [f"{mode} {oid}\t{path}" for path, (mode, oid) in index.items() if path in tree.entries]
    try:
        update("--index-info", lines=known)
        update("--add", "--remove", "--replace", "--stdin", lines=on_disk_only(tree))
    except GitError as error:
        raise RerunnerError(
            f"an uncommitted file cannot be read ({error}). Make it readable, or have git ignore it."
        ) from None
    return git(root, *_OPTIONS, "ls-files", "--stage", "-z", env=env)
