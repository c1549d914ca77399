"""Finds copies of a handbook, kept for different agents, that were identical on base and now differ."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from rerunner.agents.common_files import copy_places, is_mirrored
from rerunner.checks.finding import Finding
from rerunner.checks.interface import RawFinding
from rerunner.checks.path_index import SAMPLES
from rerunner.checks.rules.no_effect import CHECK
from rerunner.common.masking import mask
from rerunner.context.files import text_or_empty
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree

# One line that sends the agent to the real handbook. What is added below it is meant for one agent.
_POINTER = re.compile(r"(?:#.*\n+)?.*\.md\b.*")


def drifted_copies(sides: Sides) -> Iterator[RawFinding]:
    """Yields one warning for each handbook, and one for each set of mirrored folders."""
    if sides.is_audit:
        return
    drifts: dict[object, list[tuple[str, list[str]]]] = {}
    seen: set[str] = set()
    for path in sorted(sides.changed):
        if path in seen or not (places := copy_places(path)) or SAMPLES.search(path):
            continue
        copies = _copies(sides, path, places)
        now = _text(sides.head.tree, path) if copies else ""
        if not copies or now == _text(sides.base.tree, path):
            continue
        seen.update(copies)
        if is_mirrored(path):
            # A build that writes a skill for each agent edits every copy, each in its agent's terms.
            copies = [copy for copy in copies if copy not in sides.changed]
        if behind := [copy for copy in copies if _has_drifted(sides, path, now, copy)]:
            cause = tuple(places[each] for each in (path, *behind))
            drifts.setdefault(cause, []).append((path, behind))
    for (path, behind), *others in drifts.values():
        names = " and ".join(f"`{copy}`" for copy in behind)
        more = f" So it is with {len(others)} more, such as `{others[0][0]}`." if others else ""
        message = (
            f"`{path}` was identical to {names} and now differs, "
            f"so an agent that reads the other copy misses this edit.{more}"
        )
        fix = "Make the same edit in each copy, or keep one file and make the others symlinks to it."
        yield RawFinding(Finding(CHECK, path, None, mask(message), blocking=False, fix=fix), "copies")


def _copies(sides: Sides, path: str, places: Iterable[str]) -> list[str]:
    """The other plain files that had this one's text on base, and that are still there."""
    base, head = sides.base.tree, sides.head.tree
    files = [each for each in places if all(tree.resolve_file(each) == each for tree in (base, head))]
    if path not in files or len(files) < 2 or not (text := _text(base, path)) or _POINTER.fullmatch(text):
        return []
    return [each for each in files if each != path and _text(base, each) == text]


def _has_drifted(sides: Sides, path: str, now: str, copy: str) -> bool:
    other, before = _text(sides.head.tree, copy), _text(sides.base.tree, path)
    # A copy that gives way to an import of the other, or to a pointer, is the cure.
    for text, target in ((now, copy), (other, path)):
        name = posixpath.basename(target)
        is_import = re.search(rf"(?<!\S)@\S*{re.escape(name)}", text)
        if text != before and (is_import or (name in text and len(text) < len(before) / 2)):
            return False
    return other != now


def _text(tree: Tree, path: str) -> str:
    return "\n".join(line.rstrip() for line in text_or_empty(tree, path).split("\n") if line.strip())
