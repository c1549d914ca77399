"""A published skill or plugin as a run installs it: what it holds, and where its files go."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from posixpath import basename
from typing import TYPE_CHECKING

from rerunner.agents import published
from rerunner.agents.published import Published
from rerunner.common.records import record
from rerunner.common.values import Table, distinct, json_object
from rerunner.context.files import text_or_empty
from rerunner.context.model import ContextItem
from rerunner.context.skill_files import SKILL_FILE, read_skill
from rerunner.gateway.actions import Action, UseSkill
from rerunner.repo.listing import FILE, SYMLINK
from rerunner.repo.tree import Tree, is_within, join, parent, parents

if TYPE_CHECKING:
    from rerunner.agents.interface import AgentRunner, RunPaths

CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
GEMINI_MANIFEST = "gemini-extension.json"
# What a plugin holds beside skills, by the kind of its items.
_COMPONENTS = {
    "instructions": "instructions",
    "rule": "rules",
    "command": "commands",
    "subagent": "subagents",
    "hook": "hooks",
    "mcp_server": "MCP servers",
}
# From the run's root. For what has no place of its own among an agent's files.
STORE = "home/.installed"


@record(eq=False)
class Package:
    """One side's copy of a folder that a task installs: a plugin, a skill or a folder of skills."""

    tree: Tree
    path: str
    # The files to install, by their path inside the folder. Each value is a real file of `tree`.
    files: Mapping[str, str]

    def json(self, inside: str) -> Table:
        """One of its files as a JSON object. Empty if it is missing or is none."""
        path = self.files.get(inside)
        return (json_object(text_or_empty(self.tree, path)) if path else None) or {}

    @cached_property
    def plugins(self) -> list[Published]:
        """The plugins whose folder it is. A marketplace can make several of one folder."""
        return [each for each in published.find(self.tree) if each.plugin and each.path == self.path]

    @property
    def name(self) -> str:
        """Its name as a plugin, else its folder's. Safe as the name of a folder."""
        plugin = self.plugins[0].plugin if len(self.plugins) == 1 else None
        return folder_name(plugin or basename(self.path) or "repository")

    def parts(self) -> list[Package]:
        """Itself, or for a folder that holds plugins, each of those and the rest."""
        roots = {each.path for each in published.find(self.tree) if each.plugin}
        inner = sorted(root for root in roots if is_within(root, self.path))
        if self.plugins or SKILL_FILE in self.files or not inner:
            return [self]
        rest, parts = dict(self.files), []
        for root in inner:
            start = f"{root[len(self.path) :].lstrip('/')}/"
            files = {name[len(start) :]: path for name, path in self.files.items() if name.startswith(start)}
            parts.append(Package(self.tree, root, files))
            for name in files:
                rest.pop(start + name, None)
        others = Package(self.tree, self.path, rest)
        return [*parts, others] if others.skill_folders() else parts

    def skill_folders(self, plugin: Published | None = None) -> list[str]:
        """The folders inside it that are skills: one plugin's, or else all."""
        every = {parent(name): path for name, path in self.files.items() if basename(name) == SKILL_FILE}
        owners = [plugin] if plugin else self.plugins or published.find(self.tree)
        known = {skill.path for owner in owners for skill in owner.skills}
        # What is not published, such as a skill of the repository's own, is installed when it is named.
        found = [folder for folder, path in every.items() if path in known or not (folder or self.plugins)]
        if not self.plugins:
            found = found or list(every)
            # A SKILL.md inside a skill is one of its bundled files.
            found = [folder for folder in found if set(parents(folder)).isdisjoint(found)]
        # Links can lead to one skill from several folders.
        ranked = sorted(
            found, key=lambda folder: (parent(folder) != "skills", folder.startswith("."), folder)
        )
        return sorted({every[folder]: folder for folder in reversed(ranked)}.values())

    def skill_name(self, folder: str) -> str:
        """The name of the skill in one of its folders."""
        return read_skill(self.tree, self.files[join(folder, SKILL_FILE)])[0].name or self.name

    def is_listed(self, folder: str) -> bool:
        """Whether the skill in one of its folders lets the model choose it, where an agent heeds that."""
        fields = read_skill(self.tree, self.files[join(folder, SKILL_FILE)])[1].fields
        return str(fields.get("disable-model-invocation")).lower() != "true"


