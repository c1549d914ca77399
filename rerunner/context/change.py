"""The records of the context diff: a changed item, and a change that the runs cannot test."""

from __future__ import annotations

from typing import Literal

from rerunner.common.records import record

ItemKind = Literal[
    "instructions", "import", "rule", "skill", "command", "subagent", "mcp_server", "setting", "hook"
]
# The model is told of these by name, and gets their text when it uses them.
OFFERED_KINDS = ("skill", "command", "subagent")
When = Literal["start", "touch", "use", "never"]
ChangeStatus = Literal["added", "removed", "changed", "renamed", "missing", "unchanged"]
# In place of an agent's name, for a skill or plugin that the repository publishes.
PUBLISHED = "published"


@record
class Change:
    agent: str
    kind: ItemKind
    name: str
    path: str
    status: ChangeStatus
    # None on the side that lacks the item.
    when_base: When | None = None
    when_head: When | None = None
    lines_added: int = 0
    lines_removed: int = 0
    # Estimated change in the tokens paid at every start.
    start_tokens_delta: int = 0
    renamed_from: str | None = None
    renamed_to: str | None = None
    # A few plain words for the table, such as a rule's paths or "sonnet → opus".
    detail: str | None = None
    # Unified diff of the item's text, secrets masked, cut when long.
    patch: str | None = None
    # A sentence, when the change adds or widens a permission, a hook or an MCP server.
    callout: str | None = None
    # The path of the file that imports it.
    imported_by: str | None = None
    # Estimated size of a file once it has loaded. None on a side where it cannot, and for configuration.
    tokens_base: int | None = None
    tokens_head: int | None = None
    # Estimated tokens that it adds to every start on head.
    start_tokens: int | None = None
    # The folder of the plugin or skill that publishes it, where "" is the root. None for an agent's own.
    published: str | None = None


@record
class NotTested:
    """A changed file that the runs cannot test."""

    path: str
    # A clause: "the runs approve every prompt, so they cannot see its allow rules".
    why: str
    # A sentence that says how to have it tested, if there is a way.
    fix: str | None = None
