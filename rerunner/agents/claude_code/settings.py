"""Reads and merges settings files as Claude Code does: one bad value drops a whole file."""

from __future__ import annotations

import re
from typing import Any

from rerunner.agents.claude_code.schema import settings_flaws
from rerunner.common.values import Table, as_text
from rerunner.context.config_file import ConfigFile, Dialect, read_config
from rerunner.repo.tree import Tree, join

_DIALECT = Dialect(
    "Claude Code",
    "settings",
    settings_flaws,
    loss="silently ignores the whole file, its permissions and hooks included",
    reads_utf16=True,
)
_MODEL_VARIABLES = ("ANTHROPIC_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL_FORCE")
_MODEL_NAME = re.compile(r"\w[!-~]{0,2047}", re.ASCII)


def settings_paths(cwd: str) -> list[str]:
    """Lists the settings files that apply in `cwd`.

    Weakest first. Below the root, the root's local file applies and its shared one does not.
    """
    local = ".claude/settings.local.json"
    return list(dict.fromkeys([join(cwd, ".claude/settings.json"), local, join(cwd, local)]))


def settings_files(tree: Tree, cwd: str) -> list[ConfigFile]:
    """Reads the settings files that exist, weakest first."""
    paths = dict.fromkeys(filter(None, map(tree.resolve_file, settings_paths(cwd))))
    return [read_config(tree, path, _DIALECT) for path in paths]


def effective_settings(tree: Tree, cwd: str) -> Table:
    """Merges the settings that apply in `cwd`."""
    merged: Table = {}
    for file in settings_files(tree, cwd):
        merged = _merge(merged, file.values)
    return merged


def model_variables(settings: Table) -> dict[str, str]:
    """The variables of `env` that choose a model. The agent drops them when its host manages the provider."""
    given = {name: as_text(settings, "env", name) for name in _MODEL_VARIABLES}
    return {name: value for name, value in given.items() if _MODEL_NAME.fullmatch(value)}


def pinned_model(settings: Table) -> str | None:
    """Returns the model that the settings choose. `env.ANTHROPIC_MODEL` outranks `model`."""
    return model_variables(settings).get("ANTHROPIC_MODEL") or settings.get("model")


def _merge(weak: Any, strong: Any) -> Any:
    if isinstance(weak, dict) and isinstance(strong, dict):
        return {**weak, **{key: _merge(weak.get(key), value) for key, value in strong.items()}}
    if isinstance(weak, list) and isinstance(strong, list):
        return list({repr(value): value for value in weak + strong}.values())
    return strong
