"""Turns the trials of an ablation into arms, and holds their runs, fresh or from the cache."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from posixpath import dirname

from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.grading.evidence import read_evidence
from rerunner.repo.workspace import Snapshot
from rerunner.runs import plan
from rerunner.runs.cache import RunCache, copy_cached_files
from rerunner.runs.cache_keys import arm_key, digest
from rerunner.runs.engine import RunEngine
from rerunner.runs.judging.judge import Case
from rerunner.runs.judging.queue import JudgeQueue
from rerunner.runs.options import RunOptions
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.ready_agents import ReadyAgent
from rerunner.runs.records import Run
from rerunner.runs.removal import Removal, without
from rerunner.runs.results.run_file import masked_for_cache
from rerunner.runs.variants import Variant


@record(eq=False)
class TrialRuns:
    """One trial of one task: its arm, and the runs that it has, by number."""

    arm: Arm
    removed: frozenset[Removal]
    # 0 in the search, else the number of a confirmation.
    batch: int
    cache: RunCache
    runs: dict[int, Run]

    def first(self, count: int) -> list[Run]:
        return [self.runs[number] for number in range(1, count + 1) if number in self.runs]

    def missing(self, count: int) -> list[PendingRun]:
        return [PendingRun(self.arm, number) for number in range(1, count + 1) if number not in self.runs]


class AblationTrials:
    """The trials of all tasks. The whole handbook runs as base, and the handbook less something as head."""

    def __init__(
        self,
        engine: RunEngine,
        options: RunOptions,
        ready: Callable[[str, Variant], ReadyAgent],
        judging: JudgeQueue | None,
    ) -> None:
        self._engine, self._options, self._ready, self._judging = engine, options, ready, judging
        self._trials: dict[tuple[Arm, frozenset[Removal], int], TrialRuns] = {}
        self._by_arm: dict[Arm, TrialRuns] = {}
        self._snapshots: dict[tuple[frozenset[Removal], str | None, str | None], Snapshot] = {}

    def get(self, whole: Arm, removed: frozenset[Removal], batch: int) -> TrialRuns:
        """The trial of `whole`'s task without `removed`, with what the cache has of it."""
        if (whole, removed, batch) not in self._trials:
            number = 1 + sum(arm is whole for arm, *_ in self._trials)
            arm = replace(
                self._without(whole, removed) if removed else whole,
                folder=f"{dirname(whole.folder)}/trial{number}",
            )
            cache = self._cache(arm, batch)
            trial = TrialRuns(arm, removed, batch, cache, self._cached_runs(arm, cache))
            self._trials[whole, removed, batch] = self._by_arm[arm] = trial
        return self._trials[whole, removed, batch]

    def record(self, arm: Arm, run: Run) -> Sequence[PendingRun]:
        """Takes a finished run from the scheduler and caches it. What follows is decided between rounds."""
        trial = self._by_arm[arm]
        trial.runs[run.number] = run
        # A custom agent's script may have been edited since the key was made.
        if (shown := masked_for_cache(run, self._engine.secrets)) and (
            self._key(arm, trial.batch) == trial.cache.head_key
        ):
            trial.cache.keep(shown, self._options.out)
        return ()

    def write_down(self) -> None:
        """Puts the cached runs beside the fresh ones, and says in each run's folder what it lacked."""
        out = self._options.out
        for trial in self._trials.values():
            names = sorted(mask(each.name, self._engine.secrets) for each in trial.removed)
            text = json.dumps({"without": names, "confirms": bool(trial.batch)}, indent=1)
            for run in trial.runs.values():
                folder = PendingRun(trial.arm, run.number).folder
                if run.cached:
                    copy_cached_files(run, out, folder)
                with suppress(OSError):  # a full disk must not cost the report too
                    (out / folder / "trial.json").write_text(text)

    def _without(self, whole: Arm, removed: frozenset[Removal]) -> Arm:
        inputs, task = self._engine.inputs, whole.task
        tree = without(inputs.repository, inputs.base.tree, removed)
        label = f"without {len(removed)}" if len(removed) > 1 else "without one"
        inputs = replace(inputs, head=replace(inputs.head, tree=tree, label=label))
        (comparison,) = plan.comparisons(inputs, [(task, whole.agent.name)], self._ready)
        # Trials that share a snapshot share its workspace and its `setup`.
        place = removed, task.start_from, task.check_files_from
        snapshot = (
            whole.snapshot if task.install else self._snapshots.setdefault(place, comparison.head.snapshot)
        )
        return replace(comparison.head, base=whole, snapshot=snapshot, scaffold=whole.scaffold)

    def _key(self, arm: Arm, batch: int) -> str:
        """Each batch has a key of its own, so that no run of the search can confirm its own finding."""
        options = self._options
        return digest("ablation", arm_key(arm, self._engine, options), batch) if options.cache else ""

    def _cache(self, arm: Arm, batch: int) -> RunCache:
        key = self._key(arm, batch)
        return RunCache(
            self._options.cache,
            key,
            key,
            alone=self._options.jobs == 1,
            task=arm.task,
            suite_entries=arm.suite_entries,
            judged=self._judging.judged if self._judging else None,
        )

    def _cached_runs(self, arm: Arm, cache: RunCache) -> dict[int, Run]:
        """An arm's cached runs, once the judge has ruled on any statement that is new to them."""
        if self._judging and arm.task.rubric and not self._options.dry_run:
            folders = {Path(run.files): number for number, run in cache.own(arm.side).items() if run.files}
            cases = [
                Case(arm.task, number, folder, evidence)
                for folder, number in folders.items()
                if (evidence := read_evidence(folder))
            ]
            self._judging.catch_up(cases, self._options.cleanup)
        return cache.own(arm.side)
