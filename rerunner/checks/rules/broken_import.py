"""`broken-import`: an import, link or symlink that leads nowhere, or an import that the agent passes over."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from rerunner.checks.broken_references import BrokenReference, ReferenceChecker
from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, RawFinding, Repair
from rerunner.checks.path_index import Move, PathIndex, respell
from rerunner.checks.published_references import PublishedReferenceChecker
from rerunner.context.globs import is_glob
from rerunner.context.model import ContextItem, Reference
from rerunner.context.references import links, links_plainly_work, repo_path
from rerunner.repo.tree import is_within, parent

CHECK = "broken-import"
_VERBS = {
    "import": "is imported",
    "entry": "is listed to load",
    "link": "is linked",
    "component": "is listed in this manifest",
    "bundled": "is named as a bundled file",
    "symlink": "is this symlink's target",
}


def find(side: CheckInput) -> Iterator[RawFinding]:
    path_index = PathIndex(side)
    checker, files = ReferenceChecker(path_index), path_index.own_files()
    doubtful = (item for item in files if not links_plainly_work(side.tree, item))
    references = [*side.context.references, *(link for item in doubtful for link in links(item))]
    if side.context.root is not None:
        checker = PublishedReferenceChecker(path_index)
        references += checker.links_broken_in_bundled_files()
    for reference in references:
        if dead_end := checker.dead_end(reference):
            yield _fault(path_index, reference, dead_end)
    yield from filter(None, (_flattened_symlink(path_index, item) for item in files))


def _flattened_symlink(path_index: PathIndex, item: ContextItem) -> RawFinding | None:
    """A checkout without symlinks writes the target's name as text, and that gets committed."""
    written = item.text.strip()
    if item.kind != "instructions" or not re.fullmatch(r"[\w./-]{1,255}\.md", written):
        return None
    target = repo_path(parent(item.path), written)
    if not target or not path_index.tree.resolve_file(target):
        return None
    message = (
        f"`{item.path}` is plain text that only names `{written}`, so that file does not load through it."
    )
    fix = f"Make it a symlink again: `ln -sf {written} {item.path}`."
    return RawFinding(
        Finding(CHECK, item.path, 1, message, True, target=target, fix=fix), f"flattened {written}"
    )


def _fault(path_index: PathIndex, reference: Reference, dead_end: BrokenReference) -> RawFinding:
    target = reference.target or reference.written
    move = _move(path_index, reference) if dead_end.is_missing else None
    if (
        move
        and reference.kind in ("link", "bundled")
        and not is_within(move.to, path_index.side.context.root or "")
    ):
        # An installed copy would not have it there.
        move = None
    verb = _VERBS[reference.kind]
    message = f"`{target}` {verb}, but {dead_end.clause}."
    fix = dead_end.fix or f"Add the file, correct the path, or remove the {reference.kind}."
    repairs: tuple[Repair, ...] = ()
    if move:
        sign = "@" if reference.kind == "import" else ""
        respelled = _respelled(reference, move.to)
        fix = f"Change it to `{sign}{respelled}`."
        repairs = path_index.repairs(reference, respelled) if move.certain else ()
    elif dead_end.is_missing and (twin := path_index.in_other_case(target)):
        message += f" `{twin}` differs only in letter case, which matters on Linux."
        fix = f"Change it to `{_respelled(reference, twin)}`."
    renamed_to = move.to if move and move.to != path_index.old_target(reference) else None
    blocking = dead_end.blocking and path_index.side.context.is_sure_of(reference)
    finding = path_index.finding(CHECK, reference, message, fix, blocking, renamed_to)
    identity = f"{reference.kind} {posixpath.normpath(reference.written)} {dead_end.is_missing}"
    cause = path_index.why_missing(target, move) if dead_end.is_missing else dead_end.clause
    # A manifest's list is out of date, whatever became of each entry.
    cause = "" if reference.kind == "component" else cause
    return RawFinding(finding, identity, repairs, f"{reference.kind} {cause}")


def _move(path_index: PathIndex, reference: Reference) -> Move | None:
    """Where the target is now, whether it moved or the file that points at it did."""
    before, old = path_index.side.before, path_index.old_target(reference)
    if move := path_index.move(reference.target or ""):
        return move
    if reference.kind in ("component", "bundled"):
        return None
    if reference.kind == "entry":
        return _move_of_pattern(path_index, reference)
    if not before or not old or old == reference.target or before.tree.resolve(old) is None:
        return None
    return Move(old, certain=True) if path_index.tree.resolve(old) else path_index.move(old)


def _move_of_pattern(path_index: PathIndex, reference: Reference) -> Move | None:
    """The same pattern, in the place that its folder went to."""
    parts = (reference.target or "").split("/")
    fixed = next((depth for depth, part in enumerate(parts) if is_glob(part)), 0)
    move = path_index.move("/".join(parts[:fixed])) if path_index.matched_on_base(reference) else None
    return move and Move("/".join([move.to, *parts[fixed:]]), move.certain)


def _respelled(reference: Reference, place: str) -> str:
    """`place`, from the folder that the reference starts from."""
    if reference.kind == "link" and reference.written.startswith("/"):
        return f"/{place}"
    if reference.kind in ("component", "bundled"):
        start = (reference.target or "").removesuffix(posixpath.normpath(reference.written))
        return respell(reference.written, place, start)
    from_root = reference.target != repo_path(parent(reference.path), reference.written)
    start = "" if reference.kind in ("import", "entry") and from_root else parent(reference.path)
    return respell(reference.written, place, start)