@record
class InstalledSkill:
    """A skill among a run's installed files."""

    name: str
    # What this agent calls it, such as `PLUGIN:NAME`.
    offered_as: str
    # Its SKILL.md in the repository, and from the run's root.
    path: str
    place: str
    # False when the skill itself asks to be kept from the model until a user names it.
    is_listed: bool = True
    # Another name that the agent may list it under or take for it.
    alias: str | None = None


@dataclass(eq=False)
class Installation:
    """What one agent gets of some packages. An installer fills it in. Places are from the run's root."""

    # The copies: each place's file in the repository, and the tree that has them.
    files: dict[str, str] = field(default_factory=dict)
    tree: Tree | None = None
    # The repository's folder for each place that is, or links to, a copy of one.
    folders: dict[str, str] = field(default_factory=dict)
    # Each link's place, and the place that it leads to.
    links: dict[str, str] = field(default_factory=dict)
    # Texts of our own by their place, such as the manifest of a plugin that only a marketplace describes.
    written: dict[str, str] = field(default_factory=dict)
    # The places that the agent is told of when it starts.
    plugins: list[str] = field(default_factory=list)
    skills: list[InstalledSkill] = field(default_factory=list)
    # The skills, commands and subagents by what the agent calls them, with their paths in the repository.
    items: list[ContextItem] = field(default_factory=list)
    # One sentence for each thing that this agent does not get.
    left_out: list[str] = field(default_factory=list)

    def copy(self, package: Package, place: str, folder: str = "", without: Sequence[str] = ()) -> str:
        """Copies a package, or one folder of it, to `place` or a free place beside it, which it returns."""
        place, self.tree = self._free(place), package.tree
        self.folders[place] = join(package.path, folder).rstrip("/")
        for inside, path in package.files.items():
            if is_within(inside, folder) and not any(is_within(inside, each) for each in without):
                self.files[f"{place}/{inside[len(folder) :].lstrip('/')}"] = path
        return place

    def link(self, place: str, target: str, folder: str) -> str:
        """Links `place`, or a free place beside it, to `target`: the copy of the repository's `folder`."""
        place = self._free(place)
        self.links[place], self.folders[place] = target, folder
        return place

    def add_skill(
        self,
        package: Package,
        folder: str,
        place: str,
        offered_as: str,
        listed: bool = True,
        alias: str | None = None,
    ) -> None:
        """Notes that the skill in a package's `folder` is at `place`."""
        path = package.files[join(folder, SKILL_FILE)]
        skill = InstalledSkill(
            package.skill_name(folder), offered_as, path, join(place, SKILL_FILE), listed, alias
        )
        self.skills.append(skill)
        self.items.append(replace(read_skill(package.tree, path)[0], name=offered_as))

    def skill(self, name: str) -> InstalledSkill | None:
        """The skill that an agent or a suite calls `name`."""
        exact = (skill for skill in self.skills if name in (skill.offered_as, skill.alias))
        return next(exact, None) or next((skill for skill in self.skills if skill.name == name), None)

    def own_name(self, name: str) -> str:
        """An installed skill's own name for what the agent calls it. Any other name stays."""
        return skill.name if (skill := self.skill(name)) else name

    def names_of(self, item: ContextItem) -> tuple[str, ...]:
        """The names that a suite may use for one of `items`: with its plugin's and without."""
        return distinct([self.own_name(item.name).rpartition(":")[2], item.name])

    def resolved(self, action: Action, run_paths: RunPaths) -> Action:
        """A scripted action, with an installed skill named as the agent knows it."""
        if isinstance(action, UseSkill) and (skill := self.skill(action.name)):
            return UseSkill(skill.offered_as, str(run_paths.root / skill.place))
        return action

    def not_offered(self, offered: Iterable[str]) -> tuple[str, ...]:
        """The names of the skills that should be among the `offered` names, and are not."""
        names = set(offered)
        return distinct(
            skill.name
            for skill in self.skills
            if skill.is_listed and names.isdisjoint((skill.offered_as, skill.alias))
        )

    def contents(self, run_paths: RunPaths) -> Iterator[tuple[str, str, bytes]]:
        """Each file and link to write: its place, its git mode and its content."""
        for place, path in self.files.items():
            if self.tree and place not in self.written:
                yield place, self.tree.entries[path].mode, self.tree.read(path)
        for place, text in self.written.items():
            yield place, FILE, text.encode(errors="replace")
        for place, target in self.links.items():
            yield place, SYMLINK, bytes(run_paths.root / target)

    def _free(self, place: str) -> str:
        others = (f"{place}-{number}" for number in range(2, len(self.folders) + 2))
        return next(each for each in (place, *others) if each not in self.folders)


