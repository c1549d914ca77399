"""What a scripted model can ask for. Each agent turns an action into a call of its own tools."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Write:
    path: str
    text: str


@dataclass(frozen=True)
class Shell:
    command: str


Action = Read | Write | Shell


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    input: dict[str, Any]
