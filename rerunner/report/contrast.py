"""What tells a task's failing runs from its passing ones. An observation, never a cause."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from rerunner.common.text import plural
from rerunner.runs.records import Run, TaskResult
from rerunner.stats.verdict import ALPHA, p_lower


class _Sign(NamedTuple):
    """Something that was seen in some of the runs and not in the others."""

    # How often chance alone would have it follow the outcome this closely.
    chance: Fraction
    words: str


def observation(task: TaskResult) -> str | None:
    """The loaded file that best follows the outcome, and anything the agent did that follows it better."""
    ended = [run for run in task.runs if run.outcome != "errored"]
    loading = [sign for sign in _signs(ended, _loaded) if sign.chance < ALPHA][:1]
    deeds = _signs(ended, _did)
    # An agent does many things, and one of them is bound to fit. So each must beat its share of the level.
    doing = [sign for sign in deeds[:1] if sign.chance < ALPHA / len(deeds)]
    if loading and doing and doing[0].chance >= loading[0].chance:
        doing = []
    return "; ".join(sign.words for sign in loading + doing) or None


def _loaded(run: Run) -> set[str] | None:
    return None if run.loaded is None else {f"`{file.path}` loaded" for file in run.loaded}


def _did(run: Run) -> set[str] | None:
    if run.tools is None:
        return None
    return {
        *(f"`{path}` was opened" for path in run.opened or ()),
        *(f"`{name}` was called" for name, times in run.tools.items() if times),
    }


def _signs(runs: Sequence[Run], seen_in: Callable[[Run], set[str] | None]) -> list[_Sign]:
    """The closest first, of those that vary among the runs that observed them."""
    observed = [(run, seen) for run in runs if (seen := seen_in(run)) is not None]
    among = [run for run, _ in observed]
    holders: dict[str, list[Run]] = {}
    for run, seen in observed:
        for subject in seen:
            holders.setdefault(subject, []).append(run)
    return sorted(_sign(subject, held, among) for subject, held in holders.items() if len(held) < len(among))


def _sign(subject: str, held: Sequence[Run], among: Sequence[Run]) -> _Sign:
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
    return _Sign(chance, words)
