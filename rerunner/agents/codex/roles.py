"""Finds the files of Codex's roles, which are its subagents."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.agents.codex.settings import DIRECTORY, Settings
from rerunner.agents.files import file_item, files_under
from rerunner.common.values import as_dict, as_text
from rerunner.context.model import Capability, ContextItem
from rerunner.context.references import repo_path
from rerunner.repo.tree import Tree, join

_NAME = re.compile(r"""^name *= *["']([^"'\n]+)""", re.MULTILINE)
_SANDBOX = re.compile(r"""^sandbox_mode *= *["']([\w-]+)""", re.MULTILINE)


def roles(tree: Tree, settings: Settings) -> Iterator[ContextItem]:
    """Yields each file in `.codex/agents`, and each that a table under `agents` names."""
    names: dict[str, str] = {}
    for directory in settings.directories:
        folder = join(directory, DIRECTORY)
        names.update((path, name) for name, path in files_under(tree, f"{folder}/agents", ".toml"))
        file = settings.files.get(directory)
        for name, role in as_dict(file.values, "agents").items() if file else ():
            if path := tree.resolve_file(repo_path(folder, as_text(role, "config_file")) or ""):
                names[path] = name
    for path, name in names.items():
        item = file_item(tree, "subagent", path, "a role: it loads when a subagent is started in it", "use")
        own, sandbox = _NAME.search(item.text), _SANDBOX.search(item.text)
        name = own[1] if own else name
        widens = sandbox and sandbox[1] != "read-only"
        gains = (
            [Capability(f"Asks, for the role `{name}`, for the sandbox", sandbox[1])]
            if sandbox and widens
            else []
        )
        yield replace(item, name=name, capabilities=tuple(gains))
