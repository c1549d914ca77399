"""Skills, commands, subagents and the output style: files that Claude Code knows by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rerunner.agents.claude_code.frontmatter import fields, scope
from rerunner.agents.claude_code.imports import find_imports
from rerunner.context.change import Kind
from rerunner.context.files import text_or_empty
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import Item, Reference, Trigger, estimate_tokens
from rerunner.repo.patterns import is_ignored
from rerunner.repo.tree import Tree, is_within, join, parents

MAX_DESCRIPTION_CHARACTERS = 1536
_OFFERED = "its description at the start, its body on use"


def offered(tree: Tree, cwd: str, settings: dict[str, Any], directories: list[str]) -> list[Item]:
    """Nearest directory first: of two with one name the first wins, and a skill wins over a command."""
    chain = (cwd, *reversed(parents(cwd)))
    overrides = settings.get("skillOverrides")
    hidden = (
        {name for name, state in overrides.items() if state == "off"}
        if isinstance(overrides, dict)
        else set()
    )
    invocable = [
        *(skill for directory in chain for skill in _skills(tree, directory)),
        *(command for directory in chain for command in _commands(tree, directory)),
    ]
    taken = {item.name for item in invocable}
    for directory in directories:
        if directory != cwd and is_within(directory, cwd):
            invocable += (_nested(tree, skill, directory, taken) for skill in _skills(tree, directory))
    subagents = [subagent for directory in chain for subagent in _subagents(tree, directory)]
    return [*_first_by_name([_unless_hidden(item, hidden) for item in invocable]), *_first_by_name(subagents)]


def attachments(tree: Tree, cwd: str, item: Item) -> Iterator[tuple[Reference, Item | None]]:
    """Each `@path` of a skill or command, which resolves from the starting directory, with its file."""
    for reference in find_imports(tree, item.path, item.text, cwd):
        if reference.skipped:
            continue
        path = tree.resolve_file(reference.target) if reference.target else None
        if path is None:
            yield reference, None
            continue
        file = _file(tree, "import", path, path)
        why = f"attached by {item.path}:{reference.line} when that is used"
        yield reference, replace(file, why=why, imported_by=(item.path, reference.line or 1))


def output_style(tree: Tree, cwd: str, settings: dict[str, Any]) -> Item | None:
    if "outputStyle" not in settings:
        return None
    for directory in (cwd, *reversed(parents(cwd))):
        for name, path in _markdown_files(tree, join(directory, ".claude/output-styles")):
            item = _file(tree, "instructions", path, path)
            if fields(item.text).get("name", name) == settings["outputStyle"]:
                return replace(item, when="start", why="the `outputStyle` setting", start_tokens=item.tokens)
    return None


def _skills(tree: Tree, directory: str) -> Iterator[Item]:
    folder = tree.resolve(join(directory, ".claude/skills"))
    for name in tree.children(folder) if folder else ():
        if path := tree.resolve_file(f"{folder}/{name}/SKILL.md"):
            item = _listed(_file(tree, "skill", name, path))
            patterns = scope(item.text, path)
            yield _after_touch(item, Trigger(directory, patterns)) if patterns else item


def _commands(tree: Tree, directory: str) -> Iterator[Item]:
    for name, path in _markdown_files(tree, join(directory, ".claude/commands")):
        yield _listed(_file(tree, "command", name.replace("/", ":"), path))


def _subagents(tree: Tree, directory: str) -> Iterator[Item]:
    for name, path in _markdown_files(tree, join(directory, ".claude/agents")):
        item = _file(tree, "subagent", name, path)
        header = fields(item.text)
        if all(header.get(key) and isinstance(header[key], str) for key in ("name", "description")):
            yield _listed(replace(item, name=header["name"]))
        else:
            yield _unlisted(item, "a subagent needs both `name` and `description`")


def _markdown_files(tree: Tree, folder: str) -> Iterator[tuple[str, str]]:
    """Each one's name in `folder`, without the extension, and its real path."""
    for named in tree.walk(folder):
        if named.endswith(".md") and (path := tree.resolve_file(named)):
            yield named[len(folder) + 1 : -len(".md")], path


def _file(tree: Tree, kind: Kind, name: str, path: str) -> Item:
    text = text_or_empty(tree, path)
    tokens = estimate_tokens(split_frontmatter(text)[1].strip())
    return Item(
        kind=kind,
        name=name,
        path=path,
        when="use",
        why=_OFFERED,
        bytes=tree.size(path),
        tokens=tokens,
        text=text,
    )


def _listed(item: Item) -> Item:
    header = fields(item.text)
    first_line = split_frontmatter(item.text)[1].strip().partition("\n")[0]
    parts = (header.get("description") or first_line, header.get("when_to_use"))
    description = " - ".join(part for part in parts if isinstance(part, str))[:MAX_DESCRIPTION_CHARACTERS]
    return replace(item, start_tokens=estimate_tokens(f"- {item.name}: {description}"))


def _unlisted(item: Item, why: str) -> Item:
    return replace(item, when="never", why=why, start_tokens=0, triggers=())


def _after_touch(item: Item, trigger: Trigger) -> Item:
    where = ", ".join(trigger.patterns) or f"{trigger.directory}/"
    why = f"offered after a touch of {where}, its body on use"
    return replace(item, when="touch", why=why, start_tokens=0, triggers=(trigger,), detail=where)


def _nested(tree: Tree, skill: Item, directory: str, taken: set[str]) -> Item:
    if skill.name in taken:
        skill = replace(skill, name=f"{directory}:{skill.name}")
    taken.add(skill.name)
    if is_ignored(tree, directory):
        return _unlisted(skill, "git ignores its directory")
    return skill if skill.triggers else _after_touch(skill, Trigger(directory))


def _unless_hidden(item: Item, hidden: set[str]) -> Item:
    if item.name in hidden:
        return _unlisted(item, "`skillOverrides` turns it off")
    if fields(item.text).get("disable-model-invocation") in (True, "true", "yes"):
        return _unlisted(item, "`disable-model-invocation` leaves it to the user")
    return item


def _first_by_name(items: list[Item]) -> Iterator[Item]:
    first: dict[str, Item] = {}
    for item in items:
        winner = first.setdefault(item.name, item) if item.when != "never" else item
        yield item if winner is item else _unlisted(item, f"{winner.path} has the same name")
