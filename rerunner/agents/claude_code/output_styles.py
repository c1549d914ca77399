"""Finds Claude Code's output styles, and an `outputStyle` setting that selects none of them."""

from __future__ import annotations

import posixpath
from dataclasses import replace

from rerunner.agents.claude_code import frontmatter
from rerunner.agents.claude_code.settings import settings_files
from rerunner.agents.files import body_of, file_item, files_under
from rerunner.common.text import near_miss
from rerunner.common.values import Table, as_text
from rerunner.context.model import ContextItem, Problem
from rerunner.repo.tree import Tree, join, parents

_KEY = "outputStyle"
_FOLDER = ".claude/output-styles"
# Unlike a file's name, these match in any letter case.
BUILT_IN = ("default", "Concise", "Explanatory", "Learning", "Proactive")


def output_styles(tree: Tree, cwd: str, settings: Table) -> tuple[list[ContextItem], list[Problem]]:
    """Returns every style's file, of which the selected one loads at the start, and the setting's problem."""
    selected = as_text(settings, _KEY)
    items: list[ContextItem] = []
    # The name that selects each file.
    names: dict[str, str] = {}
    for directory in (cwd, *reversed(parents(cwd))):
        for written, path in files_under(tree, join(directory, _FOLDER), ".md"):
            item = file_item(tree, "instructions", path, "an output style, once selected", "use", body_of)
            stem = posixpath.basename(written)
            name = as_text(frontmatter.read(tree, path, item.text).fields, "name") or stem
            if name == selected and selected not in names.values():
                item = replace(item, when="start", why=f"the `{_KEY}` setting", start_tokens=item.tokens)
            items.append(item)
            names[path] = name
    # With a colon, it is a plugin's.
    is_elsewhere = ":" in selected or selected.lower() in map(str.lower, BUILT_IN)
    if not selected or is_elsewhere or selected in names.values():
        return items, []
    return items, [_unresolved(tree, cwd, selected, names)]


def _unresolved(tree: Tree, cwd: str, selected: str, names: dict[str, str]) -> Problem:
    file = [file for file in settings_files(tree, cwd) if _KEY in file.values][-1]
    renamed = next((path for path in names if path.endswith(f"/{selected}.md")), None)
    if renamed:
        fix = f'Write `"{_KEY}": "{names[renamed]}"`, which is the name of `{renamed}`.'
    elif meant := near_miss(selected, [*BUILT_IN, *names.values()]):
        fix = f'Write `"{_KEY}": "{meant}"`.'
    else:
        fix = f"Commit `{_FOLDER}/{selected}.md`, or remove the setting."
    return Problem(
        kind="no-effect",
        path=file.path,
        line=file.text.count("\n", 0, max(file.text.find(f'"{_KEY}"'), 0)) + 1,
        message=(
            f"`{_KEY}` selects `{selected}`, but no style in the repository has that name. "
            "For anyone without such a style of their own, Claude Code silently uses its default."
        ),
        fix=fix,
        certain=False,
        identity=f"{_KEY} {selected}",
    )
