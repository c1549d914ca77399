"""What tells a task's failing runs from its passing ones. An observation, never a cause."""

from __future__ import annotations

from collections import Counter

from rerunner.runs.records import TaskResult
from rerunner.stats.verdict import ALPHA, p_lower
from rerunner.text import plural


def telling_file(task: TaskResult) -> str | None:
    """The file whose loading best follows the outcome, if it does so more closely than chance often would."""
    observed = [run for run in task.runs if run.outcome != "errored" and run.loaded is not None]
    passing, failing = ([run for run in observed if run.outcome == each] for each in ("passed", "failed"))
    good, bad = (
        Counter(file.path for run in runs for file in run.loaded or ()) for runs in (passing, failing)
    )
    if not passing or not failing or not (paths := sorted(good | bad)):
        return None
    chances = {
        path: min(
            p_lower(good[path], len(passing), bad[path], len(failing)),
            p_lower(bad[path], len(failing), good[path], len(passing)),
        )
        for path in paths
    }
    path = min(paths, key=chances.__getitem__)
    if chances[path] >= ALPHA:
        return None
    return (
        f"`{path}` loaded in {good[path]} of {plural(len(passing), 'passing run')} "
        f"and {bad[path]} of {plural(len(failing), 'failing one')}"
    )
