"""Finds files that look like Claude Code's context but that it never reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rerunner.context.change import ItemKind
from rerunner.context.model import Context, ContextItem
from rerunner.repo.tree import Tree, is_within, join, parent, parents

_MISNAMED = {
    **dict.fromkeys(("claude.md", "Claude.md", "CLAUDE.MD"), "the name must be CLAUDE.md, in that case"),
    **dict.fromkeys(("agents.md", "Agents.md", "AGENT.md"), "the name must be AGENTS.md, in that case"),
    **dict.fromkeys(("AGENTS.local.md", "AGENTS.override.md"), "Claude Code never reads this name"),
}
_KINDS: dict[str, ItemKind] = {"rules": "rule", "commands": "command", "agents": "subagent"}


def lookalikes(tree: Tree, cwd: str, own: Iterable[str], context: Context) -> Iterator[ContextItem]:
    """Yields the misnamed and misplaced files. `own` are the agent's files and directories."""
    known = {item.path for item in context.items}
    skills = set(context.folders)
    candidates = {join(cwd, name) for name in _MISNAMED}
    for path in own:
        candidates.update(tree.under(path) if tree.is_dir(path) else [path])
    for path in sorted(candidates - known):
        if tree.is_file(path) and skills.isdisjoint(parents(path)) and (verdict := _why_ignored(path, cwd)):
            yield ContextItem(kind=verdict[0], name=path, path=path, when="never", why=verdict[1])


def _why_ignored(path: str, cwd: str) -> tuple[ItemKind, str] | None:
    above, is_inside, inner = f"/{path}".rpartition("/.claude/")
    directory = above[1:] if is_inside else parent(path)
    name = path.rpartition("/")[2]
    folder = inner.partition("/")[0] if is_inside and "/" in inner else ""
    is_started_in = is_within(cwd, directory)
    elsewhere = f"it is read only when the agent starts in {directory or 'the root'}"
    if is_inside and inner in ("mcp.json", ".mcp.json"):
        return "mcp_server", "servers belong in .mcp.json, beside .claude/"
    if name == ".mcp.json":
        return None if is_started_in else ("mcp_server", elsewhere)
    if is_inside and inner in ("settings.json", "settings.local.json"):
        applies = directory == cwd or path == ".claude/settings.local.json"
        return None if applies else ("setting", elsewhere)
    if folder == "skills" and (
        name.lower() == "skill.md" or (inner.count("/") == 1 and name.endswith(".md"))
    ):
        is_in_place = name == "SKILL.md" and inner.count("/") == 2
        return "skill", elsewhere if is_in_place else "a skill must be .claude/skills/NAME/SKILL.md"
    if folder in _KINDS and name.lower().endswith((".md", ".mdc", ".mdx", ".markdown", ".txt")):
        return _KINDS[folder], elsewhere if name.endswith(".md") else "its name must end in .md"
    if name in _MISNAMED:
        return "instructions", _MISNAMED[name]
    if name in ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md") and not is_started_in:
        return "instructions", "it lies outside the starting directory"
    return None
