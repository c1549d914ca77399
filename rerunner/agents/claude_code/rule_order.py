"""Finds imports whose loading depends on the order in which the file system lists rules.

Claude Code reads a folder's rules in that order, and each file once. Where two rules reach one file by ways
of different lengths, the first decides how many hops are left for that file's own imports.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Set
from dataclasses import replace

from rerunner.context.model import Context, ContextItem, Reference

MAX_IMPORT_HOPS = 4
_ImportsOf = Callable[[str], Iterable[str]]


def order_dependent_files(rules: list[str], seen: Set[str], imports_of: _ImportsOf) -> set[str]:
    """At least the files that load in one order of `rules` and not in another. `seen` were read before."""
    if len(rules) < 2 or not _exceeds_hop_limit(rules, imports_of):
        return set()
    first_hops: dict[str, int] = {}
    uneven, too_deep = set[str](), set[str]()
    for rule in rules:
        hops, cut = _hops_if_first(rule, seen, imports_of)
        uneven.update(path for path, hop in hops.items() if first_hops.setdefault(path, hop) != hop)
        too_deep |= cut
    if not (uneven and too_deep):
        return set()
    return (_import_closure(uneven, imports_of) & _import_closure(too_deep, imports_of)) - seen - set(rules)


def mark_order_dependent(context: Context, paths: Set[str]) -> Context:
    """Marks `paths` as depending on rule order, so that no finding about them blocks."""

    def item(each: ContextItem) -> ContextItem:
        doubt = "; the order in which the file system lists the rules may decide whether it loads"
        return replace(each, why=each.why + doubt) if each.path in paths else each

    def reference(each: Reference) -> Reference:
        is_in_doubt = each.path in paths or (each.skipped and each.target in paths)
        return replace(each, certain=False) if is_in_doubt else each

    items, references = map(item, context.items), map(reference, context.references)
    return replace(context, items=tuple(items), references=tuple(references), by_chance=frozenset(paths))


def _exceeds_hop_limit(rules: list[str], imports_of: _ImportsOf) -> bool:
    """Whether any way from a rule has more hops than the agent follows."""
    level = set(rules)
    for _ in range(MAX_IMPORT_HOPS + 1):
        level = {imported for path in level for imported in imports_of(path)}
    return bool(level)


def _import_closure(tops: set[str], imports_of: _ImportsOf) -> set[str]:
    """`tops`, and what they import at any depth."""
    found, level = set(tops), tops
    while level := {imported for path in level for imported in imports_of(path)} - found:
        found |= level
    return found


def _hops_if_first(rule: str, seen: Set[str], imports_of: _ImportsOf) -> tuple[dict[str, int], set[str]]:
    """Were `rule` the first: the hop at which each file is read, and the files that are met too deep."""
    hops: dict[str, int] = {}
    cut: set[str] = set()

    def visit(path: str, hop: int) -> None:
        if path in seen or path in hops:
            return
        if hop > MAX_IMPORT_HOPS:
            cut.add(path)
            return
        hops[path] = hop
        for imported in imports_of(path):
            visit(imported, hop + 1)

    visit(rule, 0)
    return hops, cut
