"""The records that describe what one agent would load from one tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from rerunner.common.records import record
from rerunner.context.change import ItemKind, When
from rerunner.context.globs import glob_matches, scope_matches
from rerunner.repo.tree import is_within

BYTES_PER_TOKEN = 4
# The `topic` of a problem that keeps a skill out of an agent's list.
UNLISTED = "unlisted"


def estimate_tokens(text: str) -> int:
    """Estimates a text's tokens from its size in bytes."""
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)


@record
class Trigger:
    """Touching a file under `directory` loads the item; with `patterns`, only a file that they match."""

    directory: str
    # As in .gitignore, relative to `directory`, in any letter case.
    patterns: tuple[str, ...] = ()
    # The patterns are a shell's instead, and match the whole path from `directory`.
    whole_path: bool = False
    # Only the agent's own tool for reading fires it, and a run's `touched` also has other ways.
    reads_only: bool = False

    def fires(self, touched: str) -> bool:
        """Whether touching this path loads the item."""
        if not is_within(touched, self.directory):
            return False
        relative = touched[len(self.directory) :].lstrip("/")
        if self.whole_path and self.patterns:
            return any(glob_matches(pattern, relative) for pattern in self.patterns)
        return not self.patterns or scope_matches(self.patterns, relative)


class Capability(NamedTuple):
    """Something that configuration lets the agent do, or keeps it from doing."""

    # How a callout begins when it is gained, or the restriction lifted: "Allows", "No longer denies".
    words: str
    subject: str = ""
    restricts: bool = False
    # The words of a stricter restriction, which may take this one's place without a callout.
    outdone_by: str | None = None


@record(kw_only=True)
class ContextItem:
    """One file, setting, hook or server of the context, with when and why it loads."""

    kind: ItemKind
    name: str
    # The real file, behind any symlink.
    path: str
    when: When
    why: str
    bytes: int = 0
    # Estimated, for all of the item once it has loaded.
    tokens: int = 0
    truncated: bool = False
    # For one that is truncated: how many characters arrive.
    cut_at: int | None = None
    # Estimated, for what is paid at every start: all of it, a skill's description, or nothing.
    start_tokens: int = 0
    # The whole file with "\n" line ends, or the JSON of a setting, hook or server. Empty past the size limit.
    text: str = ""
    # For an item that loads on touch: any one of them loads it.
    triggers: tuple[Trigger, ...] = ()
    # For an import: the file and line that bring it in.
    imported_by: tuple[str, int] | None = None
    # A few words for a table: a rule's paths, a setting's value.
    detail: str | None = None
    capabilities: tuple[Capability, ...] = ()
    # For a skill: the model is shown its name, and not its description.
    hides_description: bool = False

    @property
    def is_file(self) -> bool:
        """False for what is only an entry in a configuration file."""
        return self.kind not in ("mcp_server", "setting", "hook")

    @property
    def is_script(self) -> bool:
        """Whether it is a whole file of configuration that is in effect, such as a hook's script."""
        return not self.is_file and self.name == self.path and self.when != "never"

    def never(self, why: str) -> ContextItem:
        """Returns a copy that never loads, for the reason `why`."""
        return replace(self, when="never", why=why, start_tokens=0, truncated=False, cut_at=None, triggers=())


@record(kw_only=True)
class Reference:
    """A place in the context that points at a path."""

    # A "command" is a word of a hook's or a server's command line; a "mention" is a path in prose or code.
    # An "entry" is a path or a glob in a list of files to load, once for each file that it matches.
    # A "component" is a path in the manifest of a plugin or a marketplace; a "bundled" file is named
    # in a text through the variable for its plugin's or its skill's folder.
    kind: Literal["import", "entry", "link", "symlink", "command", "mention", "component", "bundled"]
    # The file that holds it. 1-based, end excluded; a symlink has no line.
    path: str
    line: int | None = None
    column: int | None = None
    end_column: int | None = None
    written: str
    # What it names, from the repository's root, whether or not that exists. None if it lies outside.
    target: str | None
    # For an import: why the agent passes over it although the target may exist, as a clause.
    skipped: str | None = None
    # The agent takes it for an import, but its author hardly did: it stands in a code span, say.
    incidental: bool = False
    # For a command: it copes without the file, because it tests for it first or writes it.
    optional: bool = False
    # For a command: it starts the file by its path, with no interpreter.
    needs_run_bit: bool = False
    # With `needs_run_bit`: it is an MCP server's command, and not a hook's.
    starts_server: bool = False
    # For a hook's command: the agent takes a failure to start for a refusal.
    fails_closed: bool = False
    # False when we do not know how the agent resolves it. If it leads nowhere, that only warns.
    certain: bool = True
    # Certain as well, for a team that has declared this agent.
    certain_if_declared: bool = False


@record(kw_only=True)
class Problem:
    """A fault that a loader found in an agent's file, for a check to report."""

    kind: Literal["invalid", "size", "no-effect"]
    path: str
    line: int | None = None
    column: int | None = None
    # What is wrong and what the agent does about it, and how to mend it.
    message: str
    fix: str
    # False for advice, and for whatever we are not sure of.
    certain: bool
    # Tells it from the file's other problems, and stays the same when its line moves.
    identity: str
    # A file's problems that share one are reported together.
    cause: str = ""
    # The cause is one for all files that have it, as a budget is that they share.
    across_files: bool = False
    # Set where other agents' loaders may say the same of this file in other words.
    topic: str = ""
    # Certain as well, for a team that has declared this agent.
    certain_if_declared: bool = False
    # A misspelled key or hook event.
    misspelled: bool = False
    # Advice that is given once, to the change that brings it about.
    only_when_new: bool = False
    # With `only_when_new`: a name that base's file must have held as well, so that it worked there.
    only_if_base_wrote: str | None = None


@record(kw_only=True)
class Context:
    """Everything that one agent would load from one tree and starting directory."""

    agent: str
    # Named by `--agent` or the suite, and not just found in the repository. The checks set it.
    declared: bool = False
    # In the order of loading. Holds what could load as well as what did, and what never will.
    items: tuple[ContextItem, ...] = ()
    # Files whose body reaches the model, given the starting directory and the touched files.
    loaded: tuple[str, ...] = ()
    # The model that the repository's own settings pin.
    model: str | None = None
    # The imports, symlinks and commands that the loader met. Links and mentions are in `references.py`.
    references: tuple[Reference, ...] = ()
    problems: tuple[Problem, ...] = ()
    # Folders that belong to the context whole, such as a skill's. At the root, single files too.
    folders: tuple[str, ...] = ()
    # For what is published: its folder. It runs in another project, so no path outside that is judged.
    root: str | None = None
    # Files that only look like context, each with why the agent passes it by. Neither diffed nor checked.
    lookalikes: tuple[ContextItem, ...] = ()
    # Files that may or may not load, by something that no tree tells. `loaded` has one of the outcomes.
    by_chance: frozenset[str] = frozenset()
    # Items that only a product which we cannot run reads. They are shown, start no run and never block.
    documented: frozenset[str] = frozenset()

    def is_sure_of(self, fault: Problem | Reference) -> bool:
        """Whether `fault` may block, for this team."""
        return fault.certain or (fault.certain_if_declared and self.declared)
