"""Finds files that the context tells the agent to read. They are not in the context diff."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from posixpath import basename

from rerunner.context.mentions import NameFilter, lines, mentions, possible_targets
from rerunner.context.model import ContextItem
from rerunner.context.references import DOCUMENTS, links
from rerunner.repo.tree import Tree

_ORDERS_READING = re.compile(r"\b(?:read|consult|study)\b(?!-only)", re.IGNORECASE)
_POINTS = re.compile(r"\b(?:see|follow|refer|check|review|look)\b", re.IGNORECASE)
_ORDERS_WRITING = re.compile(
    r"\b(?:update|add|append|edit|write|modify|bump|(?:re)?generate)\b", re.IGNORECASE
)
# "When you add a route, ..." is no order to add anything to the file that follows.
_OCCASION = re.compile(r"\A\W*(?:when|whenever|before|after|if|to)\b[^,]*,", re.IGNORECASE)
# Handbooks name these without making them rules, and ordinary changes edit them all the time.
_CHANGELOG = re.compile(r"(?:^|/)(?:change_?log|changes|history|news|release[-_]?notes)\.\w+$", re.IGNORECASE)
_README = re.compile(r"(?:^|/)readme\.\w+$", re.IGNORECASE)
_FORBIDS = re.compile(r"(?:\bnever|\bnot|n['\u2019]t)\W+(?:\w+\W+){0,2}?(?:read|open|load)\b", re.IGNORECASE)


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
    if _FORBIDS.search(line):
        return False
    if _ORDERS_READING.search(line):
        return True
    if not path.endswith(DOCUMENTS) or _CHANGELOG.search(path):
        return False
    order = _OCCASION.sub("", line.partition(basename(path))[0])
    return bool(_POINTS.search(line) or not (_ORDERS_WRITING.search(order) or _README.search(path)))
