"""The table of supported agents. Each is a package whose `loading` and `running` are imported on use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from importlib import import_module
from typing import TYPE_CHECKING, cast

from rerunner.common.errors import RerunnerError
from rerunner.common.records import record

if TYPE_CHECKING:
    from rerunner.agents.interface import AgentRunner
    from rerunner.context.loader import Loader

# Most agents read it, so it does not tell which one a team uses.
SHARED_HANDBOOK = "AGENTS.md"


@record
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
    # The folder of its settings and skills in a repository, and in HOME if that has another name.
    folder: str = ""
    home_folder: str = ""
    # A regular expression for its own keys and addresses, beside `key` and the providers' usual ones.
    private_variables: str = ""
    # A name that its program shares with others. That counts only where it is a link to `executable`.
    alias: str | None = None
    # Unless told otherwise, it shows the model only the names of skills.
    omits_descriptions: bool = False
    # Where its makers offer it, if not on npm.
    installer: str | None = None
    # What it runs when nothing names a model. `init` pins it, and estimates price it.
    usual_model: str | None = None
    # Names that it resolves itself, each with the tested version's choice. None: that varies.
    model_aliases: Mapping[str, str | None] = field(default_factory=dict)
    # The variable that stands in for a pin, and the one that says what an alias means.
    model_variable: str = ""
    alias_variable: str = ""
    # Its models are written provider/model, and its usual one depends on which key it has.
    names_provider: bool = False
    # It writes Anthropic's models with a dot, as `claude-sonnet-4.6`, where Anthropic has a hyphen.
    dots_versions: bool = False
    # Variables that hold a login which only the agent itself can use.
    own_logins: tuple[str, ...] = ()
    # Its own prompt and tools in a first request. See docs/performance.md.
    prompt_tokens: int = 0
    # What it reads only when it starts in the folder that has them, or below. They make that a project.
    project_files: tuple[str, ...] = ()
    # If given, a tree with none of these names has no file of its own, which spares importing its loader.
    signs: tuple[str, ...] = ()
    # For a program that unpacks itself at its first start: the variable that says where.
    unpack_variable: str = ""
    # What makes it print its version, and do no more.
    version_flag: str = "--version"

    def model_id(self, pin: str | None, environ: Mapping[str, str], key: str | None = None) -> str | None:
        """The model that it asks its provider for, given the variable of its key. None: only it knows."""
        if self.names_provider:
            name = pin or (self.usual_model if key in (None, self.key) else None)
            return name and name.partition("#")[0].split("/", 1)[-1]
        if not (name := pin or environ.get(self.model_variable) or self.usual_model):
            return None
        # It asks for the long context, and is no part of the name.
        name = name.removesuffix("[1m]")
        if self.dots_versions and name.startswith("claude-") and key in (None, self.key):
            return name.replace(".", "-")
        if name not in self.model_aliases:
            return name
        return environ.get(self.alias_variable.format(name.upper())) or self.model_aliases[name]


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
        folder=".claude",
        private_variables=r"CLAUDE_CODE_\w*TOKEN",
        usual_model="claude-opus-5-6",
        model_aliases={
            "opus": "claude-opus-5-6",
            "sonnet": "claude-sonnet-5-6",
            "haiku": "claude-haiku-5-5",
            **dict.fromkeys(("default", "best", "fable", "opusplan")),
        },
        model_variable="ANTHROPIC_MODEL",
        alias_variable="ANTHROPIC_DEFAULT_{}_MODEL",
        own_logins=("CLAUDE_CODE_OAUTH_TOKEN",),
        prompt_tokens=12_200,
        project_files=(
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".claude/agents",
            ".claude/commands",
            ".mcp.json",
        ),
    ),
    "codex": Agent(
        "Codex",
        "codex",
        "codex",
        "@openai/codex",
        "0.177.3",
        "OPENAI_API_KEY",
        folder=".codex",
        private_variables="CODEX_API_KEY",
        # Its own default has no known price, so a budget could not be held.
        usual_model="gpt-5.5",
        prompt_tokens=8_100,
        project_files=(".codex/config.toml", ".codex/hooks.json", ".codex/agents", ".codex/rules"),
        omits_descriptions=True,
    ),
    "gemini": Agent(
        "Gemini CLI",
        "gemini",
        "gemini",
        "@google/gemini-cli",
        "0.72.0",
        "GEMINI_API_KEY",
        "GEMINI.md",
        folder=".gemini",
        # With none named, a router picks one for each prompt, and the two sides could differ by chance.
        usual_model="gemini-2.5-pro",
        model_aliases=dict.fromkeys(
            ("auto", "auto-gemini-2.5", "auto-gemini-3", "pro", "flash", "flash-lite")
        ),
        prompt_tokens=12_400,
        signs=(".gemini", "GEMINI.md"),
        project_files=(".gemini/settings.json", ".gemini/agents", ".gemini/commands", ".gemini/skills"),
    ),
    "opencode": Agent(
        "OpenCode",
        "opencode",
        "opencode",
        "opencode-ai",
        "1.19.5",
        "ANTHROPIC_API_KEY",
        folder=".opencode",
        private_variables="OPENCODE_API_KEY",
        usual_model="anthropic/claude-sonnet-4-6",
        names_provider=True,
        prompt_tokens=7_700,
        signs=(".opencode", "opencode.json", "opencode.jsonc"),
        project_files=("opencode.json", "opencode.jsonc", ".opencode"),
    ),
    "copilot": Agent(
        "Copilot CLI",
        "copilot",
        "copilot",
        "@github/copilot",
        "1.0.102",
        "ANTHROPIC_API_KEY",
        ".github/copilot-instructions.md",
        usual_model="claude-sonnet-4-6",
        model_variable="COPILOT_MODEL",
        dots_versions=True,
        prompt_tokens=12_200,
        folder=".github",
        home_folder=".copilot",
        private_variables=r"COPILOT_PROVIDER_\w*(KEY|TOKEN|HEADERS|BASE_URL)",
        unpack_variable="COPILOT_PKG_CACHE_HOME",
        version_flag="--binary-version",
        signs=(
            *(f".github/{name}.md" for name in ("copilot-instructions", "Copilot-Instructions")),
            *(f".github/{name}.md" for name in ("Copilot-instructions", "COPILOT-INSTRUCTIONS")),
            *(f".github/{name}" for name in ("instructions", "skills", "agents", "prompts", "copilot")),
            *(f".github/{name}" for name in ("hooks", "mcp.json")),
        ),
    ),
    # The npm package `cursor-agent` is not Cursor's.
    "cursor": Agent(
        "Cursor",
        "cursor",
        "cursor-agent",
        None,
        None,
        "CURSOR_API_KEY",
        folder=".cursor",
        alias="agent",
        signs=(".cursor", ".cursorrules"),
        installer="https://cursor.com/install",
    ),
}
DEFAULT_AGENT = "claude-code"
# No suite could ever use these agents' names or variables. The list never grows: a suite may already use
# those of a later agent.
RESERVED_AGENTS = ("claude-code", "codex", "gemini", "opencode", "cursor")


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
