"""What the editor, the cloud agent and code review do with Copilot's files, from their documentation.

None of them can be run here, so every sentence says where it comes from, and nothing blocks.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.files import file_item, files_under
from rerunner.agents.subagents import field_problem
from rerunner.common.values import as_texts
from rerunner.context.ignored import code
from rerunner.context.model import ContextItem, Problem
from rerunner.context.skill_files import read_frontmatter
from rerunner.repo.tree import Tree

_SOURCE = "from documentation, not run"
# `coding-agent` is the cloud agent's earlier name.
_READERS = {"code-review": "code review", "cloud-agent": "the cloud agent", "coding-agent": "the cloud agent"}


def documented_files(tree: Tree) -> Iterator[ContextItem]:
    """Yields the prompt files and chat modes, which only the editor reads."""
    for _, path in files_under(tree, ".github/chatmodes", ".chatmode.md"):
        why = f"Copilot CLI does not read chat modes; the editor takes it for a custom agent ({_SOURCE})"
        yield file_item(tree, "subagent", path, "").never(why)
    for stem, path in files_under(tree, ".github/prompts", ".prompt.md"):
        item = file_item(tree, "command", path, "", "use")
        name = read_frontmatter(item.text).text("name") or stem.rpartition("/")[2]
        why = f"Copilot CLI does not read prompt files; the editor runs it as /{name[:60]} ({_SOURCE})"
        yield item.never(why)


def with_audience(item: ContextItem) -> ContextItem:
    """Adds to a path-specific file's reason which other readers its `excludeAgent` leaves out."""
    readers = dict.fromkeys(_READERS[name] for name in _excluded(item) if name in _READERS)
    if not readers:
        return item
    note = f"not for {' or '.join(readers)} ({_SOURCE})"
    return replace(item, why=f"{item.why}; {note}", detail="; ".join(filter(None, (item.detail, note))))


def documented_problems(item: ContextItem) -> Iterator[Problem]:
    """Warns of an `excludeAgent` that names no reader."""
    for name in [name for name in _excluded(item) if name not in _READERS][:1]:
        message = (
            f"{code(name)} in `excludeAgent` hides nothing from Copilot CLI, and names neither "
            f"code review nor the cloud agent ({_SOURCE})."
        )
        yield field_problem(item, "excludeAgent", message, "Write `code-review` or `cloud-agent`.", name)


def _excluded(item: ContextItem) -> list[str]:
    if item.kind != "rule" or "excludeAgent" not in item.text:
        return []
    return as_texts(read_frontmatter(item.text).fields.get("excludeAgent"))
