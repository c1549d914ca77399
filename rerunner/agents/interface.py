"""The interface between the runs and an agent: find credentials, launch it, read its output."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Protocol

from rerunner.common.records import record

if TYPE_CHECKING:
    from rerunner.agents.hidden_settings import HiddenSetting
    from rerunner.agents.observation import LoadedFile, Observation, Offer
    from rerunner.agents.output import AgentOutput
    from rerunner.agents.packages import Installation, Package
    from rerunner.common.values import Table
    from rerunner.context.model import Context, ContextItem
    from rerunner.gateway.actions import Action, ScriptedCall
    from rerunner.gateway.forwarding import Forwarding
    from rerunner.gateway.protocols.conversation import Part
    from rerunner.repo.tree import Tree


@record
class RunPaths:
    """A run's directories, as its steps see them."""

    root: PurePosixPath

    @property
    def workspace(self) -> PurePosixPath:
        return self.root / "workspace"

    @property
    def home(self) -> PurePosixPath:
        return self.root / "home"

    @property
    def notes(self) -> PurePosixPath:
        """For the agent alone: its settings, credentials and logs. Emptied before the check."""
        return self.root / "notes"


@record
class ModelAccess:
    """How an agent reaches its model: through the gateway, or directly with `env` and `files`."""

    # The variable that the credentials came from, for messages.
    source: str
    forwarding: Forwarding | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Variable name to the content of the file that it must point at.
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)


@record
class Endpoint:
    """The gateway's address and the token that one run uses there."""

    url: str
    token: str = field(repr=False)


@record
class LaunchInputs:
    """Everything that an agent's `launch` needs to know about one run."""

    executable: str
    tree: Tree
    cwd: str
    prompt: str
    model: str | None
    max_turns: int
    # None when the gateway holds the budget for an agent that would keep its own.
    max_budget_usd: float | None
    run_paths: RunPaths
    # None when the model is scripted.
    access: ModelAccess | None
    # None when the agent connects directly.
    endpoint: Endpoint | None
    # For a probe: send MCP tools' descriptions at once, where the agent would hold them back.
    shows_tools: bool = False
    # Every prompt is approved. If not, the agent does only what the repository's own settings allow.
    approves: bool = True
    # The skills and plugins that the task installs. None if it installs none.
    installation: Installation | None = None
    # For a trigger of an installed skill: list each skill's description, where the agent would leave it out.
    shows_descriptions: bool = False


@record
class Launch:
    """The command, input, environment and files that start an agent."""

    argv: tuple[str, ...]
    stdin: str
    env: Mapping[str, str] = field(repr=False)
    # Files to write first, by their path as the agent sees it.
    files: Mapping[PurePosixPath, str] = field(default_factory=dict, repr=False)
    # A shell script for after the run, which takes back what the agent's own program left in the workspace.
    tidy: str = ""
    # Whether its output so far shows that it has answered, and only waits for shells in the background.
    only_waits: Callable[[str], bool] | None = None
    # Installed files to write first: each one's path from the run's root, git mode and content.
    copies: tuple[tuple[str, str, bytes], ...] = field(default=(), repr=False)


class AccessFinder(Protocol):
    """Finds an agent's credentials in the environment."""

    def __call__(self, environ: Mapping[str, str], model: str | None = None) -> ModelAccess:
        """Raises CannotRun, saying what to set, when there are no credentials for `model`."""


class ToolCallBuilder(Protocol):
    """Translates the scripted model's actions into an agent's tool calls."""

    def __call__(self, action: Action, workspace: PurePosixPath) -> ScriptedCall:
        """A scripted action in the agent's own tools."""


@record(kw_only=True)
class AgentRunner:
    """The functions that run one agent and read what it did. Each `running` module has one, `RUNNER`."""

    # The gateway's name for the protocol that it speaks to a scripted model. None: it cannot be aimed at one.
    protocol: str | None
    # Its own files under HOME, which a `setup` must not be able to leave there.
    home_files: tuple[str, ...]
    # A regular expression for the name of every variable that `access` reads.
    credentials: str
    # Whether it keeps to `max_turns` and `max_budget_usd` by itself. If not, the gateway holds it to them.
    has_limits: bool = False
    access: AccessFinder
    # Adds a skill or plugin to an installation, where this agent's users would have it. Fetches nothing.
    install: Callable[[Package, Installation], None]
    launch: Callable[[LaunchInputs], Launch]
    observe: Callable[[AgentOutput], Observation]
    # The instruction files that a model request shows to have loaded.
    loaded_in_request: Callable[[Table, LaunchInputs], Iterable[LoadedFile]]
    # The same for what all of a run's requests show, such as skills used. It gets the context's items.
    loaded_in_conversation: Callable[
        [Sequence[Part], LaunchInputs, Sequence[ContextItem]], Iterable[LoadedFile]
    ] = lambda parts, spec, items: ()
    # None for a side request, which is not the agent's own turn.
    offered_in_request: Callable[[Table], Offer | None]
    tool_call: ToolCallBuilder
    # The settings of a tree, its context and a starting directory whose effect a run may not show.
    hidden_settings: Callable[[Tree, Context, str], Iterable[HiddenSetting]]
