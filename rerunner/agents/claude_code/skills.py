"""Finds Claude Code's skills, commands and subagents."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.claude_code import frontmatter, listing
from rerunner.agents.claude_code.frontmatter import Frontmatter
from rerunner.agents.claude_code.imports import PUNCTUATED, find_imports
from rerunner.agents.claude_code.subagent_problems import why_dropped
from rerunner.agents.files import body_of, file_item, files_under
from rerunner.common.values import Table, as_dict, as_text
from rerunner.context.change import ItemKind
from rerunner.context.model import ContextItem, Problem, Reference, Trigger, estimate_tokens
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import Tree, is_within, join, parent, parents

_OFFERED = "its description at the start, its body on use"
_HIDING_OVERRIDES = {"off": "turns it off", "user-invocable-only": "leaves it to the user"}


class SkillCatalogue:
    """The skills, commands and subagents on offer in a starting directory.

    Nearest directory first: of two with one name the first wins, and a skill wins over a command.
    """

    def __init__(self, tree: Tree, cwd: str, settings: Table, directories: list[str]) -> None:
        self.headers: dict[str, Frontmatter] = {}
        self._tree, self._cwd, self._settings = tree, cwd, settings
        self._chain = (cwd, *reversed(parents(cwd)))
        self._overrides = as_dict(settings, "skillOverrides")
        invocable = self._invocable(directories)
        descriptions = {item.path: self._description(item) for item in invocable}
        listed = list(listing.within_budget(invocable, descriptions, settings))
        subagents = [subagent for directory in self._chain for subagent in self._subagents(directory)]
        self.items = [*(item for item, _ in listed), *map(self._as_main_agent, _first_by_name(subagents))]
        self.problems: list[Problem] = [problem for _, problem in listed if problem]

    def attachments(self, item: ContextItem) -> Iterator[tuple[Reference, ContextItem | None]]:
        """Each `@path` of a skill or command, which resolves from the starting directory, with its file."""
        for reference in find_imports(self._tree, item.path, item.text, self._cwd):
            # Here, any name sheds the punctuation after it.
            if reference.skipped == PUNCTUATED:
                reference = replace(reference, skipped=None)
            if reference.skipped:
                continue
            path = self._tree.resolve_file(reference.target) if reference.target else None
            if path is None:
                yield reference, None
                continue
            why = f"attached by {item.path}:{reference.line} when that is used"
            file = _file(self._tree, "import", path, path)
            yield reference, replace(file, why=why, imported_by=(item.path, reference.line or 1))

    def _invocable(self, directories: list[str]) -> list[ContextItem]:
        found = [
            *(skill for directory in self._chain for skill in self._skills(directory)),
            *(command for directory in self._chain for command in self._commands(directory)),
        ]
        taken = {item.name for item in found}
        for directory in directories:
            if directory != self._cwd and is_within(directory, self._cwd):
                found += (self._nested(skill, directory, taken) for skill in self._skills(directory))
        return list(_first_by_name([self._unless_hidden(item) for item in found]))

    def _skills(self, directory: str) -> Iterator[ContextItem]:
        folder = self._tree.resolve(join(directory, ".claude/skills"))
        for name in self._tree.children(folder) if folder else ():
            if path := self._tree.resolve_file(f"{folder}/{name}/SKILL.md"):
                item = self._item("skill", name, path)
                patterns = frontmatter.path_patterns(self.headers[path], path)
                yield _after_touch(item, Trigger(directory, patterns)) if patterns else item

    def _commands(self, directory: str) -> Iterator[ContextItem]:
        files = dict(files_under(self._tree, join(directory, ".claude/commands"), ".md"))
        # A SKILL.md among the commands stands for its whole folder.
        skills = {parent(name): name for name in files if posixpath.basename(name).lower() == "skill"}
        for name, path in files.items():
            skill = skills.get(parent(name))
            shown = (parent(name) or "commands") if skill == name else name
            item = self._item("command", shown.replace("/", ":"), path)
            yield item if skill in (None, name) else item.never(f"{files[str(skill)]} stands for its folder")

    def _subagents(self, directory: str) -> Iterator[ContextItem]:
        for name, path in files_under(self._tree, join(directory, ".claude/agents"), ".md"):
            item = self._item("subagent", name, path)
            header = self.headers[path]
            called, described = as_text(header.fields, "name"), as_text(header.fields, "description")
            if called and described and (dropped := why_dropped(header.fields)):
                yield item.never(dropped[1])
            elif called and described:
                yield replace(item, name=called, start_tokens=estimate_tokens(f"- {called}: {described}"))
            elif header.broken_at:
                yield item.never("its frontmatter cannot be read")
            else:
                yield item.never("a subagent needs both `name` and `description`")

    def _item(self, kind: ItemKind, name: str, path: str) -> ContextItem:
        item = _file(self._tree, kind, name, path)
        self.headers[path] = frontmatter.read(self._tree, path, item.text)
        return item

    def _description(self, item: ContextItem) -> str:
        name_only = self._overrides.get(item.name) == "name-only"
        return "" if name_only else listing.description(item, self.headers[item.path])

    def _nested(self, skill: ContextItem, directory: str, taken: set[str]) -> ContextItem:
        if skill.name in taken:
            skill = replace(skill, name=f"{directory}:{skill.name}")
        taken.add(skill.name)
        if is_ignored(self._tree, directory):
            return skill.never("git ignores its directory")
        return skill if skill.triggers else _after_touch(skill, Trigger(directory))

    def _unless_hidden(self, item: ContextItem) -> ContextItem:
        if effect := _HIDING_OVERRIDES.get(as_text(self._overrides, item.name)):
            return item.never(f"`skillOverrides` {effect}")
        if frontmatter.is_true(self.headers[item.path].fields.get("disable-model-invocation")):
            return item.never("`disable-model-invocation` leaves it to the user")
        return item

    def _as_main_agent(self, item: ContextItem) -> ContextItem:
        if item.when != "use" or item.name != self._settings.get("agent"):
            return item
        why = "the `agent` setting makes it the main agent"
        return replace(item, when="start", why=why, start_tokens=item.start_tokens + item.tokens)


def _file(tree: Tree, kind: ItemKind, name: str, path: str) -> ContextItem:
    return replace(file_item(tree, kind, path, _OFFERED, "use", sent=body_of), name=name)


def _after_touch(item: ContextItem, trigger: Trigger) -> ContextItem:
    where = ", ".join(trigger.patterns) or f"{trigger.directory}/"
    why = f"offered after a touch of {where}, its body on use"
    return replace(item, when="touch", why=why, triggers=(trigger,), detail=where)


def _first_by_name(items: list[ContextItem]) -> Iterator[ContextItem]:
    first: dict[str, ContextItem] = {}
    for item in items:
        winner = first.setdefault(item.name, item) if item.when != "never" else item
        yield item if winner is item else item.never(f"{winner.path} has the same name")
