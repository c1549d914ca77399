"""Tells the faults that a change introduces from those that base already has."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace

from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.checks.texts import text_of
from rerunner.context.model import Context
from rerunner.context.references import relative, repo_path
from rerunner.repo.sides import Sides
from rerunner.repo.tree import parent


def _flaw_in_settings(fault: RawFinding, path: str) -> Hashable:
    """The same flaw in the same place, though the entry that has it was edited."""
    finding = fault.finding
    if finding.check != "invalid-settings":
        return fault.identity
    return path, finding.message, finding.fix, finding.blocking


# Ways to be the same fault, closest first. The fourth has left its file and moved with its text.
_LIKENESSES: tuple[Callable[[RawFinding, str], Hashable], ...] = (
    lambda fault, path: (fault.identity, path, fault.finding.excerpt, fault.finding.line),
    lambda fault, path: (fault.identity, path, fault.finding.excerpt),
    lambda fault, path: (fault.identity, path),
    lambda fault, path: fault.identity,
    _flaw_in_settings,
)
# Past this many in one file, the rest are not searched for a respelling.
_MOST_COMPARED = 200


def marked_new_or_old(
    faults: Sequence[RawFinding], old_faults: Iterable[RawFinding], sides: Sides, base: Context
) -> list[RawFinding]:
    """Each of base's faults excuses one of head's, so a second copy is new."""
    unmatched, spare = dict(enumerate(faults)), list(old_faults)
    for likeness in _LIKENESSES:
        alike: dict[Hashable, list[RawFinding]] = defaultdict(list)
        for old in spare:
            alike[likeness(old, sides.renames.get(old.finding.path, old.finding.path))].append(old)
        for index, fault in list(unmatched.items()):
            if twins := alike.get(likeness(fault, fault.finding.path)):
                twins.pop()
                del unmatched[index]
        spare = [old for twins in alike.values() for old in twins]
    _drop_respelled(unmatched, spare, sides)
    inspected = {item.path for item in base.items if item.when != "never"}
    old_names = {new: old for old, new in sides.renames.items()}
    for index, fault in list(unmatched.items()):
        old_file = old_names.get(fault.finding.path, fault.finding.path)
        if old_file not in inspected and _lay_dormant(fault.finding, old_file, sides):
            del unmatched[index]
    return [
        fault if index in unmatched else replace(fault, finding=replace(fault.finding, new=False))
        for index, fault in enumerate(faults)
    ]


def _drop_respelled(unmatched: dict[int, RawFinding], spare: Iterable[RawFinding], sides: Sides) -> None:
    """Drops each dead pointer that is one of base's, in another spelling."""
    by_file = defaultdict(list)
    for old in (fault.finding for fault in spare):
        if _was_dead(old, sides):
            by_file[sides.renames.get(old.path, old.path)].append(old)
    for index, fault in list(unmatched.items())[:_MOST_COMPARED]:
        new, olds = fault.finding, by_file[fault.finding.path]
        candidates = olds[:_MOST_COMPARED] if _was_dead(new, sides) else ()
        if twin := next((old for old in candidates if _is_respelled(old, new, sides)), None):
            olds.remove(twin)
            del unmatched[index]


def _was_dead(finding: Finding, sides: Sides) -> bool:
    return finding.target is not None and sides.base.tree.resolve(finding.target) is None


def _is_respelled(old: Finding, new: Finding, sides: Sides) -> bool:
    """Another dead pointer in the place of an old one is a new fault, unless a rename explains it."""
    was, now = _words(old.target), _words(new.target)
    if was == now:
        return True
    swapped = was ^ now
    before, after = _words(old.excerpt) - swapped, _words(new.excerpt) - swapped
    if 2 * len(before & after) < len(before | after) or (new.blocking and not old.blocking):
        return False
    if _stem(old.target) == _stem(new.target):
        return True
    dropped, gained = was - now, now - was
    if not (dropped and gained):
        return False
    if any(dropped <= _words(source) and gained <= _words(place) for source, place in sides.renames.items()):
        return True
    others = _lines_but(text_of(sides.base.tree, old.path), old.line)
    renamed = {words - dropped | gained for words in others if dropped <= words}
    return not (renamed - others).isdisjoint(_lines_but(text_of(sides.head.tree, new.path), new.line))


def _words(text: str | None) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", (text or "").lower()))


def _stem(path: str | None) -> frozenset[str]:
    return _words(posixpath.splitext(posixpath.basename(path or ""))[0])


def _lines_but(text: str, skipped: int | None) -> set[frozenset[str]]:
    return {_words(line) for number, line in enumerate(text.split("\n"), 1) if number != skipped}


def _lay_dormant(finding: Finding, old_file: str, sides: Sides) -> bool:
    """A file that only now loads, with a pointer that it already had and that was already dead."""
    base, target = sides.base.tree, finding.target
    if target is None or not base.is_file(old_file) or not _was_dead(finding, sides):
        return False
    if finding.path not in sides.changed:
        return True
    from_old_place = repo_path(parent(old_file), relative(target, parent(finding.path)))
    if finding.line is None or (from_old_place and base.resolve(from_old_place)):
        return False
    line = "".join(text_of(sides.head.tree, finding.path).split("\n")[finding.line - 1 : finding.line])
    pointers = [word.rstrip(".,;") for word in line.split() if posixpath.basename(target) in word]
    old_text = text_of(base, old_file)
    return bool(pointers) and all(pointer in old_text for pointer in pointers)
