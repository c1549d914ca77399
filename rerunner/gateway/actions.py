"""What a scripted model can ask for. Each agent turns an action into a call of its own tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Read:
    """Reads a file."""

    path: str


@dataclass(frozen=True)
class Write:
    """Writes a file."""

    path: str
    text: str


@dataclass(frozen=True)
class Shell:
    """Runs a shell command."""

    command: str


Action = Read | Write | Shell


@dataclass(frozen=True)
class ScriptedCall:
    """Calls one of the agent's tools by its own name, with its own input."""

    name: str
    input: dict[str, Any]
