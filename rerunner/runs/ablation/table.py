"""Joins the searches of all tasks and agents into one row for each piece of the handbook."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rerunner.common.masking import mask
from rerunner.runs.ablation.handbook import HandbookPiece
from rerunner.runs.ablation.task_search import TaskSearch
from rerunner.runs.records import Ablated
from rerunner.runs.removal import Removal
from rerunner.stats.ablation import Effect, combine


def ablation_table(
    searches: Sequence[TaskSearch], secrets: Sequence[str], is_dry_run: bool = False
) -> tuple[Ablated, ...]:
    """The rows, in the order in which the pieces load."""
    found: dict[Removal, list[HandbookPiece]] = defaultdict(list)
    for piece in (piece for search in searches for piece in search.pieces):
        found[piece.removal].append(piece)
    places = {removal: place for place, removal in enumerate(found)}
    names = [mask(_name(removal, list(found)), secrets) for removal in found]
    effects: dict[Removal, list[Effect]] = defaultdict(list)
    for search in searches:
        for piece, effect in zip(search.tried, search.effects, strict=True):
            others = tuple(places[search.tried[place].removal] for place in effect.together_with)
            effects[piece.removal].append(replace(effect, together_with=others))

    def row(removal: Removal) -> Ablated:
        effect, reason = combine(effects[removal]), None
        why = "dry-run" if is_dry_run and effect.why_not_reached == "budget" else effect.why_not_reached
        if not effects[removal]:
            reason = _why_untried(found[removal])
            if any(piece.stays and not piece.never_loads for piece in found[removal]):
                why = None
        return Ablated(
            piece=names[places[removal]],
            tokens=max(piece.tokens for piece in found[removal]),
            status=effect.status,
            needed_by=tuple(mask(name, secrets) for name in effect.needed_by),
            together_with=tuple(names[place] for place in effect.together_with),
            missed_drop=effect.missed_drop and round(effect.missed_drop, 4),
            evidence=tuple(replace(each, measure=mask(each.measure, secrets)) for each in effect.evidence),
            why_not_reached=why,
            reason=reason and mask(reason, secrets),
        )

    return tuple(map(row, found))


def _name(removal: Removal, everything: Sequence[Removal]) -> str:
    """A piece's name, with its file if another has the same name."""
    is_shared = sum(other.name == removal.name for other in everything) > 1
    return f"{removal.name} in {removal.paths[0]}" if is_shared else removal.name


def _why_untried(pieces: Sequence[HandbookPiece]) -> str | None:
    """Says why no task removed a piece. `pieces` has it as each task found it."""
    if not (loading := [piece for piece in pieces if not piece.never_loads]):
        return pieces[0].never_loads
    return loading[0].stays or "Its text loaded in none of the first runs with the whole handbook."
