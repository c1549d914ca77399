"""Lists the handbook's sections, and picks those that a change leaves uncovered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from rerunner.agents import loader
from rerunner.authoring.drafting.records import HandbookSection
from rerunner.context.sections import placed_sections
from rerunner.repo.sides import Sides
from rerunner.repo.tree import Tree
from rerunner.report.coverage import behind_links, section_names
from rerunner.suite.records import Suite

_KINDS = ("instructions", "import", "rule")


def handbook_sections(tree: Tree, agents: Iterable[str]) -> list[HandbookSection]:
    """Every section that one of these built-in agents can load, in the order of loading."""
    items = [
        item
        for agent in agents
        for item in loader(agent).load(tree).items
        if item.kind in _KINDS and item.when != "never"
    ]
    at_start = {item.path for item in items if item.when == "start"}
    return [
        HandbookSection(each.name, path, each.line, each.text, path not in at_start, each.headings)
        for path, text in {item.path: item.text for item in items}.items()
        for each in placed_sections(path, text)
    ]


def changed_sections(
    sections: Sequence[HandbookSection], sides: Sides, agents: Iterable[str]
) -> list[HandbookSection]:
    """The sections whose words base does not have. One that only moved has not changed."""
    old = {tuple(section.text.split()) for section in handbook_sections(sides.base.tree, agents)}
    return [section for section in sections if tuple(section.text.split()) not in old]


def unlisted(sections: Iterable[HandbookSection], suite: Suite, tree: Tree) -> Iterator[HandbookSection]:
    """The sections that are in no task's `covers`, and name nothing that an expectation names."""
    listed = {behind_links(name, tree) for task in suite.tasks for name in task.covers}
    entries = {*suite.entries, *(entry for task in suite.tasks for entry in task.entries)}
    return (
        section
        for section in sections
        if listed.isdisjoint((section.name, section.path))
        and not any(section_names(section.text, section.path, entry) for entry in entries)
    )
