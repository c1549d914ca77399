"""Finds OpenCode's skills and commands, and reads the frontmatter of its Markdown files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.files import file_item, files_under
from rerunner.agents.opencode.settings import Settings
from rerunner.common.values import as_texts
from rerunner.context.model import UNLISTED, ContextItem, Problem
from rerunner.context.references import repo_path
from rerunner.context.skill_files import SKILL_FILE, Frontmatter, read_frontmatter, read_skill
from rerunner.repo.tree import Tree, join

SHARED_SKILLS = (".claude/skills", ".agents/skills")
# On its second try, it reads an unquoted value that has a colon as a block of text.
_VALUE_WITH_COLON = re.compile(r"""^([a-zA-Z_]\w*)[ \t]*:[ \t]*(?![ \t"'])(.*:.*)$""", re.MULTILINE)


def readable_header(text: str) -> Frontmatter | None:
    """Parses frontmatter as OpenCode does. None if it cannot."""
    header = read_frontmatter(text)
    if header.broken_at is not None:
        mended = _VALUE_WITH_COLON.sub(r"\1: |-\n  \2", header.source or "")
        header = read_frontmatter(f"---\n{mended}\n---\n")
    return header if header.broken_at is None else None


def markdown_files(tree: Tree, config: Settings, noun: str) -> Iterator[tuple[str, str]]:
    """The name and real path of each file under `.opencode/NOUN` and its plural."""
    for folder in (f"{each}/{name}" for each in config.folders for name in (noun, f"{noun}s")):
        yield from files_under(tree, folder, ".md")


def command_items(tree: Tree, config: Settings) -> Iterator[ContextItem]:
    """Yields the commands in the `.opencode` folders."""
    for name, path in markdown_files(tree, config, "command"):
        yield replace(file_item(tree, "command", path, "only a person can invoke it", "never"), name=name)


def skill_folders(config: Settings) -> dict[str, bool]:
    """Where it looks for skills, and whether it enters folders there whose name starts with a dot."""
    listed = config.values.get("skills")
    listed = listed.get("paths") if isinstance(listed, dict) else listed
    added = (repo_path(config.chain[0], path) for path in as_texts(listed) if isinstance(listed, list))
    return {
        **{folder: False for folder in added if folder is not None},
        **{f"{folder}/{name}": False for folder in config.folders for name in ("skill", "skills")},
        **{join(step, name): True for step in config.chain for name in SHARED_SKILLS},
    }


def skill_items(tree: Tree, config: Settings) -> Iterator[tuple[ContextItem, Problem | None]]:
    """Yields each skill, with a problem if OpenCode drops it."""
    paths = (
        tree.resolve_file(named)
        for folder, enters_hidden in skill_folders(config).items()
        for named in tree.walk(folder)
        if f"/{named}".endswith(f"/{SKILL_FILE}") and (enters_hidden or "/." not in named[len(folder) :])
    )
    for path in dict.fromkeys(filter(None, paths)):
        item, lenient = read_skill(tree, path)
        header = readable_header(item.text)
        lacking = [
            key for key in ("name", "description") if header and not isinstance(header.fields.get(key), str)
        ]
        if header and not lacking:
            yield item, None
            continue
        cause = f"its frontmatter has no `{lacking[0]}`" if lacking else "its frontmatter is not valid YAML"
        problem = Problem(
            kind="invalid",
            path=path,
            line=lenient.broken_at or 1,
            message=f"OpenCode drops this skill without a word: {cause}.",
            topic=UNLISTED,
            fix="Start the file with YAML frontmatter that has a `name` and a `description`.",
            # Elsewhere it may be meant for another agent, whose requirements are looser.
            certain=bool(lacking) and "/.opencode/" in f"/{path}",
            identity="skill dropped",
        )
        yield item.never(cause), problem
