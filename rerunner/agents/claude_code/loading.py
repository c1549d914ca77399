"""What Claude Code loads from a tree. This module is the agent's `Loader`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rerunner.agents.claude_code import skills
from rerunner.agents.claude_code.configuration import configuration
from rerunner.agents.claude_code.length import overlong
from rerunner.agents.claude_code.lookalikes import lookalikes
from rerunner.agents.claude_code.mcp import MCP_FILE
from rerunner.agents.claude_code.memory import Memory
from rerunner.agents.claude_code.settings import effective_settings
from rerunner.context.model import Context, Item
from rerunner.context.references import symlinks
from rerunner.repo.tree import Tree, is_within, parent

AGENT = "claude-code"
DIRECTORY = ".claude"
FILE_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", MCP_FILE)
_SOONEST_FIRST = ("start", "touch", "use", "never")


def present(tree: Tree) -> bool:
    return bool(tree.named(DIRECTORY, *FILE_NAMES))


def owns(path: str) -> bool:
    names = path.split("/")
    return DIRECTORY in names or names[-1] in FILE_NAMES


def load(tree: Tree, cwd: str = "", touch: Sequence[str] = ()) -> Context:
    own = tree.named(DIRECTORY, *FILE_NAMES)
    directories = sorted({parent(path) for path in own if not parent(path).endswith(DIRECTORY)})
    settings = effective_settings(tree, cwd)

    memory = Memory(tree, cwd, settings, directories)
    files, references = memory.items, memory.references
    if style := skills.output_style(tree, cwd, settings):
        files.append(style)
    offered = skills.offered(tree, cwd, settings, directories)
    for item in offered:
        if item.kind != "subagent" and item.when != "never":
            for reference, attached in skills.attachments(tree, cwd, item):
                references.append(reference)
                files += [attached] if attached else []
    entries, commands, config_problems = configuration(tree, cwd, settings)
    references += commands
    named = [*own, *(file for path in own for file in tree.under(tree.resolve(path) or path))]
    references += symlinks(
        tree, [*named, *(reference.target for reference in references if reference.target)]
    )

    touched = [path for path in touch if is_within(path, cwd)]
    loaded = [item.path for item in files if item.when == "start"]
    loaded += (item.path for path in touched for item in files if any(t.fires(path) for t in item.triggers))
    context = Context(
        agent=AGENT,
        items=(*_once_each(files), *offered, *entries),
        loaded=tuple(dict.fromkeys(loaded)),
        model=settings.get("model"),
        references=tuple(dict.fromkeys(references)),
        problems=(*config_problems, *overlong(tree, files)),
        folders=tuple(parent(item.path) for item in offered if item.kind == "skill" and parent(item.path)),
    )
    return replace(context, lookalikes=tuple(lookalikes(tree, cwd, own, context)))


def _once_each(files: list[Item]) -> list[Item]:
    """A file that can load in several ways goes by the soonest, and keeps all its triggers."""
    best: dict[str, Item] = {}
    for item in files:
        known = best.setdefault(item.path, item)
        if _SOONEST_FIRST.index(item.when) < _SOONEST_FIRST.index(known.when):
            best[item.path] = item
        elif item.when == known.when == "touch":
            best[item.path] = replace(known, triggers=tuple(dict.fromkeys(known.triggers + item.triggers)))
    return list(best.values())
