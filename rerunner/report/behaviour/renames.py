"""Follows the change's renames, so that opening or editing a moved file is one habit on both sides."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from posixpath import dirname

from rerunner.grading.behaviour import ROOT_FOLDER, BehaviourKind
from rerunner.repo.sides import Sides
from rerunner.runs.records import Run, TaskResult


def with_head_names(tasks: Sequence[TaskResult], sides: Sides) -> tuple[TaskResult, ...]:
    """The tasks, with the paths in each run's `behaviour` as head has them."""
    if not (sides.renames and tasks):
        return tuple(tasks)
    moves: dict[BehaviourKind, Mapping[str, str]] = {
        "read": sides.renames,
        "denial": sides.renames,
        "edit": _moved_folders(sides),
    }

    def followed(run: Run) -> Run:
        # Head's runs too: a task that starts from an older commit has the old names on both sides.
        behaviour = run.behaviour and {
            kind: tuple(sorted({moves.get(kind, {}).get(name, name) for name in names}))
            for kind, names in run.behaviour.items()
        }
        return replace(run, behaviour=behaviour)

    return tuple(replace(task, runs=tuple(map(followed, task.runs))) for task in tasks)


def _moved_folders(sides: Sides) -> dict[str, str]:
    """Each folder that is gone, and the one that most of its files went to."""
    moves = Counter((dirname(old), dirname(new)) for old, new in sorted(sides.renames.items()))
    gone = (
        pair for pair, _ in reversed(moves.most_common()) if pair[0] and not sides.head.tree.is_dir(pair[0])
    )
    return {old: new or ROOT_FOLDER for old, new in gone}
