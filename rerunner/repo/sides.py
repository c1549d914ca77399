"""The two sides of a review, and what differs between them."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.repo import renames
from rerunner.repo.git import GitError, git_text
from rerunner.repo.listing import Entry, differing
from rerunner.repo.repository import DEEPEN, Repository
from rerunner.repo.tree import Tree

WORKING_TREE = "working tree"
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


@record
class Side:
    """One side of a review: its ref, its commit and its files."""

    ref: str
    # For the working tree, the commit that it rests on. None before the first commit.
    sha: str | None
    tree: Tree


@record
class Sides:
    """Base and head, with the paths that differ between them."""

    repository: Repository
    base: Side
    head: Side
    # Added, deleted and edited paths; a rename counts under both names.
    changed: frozenset[str]
    # Old path to new.
    renames: Mapping[str, str]
    # Head is checked alone, and stands on both sides.
    is_audit: bool = False


def find_sides(repository: Repository, base_ref: str | None, head_ref: str | None) -> Sides:
    """Finds the two sides to compare.

    Head is `head_ref` or the working tree. Base is where it left `base_ref` or the default branch.
    """
    if head_ref is not None:
        return stored_sides(repository, base_ref, head_ref)
    with ThreadPoolExecutor(1) as pool:
        looking = pool.submit(repository.changes_on_disk)
        return with_changes_on_disk(stored_sides(repository, base_ref, None), looking.result())


def stored_sides(repository: Repository, base_ref: str | None, head_ref: str | None) -> Sides:
    """Like `find_sides`, but takes the index's word for what the working tree holds."""
    head_sha = _head_sha(repository, head_ref)
    commit = None if head_ref is None else head_sha
    with ThreadPoolExecutor(1) as pool:
        # Each side is mostly a wait for git.
        files = pool.submit(repository.tree, commit) if commit else pool.submit(repository.index)
        if head_sha is None and base_ref is None:
            base = Side("no commit", None, repository.tree(None))
        else:
            base_ref = default_branch(repository) if base_ref is None else base_ref
            base_sha = _merge_base(repository, base_ref, head_ref or "HEAD", head_sha)
            back = repository.changes_back(base_sha, commit)
            base = Side(base_ref, base_sha, files.result().with_changes(back))
    head = Side(WORKING_TREE if head_ref is None else head_ref, head_sha, files.result())
    return _compared(repository, base, head, is_stored=True)


def with_changes_on_disk(stored: Sides, changes: Mapping[str, Entry | None]) -> Sides:
    """Lays the changes on disk over `stored_sides`' head. With none, it returns `stored` itself."""
    if not changes:
        return stored
    head = replace(stored.head, tree=stored.head.tree.with_changes(changes))
    return _compared(stored.repository, stored.base, head)


def head_alone(repository: Repository, head_ref: str | None) -> Sides:
    """Returns head as both sides, for an audit that has no base."""
    sha = _head_sha(repository, head_ref)
    if head_ref is None:
        head = Side(WORKING_TREE, sha, repository.working_tree())
    else:
        head = Side(head_ref, sha, repository.tree(sha))
    return Sides(repository, head, head, frozenset(), {}, is_audit=True)


def one_commit(repository: Repository, head_ref: str | None) -> Sides:
    """Returns head, frozen, as both sides of runs that differ in something else than a change."""
    head = frozen(head_alone(repository, head_ref)).head
    return Sides(repository, head, head, frozenset(), {})


def staged_sides(repository: Repository) -> Sides:
    """Returns the index as head and the last commit as base, for a pre-commit hook."""
    sha = repository.find_commit("HEAD")
    base = Side("HEAD" if sha else "no commit", sha, repository.tree(sha))
    return _compared(repository, base, Side("index", sha, repository.staged_tree()))


def frozen(sides: Sides) -> Sides:
    """Returns `sides` with head's uncommitted files read once, as git would commit them.

    With none, it returns `sides` itself.
    """
    tree = sides.repository.frozen(sides.head.tree)
    if tree is sides.head.tree:
        return sides
    return replace(
        sides,
        head=replace(sides.head, tree=tree),
        changed=frozenset(differing(sides.base.tree.entries, tree.entries)),
        renames={source: target for source, target in sides.renames.items() if target in tree.entries},
    )


def _head_sha(repository: Repository, head_ref: str | None) -> str | None:
    return repository.find_commit("HEAD") if head_ref is None else repository.commit(head_ref)


def _compared(repository: Repository, base: Side, head: Side, *, is_stored: bool = False) -> Sides:
    """Finds the changed and renamed paths. `is_stored`: git has all of head, in its commit or the index."""
    old, new = base.tree, head.tree
    deleted, added = set(old.not_in(new)), set(new.not_in(old))
    old.share_searches(new)
    edited = {
        path for path in differing(old.entries, new.entries) - deleted - added if _differs(old, new, path)
    }
    if not (deleted and added and base.sha):
        moved = {}
    elif is_stored:
        moved = renames.into_stored(repository.root, base.sha, None if head.ref == WORKING_TREE else head.sha)
    else:
        moved = renames.into_working_tree(old, new, deleted, added)
    return Sides(repository, base, head, frozenset(deleted | added | edited), moved)


def default_branch(repository: Repository) -> str:
    """Finds the default branch's short name, such as `origin/main`."""
    return default_ref(repository).split("/", 2)[2]


def default_ref(repository: Repository) -> str:
    """Finds the default branch's full ref.

    The remote's copy comes first: a local one is often behind the commit that a branch began at.
    """
    listing = git_text(
        repository.root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"
    )
    refs = {name: target for name, _, target in (line.partition(" ") for line in listing.split("\n") if line)}
    candidates = [
        refs.get("refs/remotes/origin/HEAD", ""),
        *(f"{place}/{name}" for name in _USUAL_DEFAULTS for place in ("refs/remotes/origin", "refs/heads")),
        *(target for name, target in refs.items() if name.endswith("/HEAD")),
        *(refs if len(refs) == 1 and not repository.is_shallow() else ()),
    ]
    for candidate in candidates:
        if candidate in refs:
            return candidate
    advice = f" This clone is shallow. {DEEPEN}" if repository.is_shallow() else ""
    raise RerunnerError(f"cannot tell which branch is the default. Name it with --base.{advice}")


def _merge_base(repository: Repository, base_ref: str, head_ref: str, head_sha: str | None) -> str:
    base_sha = repository.commit(base_ref)
    if head_sha is None:
        raise RerunnerError(
            f"this branch has no commit to compare with {base_ref!r}. Commit, or give --head."
        )
    try:
        return git_text(repository.root, "merge-base", base_sha, head_sha)
    except GitError:
        if repository.is_shallow():
            advice = f" in this shallow clone. {DEEPEN}"
        else:
            advice = ": their histories are unrelated. Give --base the branch that this one began from."
        raise RerunnerError(f"{base_ref!r} and {head_ref!r} have no merge base{advice}") from None


def _differs(base: Tree, head: Tree, path: str) -> bool:
    """Whether a file really differs from base's.

    A file on disk has no id to compare, and may have been edited back to what base has.
    """
    if head.entries[path].oid or head.entries[path].mode != base.entries[path].mode:
        return True
    return base.size(path) != head.size(path) or base.read(path) != head.read(path)
