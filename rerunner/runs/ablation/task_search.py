"""Applies the ablation's search to one task and one agent: what is measured, and which runs come next."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress

from rerunner.repo.tree import Tree
from rerunner.runs.ablation.handbook import HandbookPiece, pieces_of
from rerunner.runs.ablation.trials import AblationTrials, TrialRuns
from rerunner.runs.plan import Arm, PendingRun
from rerunner.runs.records import Run
from rerunner.runs.root_cause.explain import Target
from rerunner.stats.ablation import FIRST_RUNS, FIRST_TRIALS, Effect, OutOfRuns, Trial, expected_runs, search
from rerunner.stats.cause_search import Score

# Beyond what a search takes if every piece is needed: room for candidates that are not confirmed.
_SPARE_RUNS = 120


class TaskSearch:
    """Asks for one task's runs in rounds.

    Each round replays the search on the runs so far, up to the first that is missing. So tasks go side by
    side, and a resume or a dry run is the same replay on cached runs.
    """

    def __init__(self, whole: Arm, tree: Tree, trials: AblationTrials, searches: int) -> None:
        self.whole, self.task = whole, whole.task
        self._tree, self._trials, self._searches = tree, trials, searches
        self.pieces = pieces_of(whole, tree)
        self.removable = [piece for piece in self.pieces if not (piece.never_loads or piece.stays)]
        self.most_runs = expected_runs(len(self.removable), len(self.removable)) + _SPARE_RUNS
        # Those that loaded. All that could have, until the runs with the whole handbook are in.
        self.tried: list[HandbookPiece] = self.removable
        self.effects: list[Effect] = []
        # The task and the expectations, each with its score with the whole handbook. None until that is in.
        self.baseline: Mapping[str, Score] | None = None
        self.pending: list[PendingRun] = []
        self.hit_its_limit = False
        self._targets: dict[str, Target] = {}
        self._asked: dict[TrialRuns, int] = {}

    @property
    def runs(self) -> list[Run]:
        """The runs that the search has asked for and got."""
        return [run for trial, count in self._asked.items() for run in trial.first(count)]

    def advance(self) -> list[PendingRun]:
        """Takes the search as far as its runs allow, and returns those that it needs next."""
        self.pending, self._asked = [], {}
        self.effects = [Effect("not-reached", why_not_reached="budget")] * len(self.tried)
        if self.removable:
            with suppress(OutOfRuns):
                self._measure_whole()
                self.effects = search(len(self.tried), self._play, self._searches)
        return self.pending

    def _measure_whole(self) -> None:
        """Learns from the runs with the whole handbook which pieces load, and what can be measured."""
        runs = [run for made in self._runs_of(FIRST_TRIALS, FIRST_RUNS) for run in made]
        ended = [run for run in runs if run.counted and run.outcome != "errored"]
        targets = _targets(self.task.id, ended)
        scores = {name: target.score(runs) for name, target in targets.items()}
        loaded = [p for p in self.removable if not ended or p.may_have_loaded(ended, self._tree)]
        self.baseline, self.tried = scores, loaded
        # What never passes has nothing to lose, so more runs would tell nothing.
        self._targets = {name: target for name, target in targets.items() if scores[name].passed}
        if not self._targets:
            self.effects = [Effect("not-reached", why_not_reached="never-passed")] * len(self.tried)
            raise OutOfRuns

    def _play(self, trials: Sequence[Trial], count: int) -> list[dict[str, Score]]:
        made = self._runs_of(trials, count)
        return [{name: target.score(runs) for name, target in self._targets.items()} for runs in made]

    def _runs_of(self, trials: Sequence[Trial], count: int) -> list[list[Run]]:
        """Each trial's first runs. Raises OutOfRuns if some are missing, and lists those in `pending`."""
        wanted = [
            self._trials.get(self.whole, frozenset(self.tried[i].removal for i in each.removed), each.fresh)
            for each in trials
        ]
        asked = self._asked | {trial: max(count, self._asked.get(trial, 0)) for trial in wanted}
        if sum(asked.values()) > self.most_runs:
            self.hit_its_limit = True
            raise OutOfRuns
        self._asked = asked
        self.pending = [pending for trial in wanted for pending in trial.missing(count)]
        if self.pending:
            raise OutOfRuns
        return [trial.first(count) for trial in wanted]


def _targets(task_id: str, runs: Sequence[Run]) -> dict[str, Target]:
    """What a task's runs measure, by the names for `needed_by`: its outcome, and each suite-wide entry."""
    own = dict.fromkeys(grade.name for run in runs for grade in run.grades if grade.passed is not None)
    shared = (grade.name for run in runs for grade in run.suite_grades if grade.passed is not None)
    targets = {task_id: Target(tuple(own), "task")} if own else {}
    if len(own) > 1 and 2 * targets[task_id].score(runs).passed < len(runs):
        # One grade that mostly fails would hide the drop of another.
        targets = {f"{task_id}: {name}": Target((name,), "grade") for name in own}
    return targets | {name: Target((name,), "entry") for name in shared}
