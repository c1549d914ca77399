"""Works out which skill or plugin an eval file tests, wherever the file is kept."""

from __future__ import annotations

import posixpath
from functools import cached_property

from rerunner.agents import published
from rerunner.common.records import record
from rerunner.context.skill_files import SKILL_FILE, read_skill
from rerunner.repo.tree import Tree, is_within, join, parent, parents


@record
class Owner:
    """The skill or plugin that a case tests."""

    name: str
    folder: str
    is_skill: bool = True

    def is_called(self, name: object) -> bool:
        """Whether `name` is its own or its folder's, with or without `PLUGIN:` before it."""
        return isinstance(name, str) and name.rpartition(":")[2] in (
            self.name,
            posixpath.basename(self.folder),
        )


class Owners:
    """The skills and plugins of one tree."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def of_file(self, path: str, declared_name: str | None) -> Owner | None:
        """The skill that holds the file, or that the file or its path names, or else what lies around it."""
        if holder := self._nearest_skill(path):
            return holder
        steps = posixpath.splitext(path)[0].split("/")
        named = (self.named(name, path) for name in (declared_name, *reversed(steps)))
        if owner := next(filter(None, named), None) or self._skill_at("") or self.plugin_around(path):
            return owner
        if len(self._skills) == 1 and not declared_name:
            return self._skills[0]
        return self._collection_around(path, declared_name)

    def named(self, name: str | None, near: str) -> Owner | None:
        """The skill called `name`. Of several, the one nearest to the path `near`."""
        return max(
            self.all_named(name),
            key=lambda skill: (len(posixpath.commonpath([skill.folder, near])), -len(skill.folder)),
            default=None,
        )

    def all_named(self, name: str | None) -> list[Owner]:
        return [skill for skill in self._skills if skill.is_called(name)] if name else []

    def plugin_around(self, path: str) -> Owner | None:
        plugins = (each for each in published.find(self.tree) if each.plugin and is_within(path, each.path))
        plugin = max(plugins, key=lambda each: len(each.path), default=None)
        return Owner(plugin.name, plugin.path, is_skill=False) if plugin else None

    def at(self, folder: str) -> Owner | None:
        """The plugin or skill whose folder this is."""
        plugin = self.plugin_around(folder)
        return plugin if plugin and plugin.folder == folder else self._skill_at(folder)

    def to_install(self, owner: Owner) -> tuple[str, ...]:
        """A skill alone, so that a change to its neighbour costs nothing, unless it needs its plugin."""
        file = self.tree.resolve_file(join(owner.folder, SKILL_FILE))
        if file and published.PLUGIN_ROOT.encode() in self.tree.read(file):
            return ((self.plugin_around(owner.folder) or owner).folder,)
        return (owner.folder,)

    def _collection_around(self, path: str, name: str | None) -> Owner | None:
        """Several skills with no manifest, tested together by a file in `evals/` beside their `skills/`."""
        folder = parent(parent(path))
        count = sum(parent(skill.folder) == join(folder, "skills") for skill in self._skills)
        if count < 2 or parent(path) != join(folder, "evals"):
            return None
        return Owner(name or posixpath.basename(folder) or "skills", folder, is_skill=False)

    def _nearest_skill(self, path: str) -> Owner | None:
        """Never the root's, which holds every file."""
        return next(filter(None, map(self._skill_at, reversed(parents(path)[1:]))), None)

    def _skill_at(self, folder: str) -> Owner | None:
        if not (file := self.tree.resolve_file(join(folder, SKILL_FILE))):
            return None
        return Owner(read_skill(self.tree, file)[0].name or "skill", folder)

    @cached_property
    def _skills(self) -> list[Owner]:
        folders = map(parent, self.tree.named(SKILL_FILE))
        return list(filter(None, map(self._skill_at, folders)))
