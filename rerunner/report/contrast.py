"""Finds the loaded file or action that best separates a task's failing runs from its passing ones.

It is reported as an observation, never as a cause.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from rerunner.common.text import plural
from rerunner.runs.records import Run, TaskResult
from rerunner.stats.verdict import ALPHA, p_lower


class _Correlate(NamedTuple):
    """Something that was seen in some of the runs and not in the others."""

    # How often chance alone would have it follow the outcome this closely.
    chance: Fraction
    words: str


def best_correlate(task: TaskResult) -> str | None:
    """The loaded file that best follows the outcome, and anything the agent did that follows it better."""
    ended = [run for run in task.runs if run.outcome in ("passed", "failed")]
    loading = [each for each in _correlates(ended, _loaded) if each.chance < ALPHA][:1]
    actions = _correlates(ended, _actions)
    # An agent does many things, and one of them is bound to fit. So the level is divided by their number.
    doing = [each for each in actions[:1] if each.chance < ALPHA / len(actions)]
    if loading and doing and doing[0].chance >= loading[0].chance:
        doing = []
    return "; ".join(each.words for each in loading + doing) or None


def _loaded(run: Run) -> set[str] | None:
    return None if run.loaded is None else {f"`{file.path}` loaded" for file in run.loaded}


def _actions(run: Run) -> set[str] | None:
    if run.tools is None:
        return None
    return {
        *(f"`{path}` was opened" for path in run.opened or ()),
        *(f"`{name}` was called" for name, times in run.tools.items() if times),
    }


def _correlates(runs: Sequence[Run], seen_in: Callable[[Run], set[str] | None]) -> list[_Correlate]:
    """The closest first, of those that vary among the runs that observed them."""
    observed = [(run, seen) for run in runs if (seen := seen_in(run)) is not None]
    among = [run for run, _ in observed]
    holders: dict[str, list[Run]] = {}
    for run, seen in observed:
        for subject in seen:
            holders.setdefault(subject, []).append(run)
    return sorted(
        _correlate(subject, held, among) for subject, held in holders.items() if len(held) < len(among)
    )


def _correlate(subject: str, held: Sequence[Run], among: Sequence[Run]) -> _Correlate:
    good, passing = (sum(run.outcome == "passed" for run in runs) for runs in (held, among))
    bad, failing = len(held) - good, len(among) - passing
    words = (
        f"{subject} in {good} of {plural(passing, 'passing run')} "
        f"and {bad} of {plural(failing, 'failing one')}"
    )
    side = held[0].side
    # Then it stands for the whole change, and tells no more than the verdict does.
    if held == [run for run in among if run.side == side]:
        words += f" (that is, on {side} only)"
    chance = min(p_lower(good, passing, bad, failing), p_lower(bad, failing, good, passing))
    return _Correlate(chance, words)
