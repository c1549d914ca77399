"""Reads `.gemini/settings.json`, which Gemini CLI looks for only in the starting directory."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from typing import Any

from rerunner.agents.gemini.no_effect import no_effect_flaws
from rerunner.common.records import record
from rerunner.common.values import Table, as_texts, at
from rerunner.context.config_file import ConfigFile, Dialect, Flaw, read_config
from rerunner.context.model import Problem
from rerunner.context.shapes import (
    BOOLEAN,
    LIST,
    STRING,
    STRING_TABLE,
    STRINGS,
    Shape,
    mismatches,
    object_with,
    one_of,
    table_of,
)
from rerunner.repo.tree import Tree, join

SETTINGS_FILE = ".gemini/settings.json"
HOOK_EVENTS = (
    *("SessionStart", "SessionEnd", "BeforeAgent", "AfterAgent", "BeforeModel", "AfterModel"),
    *("BeforeToolSelection", "BeforeTool", "AfterTool", "PreCompress", "Notification"),
)
_LOSS = "refuses to start"
_NAMES = Shape("a string or a list of strings", lambda value: isinstance(value, str | list), each=STRING)
_SERVER = object_with(
    {
        **dict.fromkeys(("command", "url", "httpUrl", "cwd"), STRING),
        **dict.fromkeys(("args", "includeTools", "excludeTools"), STRINGS),
        **dict.fromkeys(("env", "headers"), STRING_TABLE),
    }
)
_HOOK_GROUPS = Shape(
    LIST.expected, LIST.fits, each=object_with({"matcher": STRING, "hooks": LIST}, ("hooks",))
)
_SHAPE = object_with(
    {
        "context": object_with({"fileName": _NAMES, "importFormat": one_of("tree", "flat")}),
        "model": object_with({"name": STRING}),
        "mcpServers": table_of(_SERVER),
        "mcp": object_with({"allowed": STRINGS, "excluded": STRINGS}),
        "skills": object_with({"enabled": BOOLEAN, "disabled": STRINGS}),
        "tools": object_with(dict.fromkeys(("core", "allowed", "exclude"), STRINGS)),
        "hooks": object_with(dict.fromkeys(HOOK_EVENTS, _HOOK_GROUPS)),
        "hooksConfig": object_with({"enabled": BOOLEAN, "disabled": STRINGS}),
    }
)


@record
class Settings:
    """Gemini CLI's project settings, looked up by dotted name."""

    file: ConfigFile

    def get(self, dotted: str) -> Any:
        return at(self.file.values, *dotted.split("."))

    def strings(self, dotted: str) -> list[str]:
        return as_texts(self.get(dotted))

    @property
    def model(self) -> str | None:
        name = self.get("model.name")
        # A variable has a value only where the agent runs.
        return name if isinstance(name, str) and name and "$" not in name else None


def read_settings(tree: Tree, cwd: str) -> Settings:
    """Reads and validates the settings that apply in `cwd`."""
    path = tree.resolve_file(join(cwd, SETTINGS_FILE))
    if path is None:
        return Settings(ConfigFile(join(cwd, SETTINGS_FILE)))
    file = read_config(tree, path, Dialect("Gemini CLI", "gemini settings", _flaws, _LOSS, comments=True))
    if not file.dropped and tree.read(path).startswith(codecs.BOM_UTF8):
        file = _fatal(file, "starts with a byte order mark", "Save it as UTF-8 without one.")
    elif not file.dropped and not file.text.strip():
        file = _fatal(file, "is empty", "Write `{}` in it, or remove it.")
    return Settings(file)


def _flaws(values: Table) -> Iterator[Flaw]:
    for mismatch in mismatches(values, _SHAPE):
        yield Flaw(mismatch, "warns at every start, and may not apply it", certain=False)
    yield from no_effect_flaws(values, HOOK_EVENTS)


def _fatal(file: ConfigFile, cause: str, fix: str) -> ConfigFile:
    problem = Problem(
        kind="invalid",
        path=file.path,
        line=1,
        column=1,
        message=f"The file {cause}, so Gemini CLI {_LOSS}.",
        fix=fix,
        certain=True,
        identity="gemini settings unread",
    )
    return ConfigFile(file.path, file.text, dropped=f"it {cause}", problems=(problem,))