def installation_for(runner: AgentRunner | None, packages: Sequence[Package]) -> Installation:
    """Works out how an agent installs `packages`. A custom agent, which has no runner, gets plain copies."""
    installation = Installation()
    for package in (part for each in packages for part in each.parts()):
        (runner.install if runner else _as_folder)(package, installation)
        if not (package.plugins or package.skill_folders()):
            installation.left_out.append(f"{package.path or '.'}/ holds no skill and is no plugin.")
        installed = set(package.files.values())
        installation.left_out += (
            f"The skill {skill.name} is not installed: it lies outside the folder of {plugin.name}."
            for plugin in package.plugins
            for skill in plugin.skills
            if skill.path not in installed
        )
    return installation


def _as_folder(package: Package, installation: Installation) -> None:
    place = installation.copy(package, f"{STORE}/{package.name}")
    installation.plugins.append(place)
    for folder in package.skill_folders():
        installation.add_skill(package, folder, join(place, folder).rstrip("/"), package.skill_name(folder))


def placed_skills(package: Package, installation: Installation, root: str) -> Iterator[tuple[str, str]]:
    """Puts each skill of a package into `root`, and yields its folder and its place.

    A plugin is copied whole and its skills are linked, so that they find the files that they share.
    """
    store = installation.copy(package, f"{STORE}/{package.name}") if package.plugins else None
    for folder in package.skill_folders():
        path = join(package.path, folder).rstrip("/")
        place = f"{root}/{folder_name(basename(path) or package.skill_name(folder))}"
        if store:
            yield folder, installation.link(place, join(store, folder).rstrip("/"), path)
        else:
            yield folder, installation.copy(package, place, folder)


def note_left_out(
    package: Package,
    installation: Installation,
    agent: str,
    takes: Callable[[ContextItem], bool] = lambda item: False,
) -> None:
    """Says which kinds of a plugin's things an agent does not get, beside skills and what it `takes`."""
    items = [item for plugin in package.plugins for item in plugin.context.items]
    kinds = {item.kind for item in items} - {item.kind for item in items if takes(item)}
    if missing := [words for kind, words in _COMPONENTS.items() if kind in kinds]:
        things = " or ".join(filter(None, (", ".join(missing[:-1]), missing[-1])))
        installation.left_out.append(f"{agent} gets the skills of {package.name}, but not its {things}.")


@record
class SkillsFolder:
    """The installer of an agent that takes skills from one folder of HOME, and nothing else of a plugin."""

    agent: str
    root: str

    def __call__(self, package: Package, installation: Installation) -> None:
        for folder, place in placed_skills(package, installation, self.root):
            installation.add_skill(package, folder, place, package.skill_name(folder))
        note_left_out(package, installation, self.agent)


def folder_name(name: str) -> str:
    """A name from a repository as one harmless part of a path."""
    return re.sub(r"[^\w.-]|^\.", "-", name)[:60]
