"""Finds files that the context tells the agent to read. They are not in the context diff."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from posixpath import basename

from rerunner.context.mentions import NameFilter, lines, mentions, possible_targets
from rerunner.context.model import ContextItem
from rerunner.context.references import DOCUMENTS, links
from rerunner.repo.tree import Tree

_ORDERS_READING = r"(?i)\b(?:read|consult|study)\b(?!-only)"
_POINTS = r"(?i)\b(?:see|follow|refer|check|review|look)\b"
_ORDERS_WRITING = r"(?i)\b(?:update|add|append|edit|write|modify|bump|(?:re)?generate)\b"
# "When you add a route, ..." is no order to add anything to the file that follows.
_OCCASION = r"(?i)\A\W*(?:when|whenever|before|after|if|to)\b[^,]*,"
# Handbooks name these without making them rules, and ordinary changes edit them all the time.
_CHANGELOG = r"(?i)(?:^|/)(?:change_?log|changes|history|news|release[-_]?notes)\.\w+$"
_README = r"(?i)(?:^|/)readme\.\w+$"
_FORBIDS = r"(?i)(?:\bnever|\bnot|n['\u2019]t)\W+(?:\w+\W+){0,2}?(?:read|open|load)\b"


def told_to_read(tree: Tree, items: Iterable[ContextItem], paths: Collection[str]) -> dict[str, str]:
    """Those of `paths` that one of `items` sends the agent to, each with the first `file:line` that does."""
    watch, wanted = NameFilter(paths), set(paths)
    found: dict[str, str] = {}
    for item in {item.path: item for item in items if item.is_file and item.when != "never"}.values():
        if not watch.may_be_in(item.text):
            continue
        text_of = {line.number: line.text for line in lines(item.text)}
        for number, target in sorted(_named_files(tree, item, watch)):
            if target in wanted and _asks_to_read(text_of.get(number, ""), target):
                found.setdefault(target, f"{item.path}:{number}")
    return found


def _named_files(tree: Tree, item: ContextItem, watch: NameFilter) -> Iterator[tuple[int, str]]:
    for link in links(item):
        if link.line and link.target and (real := tree.resolve_file(link.target)):
            yield link.line, real
    for mention in mentions(item.text, watch):
        if real := next(filter(None, map(tree.resolve_file, possible_targets(mention, item.path))), None):
            yield mention.line, real


def _asks_to_read(line: str, path: str) -> bool:
    """Whether a line that names `path` asks the agent to read it. Code and changelogs need an order."""
    if re.search(_FORBIDS, line):
        return False
    if re.search(_ORDERS_READING, line):
        return True
    if not path.endswith(DOCUMENTS) or re.search(_CHANGELOG, path):
        return False
    order = re.sub(_OCCASION, "", line.partition(basename(path))[0])
    return bool(
        re.search(_POINTS, line) or not (re.search(_ORDERS_WRITING, order) or re.search(_README, path))
    )
