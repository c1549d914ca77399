"""Runs Cursor's CLI headless, by its documented flags. It has no base URL, so it connects directly."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

from rerunner.agents.cursor.stream import observe
from rerunner.agents.interface import Access, Assignment, Launch
from rerunner.agents.observation import LoadedFile, Offer
from rerunner.errors import CannotRun
from rerunner.gateway.actions import Action, ToolCall

__all__ = [
    "CREDENTIALS",
    "HAS_LIMITS",
    "HOME_FILES",
    "PROTOCOL",
    "access",
    "launch",
    "loaded_in_request",
    "observe",
    "offered_in_request",
    "tool_call",
]

PROTOCOL = None
HAS_LIMITS = False
# It also reads other agents' skills and Claude Code's hooks there.
HOME_FILES = (".cursor", ".agents", ".claude", ".codex")
CREDENTIALS = "CURSOR_API_KEY"


def access(environ: Mapping[str, str], model: str | None = None) -> Access:
    if not (key := environ.get(CREDENTIALS, "").strip()):
        raise CannotRun(f"no credentials for Cursor. Set {CREDENTIALS}. `rerunner check` needs none.")
    return Access(CREDENTIALS, env={CREDENTIALS: key}, secrets=(key,))


def launch(assignment: Assignment) -> Launch:
    prompt = assignment.prompt
    argv = (
        *(assignment.executable, "-p", "--force", "--trust", "--approve-mcps", "--disable-auto-update"),
        *("--output-format", "stream-json", "--workspace", str(assignment.places.workspace)),
        *(("--model", assignment.model) if assignment.model else ()),
        # The space keeps it from being taken for a flag.
        f" {prompt}" if prompt.startswith("-") else prompt,
    )
    return Launch(argv, "", assignment.access.env if assignment.access else {})


# No request of Cursor's passes the gateway, and no script can answer one.
def loaded_in_request(body: dict[str, Any], assignment: Assignment) -> Iterable[LoadedFile]:
    return ()


def offered_in_request(body: dict[str, Any]) -> Offer | None:
    return None


def tool_call(action: Action, workspace: PurePosixPath) -> ToolCall:
    raise CannotRun("Cursor cannot be aimed at a scripted model.")
