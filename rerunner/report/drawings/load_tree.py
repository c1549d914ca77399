"""The context diff as a tree: by agent, by when an item loads, and each import under its importer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rerunner.checks.finding import Finding
from rerunner.context.change import Change
from rerunner.report.record import Report

_HEADINGS = {
    "start": "At every start",
    "touch": "When a matching file is touched",
    "use": "When used",
    "never": "Never loaded",
}


class Node(NamedTuple):
    change: Change
    findings: list[Finding]
    children: list[Node]

    @property
    def matters(self) -> bool:
        here = self.change.status != "unchanged" or bool(self.findings)
        return here or any(child.matters for child in self.children)


def branches(report: Report, agent: str) -> Iterator[tuple[str, list[Node]]]:
    """Each heading that has items, with its roots. A finding goes with the first item of its file."""
    unplaced: dict[str, list[Finding]] = {}
    for finding in report.findings:
        if finding.agent in (None, agent):
            unplaced.setdefault(finding.path, []).append(finding)
    nodes = [Node(c, unplaced.pop(c.path, []), []) for c in report.context if c.agent == agent]
    for when, heading in _HEADINGS.items():
        if group := [n for n in nodes if (n.change.when_head or n.change.when_base or "never") == when]:
            yield heading, _nested(group)


def first_edits(report: Report, agent: str) -> list[Change]:
    """The items whose line diff is shown unfolded."""
    return [c for c in report.context if c.agent == agent and c.status == "changed" and c.patch][:3]


def _nested(nodes: Sequence[Node]) -> list[Node]:
    """Puts each import under its importer. A parent is an earlier node, so a cycle still makes a tree."""
    roots: list[Node] = []
    earlier: dict[str, Node] = {}
    for node in sorted(nodes, key=lambda node: bool(node.change.imported_by)):
        parent = earlier.get(node.change.imported_by or "")
        (parent.children if parent else roots).append(node)
        earlier.setdefault(node.change.path, node)
    return roots
