"""The root cause of one regressed task, as a table and a conclusion."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from rerunner.common.errors import CannotRun
from rerunner.common.masking import mask
from rerunner.common.processes import Cancelled
from rerunner.runs.engine import RunEngine
from rerunner.runs.plan import Comparison
from rerunner.runs.records import INTERRUPTED, PieceResult, TaskResult
from rerunner.runs.root_cause.pieces import ChangeSplit
from rerunner.runs.root_cause.reach import why_unreached
from rerunner.runs.root_cause.trials import Stopped, Trials
from rerunner.runs.scheduling.scheduler import Scheduler
from rerunner.stats.cause_search import Confirmation, Pieces, Score, search

_MOST_NAMED_IN_A_ROW = 6
_NOTHING_TO_TRY = "No piece of the change can have reached the model, so the drop may be chance."

_STOPPED_EARLY = "The search stopped early and names no cause:"


def explain(
    engine: RunEngine, scheduler: Scheduler, comparison: Comparison, result: TaskResult
) -> tuple[TaskResult, bool]:
    """The result with its root cause, and whether the search ran to its end."""

    def hide(text: str) -> str:
        return mask(text, engine.secrets)

    def names(chosen: Pieces) -> list[str]:
        return [hide(pieces[index].name) for index in sorted(chosen)]

    split = ChangeSplit(engine.inputs, comparison)
    # The result's own runs have their paths masked.
    runs = [*result.runs, *(run for arm in comparison.arms for run in scheduler.log.runs[arm])]
    reasons = {piece: why_unreached(engine.inputs, piece, split.items, runs) for piece in split.pieces}
    pieces = [piece for piece, reason in reasons.items() if not reason]
    skipped = tuple(PieceResult(hide(p.name), 0, 0, False, why) for p, why in reasons.items() if why)
    if not pieces:
        return replace(result, root_cause=skipped, root_cause_summary=_NOTHING_TO_TRY), True
    trials = Trials(engine, scheduler, comparison.head, split, pieces)
    base, head = (Score(counts.passed, counts.counted) for counts in (result.base, result.head))
    is_complete = True
    try:
        # A trial that the provider refuses is checked against base, whose runs may all have been cached.
        engine.preparation.build([comparison.base])
        confirmations = search(len(pieces), base, head, trials.play)
        summary = " ".join(
            _conclusion(each, names) for each in confirmations if each.holds or each is confirmations[0]
        )
    except (Stopped, Cancelled, CannotRun) as stop:
        why = INTERRUPTED if isinstance(stop, Cancelled) else hide(str(stop)).partition("\n")[0]
        confirmations, summary, is_complete = [], f"{_STOPPED_EARLY} {why}", False
    causes = {each.pieces for each in confirmations if each.holds and len(each.pieces) == 1}
    rows = (
        PieceResult(_row_name(names(chosen)), score.passed, score.runs, chosen in causes)
        for chosen, score in trials.searched().items()
    )
    return replace(result, root_cause=(*rows, *skipped), root_cause_summary=summary), is_complete


def _row_name(names: Sequence[str]) -> str:
    if len(names) <= _MOST_NAMED_IN_A_ROW:
        return " + ".join(names)
    return f"{names[0]} + … + {names[-1]} ({len(names)} pieces)"


def _conclusion(confirmation: Confirmation, names: Callable[[Pieces], list[str]]) -> str:
    named = " + ".join(f"`{name}`" for name in names(confirmation.pieces))
    restored, head = (f"{s.passed}/{s.runs}" for s in (confirmation.restored, confirmation.head))
    is_single = len(confirmation.pieces) == 1
    them = "it" if is_single else "them"
    fresh = f"on fresh runs, head passed {restored} with {them} restored and {head} without."
    if not confirmation.holds:
        doubt = "The drop may be chance, or too small to trace."
        return f"No cause was confirmed. The best candidate was {named}, but {fresh} {doubt}"
    if is_single:
        return f"The likely cause is {named}: {fresh}"
    return (
        f"No single piece was found to restore the task. The smallest set found that does is {named}: {fresh}"
    )
