"""Works out what loaded and what was read in one attempt, from the agent's record and its requests."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from rerunner import agents
from rerunner.agents.file_lines import tree_lines
from rerunner.agents.installed_reads import installed_in_conversation
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.observation import LoadedFile, Observation
from rerunner.agents.reads import reads
from rerunner.agents.shell_reads import files_matching
from rerunner.common.values import Table, distinct
from rerunner.context.change import OFFERED_KINDS
from rerunner.context.model import ContextItem
from rerunner.gateway.protocols.conversation import Conversation
from rerunner.repo.patterns import matches_from_root
from rerunner.repo.tree import Tree
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import Arm


class Loading:
    """Tracks which context files reach the model during one attempt."""

    def __init__(self, arm: Arm, inputs: ReviewInputs) -> None:
        self.conversation = Conversation()
        self._arm, self._inputs = arm, inputs
        self._tree = arm.tree
        self._in_requests: dict[str, LoadedFile] = {}
        # None until a request has listed what is on offer.
        self._offered: set[str] | None = None

    def watch(self, body: Table, protocol: str, spec: LaunchInputs) -> None:
        """Notes a model request. The request waits for this, so texts are searched only after the run."""
        self.conversation.add(body, protocol)
        runner = self._arm.agent.runner
        for file in runner.loaded_in_request(body, spec) if runner else ():
            self._in_requests.setdefault(file.path, file)
        is_asked = spec.installation or self._arm.task.trigger
        if runner and is_asked and (offer := runner.offered_in_request(body)):
            self._offered = {*(self._offered or ()), *offer.names}

    def not_offered(self) -> tuple[str, ...] | None:
        """The installed skills that no request offered. None if that was not seen."""
        installation = self._arm.installation
        return installation.not_offered(self._offered) if installation and self._offered is not None else None

    def skill_offered(self) -> bool | None:
        """Whether a request offered the skill of the task's trigger. None if that was not seen."""
        trigger = self._arm.task.trigger
        return any(map(trigger.is_called, self._offered)) if trigger and self._offered is not None else None

    def has_fired(self, spec: LaunchInputs) -> bool:
        """Whether the requests so far show that the skill of the task's trigger was used."""
        if not (trigger := self._arm.task.trigger):
            return False
        return any(map(trigger.is_called, self.names_used(self.joined(Observation("finished"), spec))))

    def joined(self, seen: Observation, spec: LaunchInputs | None) -> Observation:
        """Completes the agent's own record with what its requests show was loaded and read."""
        runner, tree = self._arm.agent.runner, self._tree
        requested = self.conversation.parts
        parts = requested or seen.conversation
        loaded = [*(seen.loaded or ()), *list(self._in_requests.values())]
        claimed = seen.opened and distinct(
            p for name in seen.opened for p in [*files_matching(tree, name)] or [name]
        )
        seen = replace(seen, opened=claimed, conversation=())
        # An agent's own log has no system prompts, which is where a subagent's text would be.
        loaded += [] if requested else self._named(seen.used)
        if not (runner and spec and parts):
            is_observed = seen.loaded is not None or self._in_requests
            return replace(seen, loaded=self._real(loaded) if is_observed else None)
        items = _items(self._arm.agent.loads_like, tree, spec.cwd)
        files = self._real([*loaded, *runner.loaded_in_conversation(parts, spec, items)])
        found = reads(parts, spec, [file.path for file in files], self._watched(items))
        # The agent's word is taken only where the requests cannot show the file's text.
        is_all_seen = requested and self.conversation.is_complete
        unchecked = (
            path
            for path in claimed or ()
            if not (is_all_seen and tree.is_file(path) and tree_lines(tree).of(path).every)
        )
        used, installed = installed_in_conversation(parts, spec, runner)
        return replace(
            seen,
            loaded=self._real([*files, *used]),
            opened=distinct([*found.opened, *unchecked, *installed.opened]),
            glimpsed=distinct([*found.glimpsed, *installed.glimpsed]),
        )

    def names_used(self, seen: Observation) -> tuple[str, ...]:
        """The names of the skills, commands and subagents whose files loaded because they were used."""
        paths = {file.path for file in seen.loaded or () if file.why == "use"}
        items = _items(self._arm.agent.loads_like, self._tree, self._arm.task.cwd) if paths else ()
        names = [item.name for item in items if item.path in paths]
        if installation := self._arm.installation:
            names += (
                n for item in installation.items if item.path in paths for n in installation.names_of(item)
            )
        return distinct(names)

    def _named(self, used: Sequence[str]) -> list[LoadedFile]:
        """Finds the files of the skills, commands and subagents that the agent says it used."""
        items = _items(self._arm.agent.loads_like, self._tree, self._arm.task.cwd) if used else ()
        return [
            LoadedFile(item.path, "use")
            for item in items
            if item.kind in OFFERED_KINDS and item.when != "never" and item.name in used
        ]

    def _watched(self, items: Sequence[ContextItem]) -> list[str]:
        """Lists the files to look for, base's too: one that head no longer imports may arrive another way."""
        arm = self._arm
        on_base = self._inputs.context(arm.agent.loads_like, "base", arm.task.cwd).items
        return [
            *(item.path for item in (*items, *on_base) if item.is_file),
            *_expected(self._tree, arm.task.expect_loaded),
        ]

    def _real(self, loaded: Iterable[LoadedFile]) -> tuple[LoadedFile, ...]:
        """Resolves symlinks among the loaded files, and drops repeats."""
        files: dict[str, LoadedFile] = {}
        for file in loaded:
            path = self._tree.resolve_file(file.path) or file.path
            files.setdefault(path, LoadedFile(path, file.why))
        return tuple(sorted(files.values(), key=lambda file: file.path))


@lru_cache(maxsize=16)
def _items(agent: str, tree: Tree, cwd: str) -> tuple[ContextItem, ...]:
    return agents.loader(agent).load(tree, cwd).items


@lru_cache(maxsize=64)
def _expected(tree: Tree, patterns: tuple[str, ...]) -> list[str]:
    """Lists the files that match a task's `expect_loaded`."""
    return [path for pattern in patterns for path in tree.entries if matches_from_root(pattern, path)][:1000]
