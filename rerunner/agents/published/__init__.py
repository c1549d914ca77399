"""The skills and plugins that a repository publishes, as opposed to what its own sessions load."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from weakref import WeakKeyDictionary

from rerunner.common.records import record
from rerunner.common.values import Table
from rerunner.context.json_document import JsonPath
from rerunner.context.model import Context, ContextItem
from rerunner.repo.tree import Tree, is_within, join, parent, parents

# The folder of a skill or plugin that holds its own tests.
EVALS = "evals"
# The variable by which a text or a command names its plugin's folder.
PLUGIN_ROOT = "CLAUDE_PLUGIN_ROOT"
_FILE_NAMES = ("SKILL.md", "plugin.json", "marketplace.json", "gemini-extension.json")


@record
class Manifest:
    """What describes a plugin or a marketplace to one agent: a file, or an entry in a marketplace's file."""

    path: str
    # Whose format it is: "claude-code", "codex", "cursor", "gemini" or "copilot".
    agent: str
    # The folder from which its paths go.
    root: str
    # Empty if the file cannot be parsed.
    values: Table
    # Where `values` stand in the file: ("plugins", 2) for an entry.
    place: JsonPath = ()


@record
class Published:
    """One plugin, or one skill that is in no plugin. Several plugins of a marketplace may share a folder."""

    # Its folder, which is "" for the repository's root.
    path: str
    # The plugin's name. None for a lone skill.
    plugin: str | None
    context: Context
    manifests: tuple[Manifest, ...] = ()

    @property
    def skills(self) -> tuple[ContextItem, ...]:
        return tuple(item for item in self.context.items if item.kind == "skill")

    @property
    def name(self) -> str:
        return self.plugin or self.skills[0].name

    def with_faults(self, tree: Tree) -> Context:
        """Its context with every reference and problem, which only a check needs."""
        from rerunner.agents.published.faults import with_faults

        return with_faults(tree, self.context, self.path, self.manifests)

    def holds(self, path: str) -> bool:
        """Whether `path` is one of its files, lies in one of its folders, or is pointed at by it."""
        return path in self.places or not self.places.isdisjoint(parents(path))

    @cached_property
    def places(self) -> frozenset[str]:
        """The files and whole folders that are its own."""
        context = self.context
        places = {self.path, join(self.path, EVALS), *context.folders, *(item.path for item in context.items)}
        for reference in context.references:
            places.update((reference.path, reference.target or ""))
        # At the root it lies among the repository's other files.
        return frozenset(places - {""})


@record
class Catalogue:
    """All that one tree publishes."""

    published: tuple[Published, ...] = ()
    # One for each marketplace file, with an item for each plugin that it lists.
    marketplaces: tuple[Context, ...] = ()


_CATALOGUES: WeakKeyDictionary[Tree, Catalogue] = WeakKeyDictionary()


def catalogue(tree: Tree) -> Catalogue:
    """Reads what `tree` publishes, once."""
    if tree not in _CATALOGUES:
        found = Catalogue()
        if candidates := tree.named(*_FILE_NAMES):
            from rerunner.agents.published.discovery import discover

            found = discover(tree, candidates)
        _CATALOGUES[tree] = found
    return _CATALOGUES[tree]


def find(tree: Tree) -> tuple[Published, ...]:
    """Every plugin, then every lone skill."""
    return catalogue(tree).published


def skills_named(tree: Tree, name: str) -> list[tuple[Published, ContextItem]]:
    """The skills called `name`, or in a folder of that name. `PLUGIN:NAME` picks one plugin's."""
    return [
        (each, skill)
        for each in find(tree)
        for skill in each.skills
        for called in {skill.name, parent(skill.path).rpartition("/")[2] or skill.name}
        if name in (called, f"{each.plugin}:{called}")
    ]


def skills_under(tree: Tree, folder: str) -> list[ContextItem]:
    """The published skills in or below `folder`, and those of a plugin that is there."""
    return _distinct(
        skill
        for each in find(tree)
        for skill in each.skills
        if each.path == folder or is_within(skill.path, folder)
    )


def _distinct(items: Iterable[ContextItem]) -> list[ContextItem]:
    return list({item.path: item for item in items}.values())
