"""The rules and hooks that a run starts with, kept so that a denial can be traced to one of them.

Agents say that a rule or a hook denied a call, but seldom which.
"""

from __future__ import annotations

import json
import re
from dataclasses import asdict, field
from pathlib import PurePosixPath

from rerunner.agents.interface import RunPaths
from rerunner.agents.output import AgentOutput
from rerunner.common.records import record
from rerunner.common.values import as_dict, as_dicts, as_text, as_texts, distinct, json_object
from rerunner.context.config_items import command_words

_FILE = "guards.json"
_PLAIN_NAMES = re.compile(r"[\w|]+")


@record
class Guards:
    """The permission rules and hooks that can deny a tool call in a run."""

    # Rules as the repository writes them.
    deny: list[str] = field(default_factory=list)
    ask: list[str] = field(default_factory=list)
    # The groups of hooks that run before a tool call, each with `matcher` and `hooks`.
    hook_groups: list[dict[str, object]] = field(default_factory=list)

    def as_file(self, run_paths: RunPaths) -> dict[PurePosixPath, str]:
        """Returns the path and text of the file that keeps these guards for `read_guards`."""
        return {run_paths.notes / _FILE: json.dumps(asdict(self))}

    def only_hook(self, *tool_names: str) -> str | None:
        """The command of the hook that guards a tool, if no other hook can have run for it."""
        commands = [
            " ".join(command_words(hook))
            for group in self.hook_groups
            if _may_match(as_text(group, "matcher"), tool_names)
            for hook in as_dicts(group.get("hooks"))
        ]
        return commands[0] or None if len(set(commands)) == 1 else None


def read_guards(output: AgentOutput) -> Guards:
    """Reads the guards that were saved when the run was launched."""
    kept = as_dict(json_object("".join(output.logs(output.run_paths.notes, _FILE))))
    return Guards(as_texts(kept.get("deny")), as_texts(kept.get("ask")), as_dicts(kept.get("hook_groups")))


def join_rules(rules: list[str]) -> str | None:
    """Joins the rules that match a denied call into the denial's source."""
    return ", ".join(distinct(rules)) or None


def _may_match(matcher: str, tool_names: tuple[str, ...]) -> bool:
    # A repository's regular expression is not run: it could take for ever.
    if not _PLAIN_NAMES.fullmatch(matcher):
        return True
    return any(name in tool for name in matcher.split("|") for tool in tool_names)
