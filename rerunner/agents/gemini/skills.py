"""Finds Gemini CLI's skills and commands, all in the starting directory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rerunner.agents.extensions import unread_files
from rerunner.agents.files import file_item, files_under
from rerunner.agents.gemini.settings import Settings
from rerunner.context.model import UNLISTED, ContextItem, Problem
from rerunner.context.skill_files import SKILL_FILE, Frontmatter, read_skill
from rerunner.repo.tree import Tree, join

# The later one wins a clash of names.
SKILL_FOLDERS = (".gemini/skills", ".agents/skills")
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)


def skill_paths(tree: Tree, cwd: str) -> Iterator[str]:
    """Yields the paths where a skill is looked for, whether or not a file is there."""
    for folder in (join(cwd, name) for name in SKILL_FOLDERS):
        if (real := tree.resolve(folder)) is not None:
            yield f"{folder}/{SKILL_FILE}"
            names = (name for name in tree.children(real) if name[0] != "." and name != "node_modules")
            yield from (f"{folder}/{name}/{SKILL_FILE}" for name in names)


def skills(tree: Tree, cwd: str, settings: Settings) -> tuple[list[ContextItem], list[Problem]]:
    """Returns the skills, and a problem for each that Gemini CLI drops."""
    items: dict[str, ContextItem] = {}
    problems, winners = [], dict[str, str]()
    disabled = {name.lower() for name in settings.strings("skills.disabled")}
    for path in filter(None, map(tree.resolve_file, skill_paths(tree, cwd))):
        item, header = read_skill(tree, path)
        name, lack = _skill_name(item.text, header)
        if lack:
            problems += [] if path in items else [_unlisted(item, lack)]
            items[path] = item.never(lack)
            continue
        if (loser := winners.get(name, path)) != path:
            items[loser] = items[loser].never(f"{path} has the same name")
        winners[name], items[path] = path, replace(item, name=name)
        if settings.get("skills.enabled") is False:
            items[path] = items[path].never("`skills.enabled` is false")
        elif name.lower() in disabled:
            items[path] = items[path].never("`skills.disabled` lists it")
    return list(items.values()), problems


def _skill_name(text: str, header: Frontmatter) -> tuple[str, str | None]:
    """Returns a skill's name and why it is not listed, if so. Falls back from YAML to plain lines."""
    block = _FRONTMATTER.match(text)
    if not block:
        return "", "it has no frontmatter"
    name = header.text("name")
    if header.broken_at or not (name and header.text("description")):
        names, descriptions = (
            re.findall(rf"(?im)^[ \t]*{key}[ \t]*:(.*)", block[1]) for key in ("name", "description")
        )
        if not (names and descriptions):
            return "", f"its frontmatter has no `{'description' if names else 'name'}`"
        name = re.sub(r"""^(["'])(.*)\1$""", r"\2", names[-1].strip())
    return re.sub(r'[:\\/<>*?"|]', "-", name), None


def _unlisted(item: ContextItem, lack: str) -> Problem:
    return Problem(
        kind="invalid",
        path=item.path,
        line=1,
        message=f"Gemini CLI drops this skill without a word: {lack}.",
        fix="Start the file with frontmatter that has a `name` and a `description`.",
        # The other folder is shared, and its skill may be meant for another agent.
        certain=f"/{SKILL_FOLDERS[0]}/" in f"/{item.path}",
        certain_if_declared=True,
        identity="gemini skill unlisted",
        topic=UNLISTED,
    )


def unread_commands(tree: Tree, cwd: str, items: Sequence[ContextItem]) -> Iterator[Problem]:
    """Reports the Markdown files in `.gemini/commands`."""
    fix = "Write it as a `.toml` file, with its text in `prompt`."
    return unread_files(tree, items, "Gemini CLI", join(cwd, ".gemini/commands"), ".toml", fix=fix)


def commands(tree: Tree, cwd: str) -> Iterator[ContextItem]:
    """Yields the commands in `.gemini/commands`."""
    folder, why = join(cwd, ".gemini/commands"), "the model is not told of it: only a person can invoke it"
    for name, path in files_under(tree, folder, ".toml"):
        yield replace(file_item(tree, "command", path, why, "never"), name=name.replace("/", ":"))
