"""The table of supported agents. Each is a package whose `loading` and `running` are imported on use."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, cast

from rerunner.common.errors import RerunnerError

if TYPE_CHECKING:
    from rerunner.agents.interface import AgentRunner
    from rerunner.context.loader import Loader

# Most agents read it, so it does not tell which one a team uses.
SHARED_HANDBOOK = "AGENTS.md"


@dataclass(frozen=True)
class Agent:
    """One supported agent: its package, its program and the version that we test."""

    title: str
    module: str
    executable: str
    # Both are None for an agent that we know from its documentation alone.
    npm_package: str | None
    tested_version: str | None
    # The variable that usually holds its key.
    key: str
    # The instruction file that it reads first.
    handbook: str = SHARED_HANDBOOK
    # A name that its program shares with others. That counts only where it is a link to `executable`.
    alias: str | None = None
    # Where its makers offer it, if not on npm.
    installer: str | None = None
    # What it runs when nothing names a model. `init` pins it, and estimates price it.
    usual_model: str | None = None


# The one place where agent versions are pinned.
AGENTS = {
    "claude-code": Agent(
        "Claude Code",
        "claude_code",
        "claude",
        "@anthropic-ai/claude-code",
        "2.1.358",
        "ANTHROPIC_API_KEY",
        "CLAUDE.md",
        usual_model="claude-opus-5-6",
    ),
    "codex": Agent(
        "Codex", "codex", "codex", "@openai/codex", "0.177.3", "OPENAI_API_KEY", usual_model="gpt-5.5"
    ),
    "gemini": Agent(
        "Gemini CLI",
        "gemini",
        "gemini",
        "@google/gemini-cli",
        "0.72.0",
        "GEMINI_API_KEY",
        "GEMINI.md",
        usual_model="gemini-2.5-pro",
    ),
    "opencode": Agent(
        "OpenCode",
        "opencode",
        "opencode",
        "opencode-ai",
        "1.19.5",
        "ANTHROPIC_API_KEY",
        usual_model="anthropic/claude-sonnet-4-6",
    ),
    # The npm package `cursor-agent` is not Cursor's.
    "cursor": Agent(
        "Cursor",
        "cursor",
        "cursor-agent",
        None,
        None,
        "CURSOR_API_KEY",
        alias="agent",
        installer="https://cursor.com/install",
    ),
}
DEFAULT_AGENT = "claude-code"


def find(name: str) -> Agent:
    """Looks up an agent by name, or raises an error that lists the known ones."""
    if name not in AGENTS:
        raise RerunnerError(f"unknown agent {name!r}. Known agents: {', '.join(AGENTS)}.")
    return AGENTS[name]


def loader(name: str) -> Loader:
    """Imports the module that predicts what an agent loads."""
    return cast("Loader", import_module(f"{__name__}.{find(name).module}.loading"))


def runner(name: str) -> AgentRunner:
    """Imports the object that launches an agent and reads its output."""
    return cast("AgentRunner", import_module(f"{__name__}.{find(name).module}.running").RUNNER)
