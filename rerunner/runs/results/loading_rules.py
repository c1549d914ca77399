"""Checks `expect_loaded` and `must_not_load`. They can block, since they rest on what was seen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from rerunner.checks.finding import Finding
from rerunner.common.text import plural
from rerunner.context.model import ContextItem
from rerunner.repo.patterns import matches_from_root
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.plan import Arm
from rerunner.runs.records import SIDES, Run, SideName

EXPECTED = "expected-not-loaded"


def findings(inputs: ReviewInputs, arm: Arm, runs: Sequence[Run]) -> Iterator[Finding]:
    """Yields the findings of both loading rules for one task's runs."""
    for pattern in arm.task.expect_loaded:
        yield from _expected_not_loaded(inputs, arm, pattern, runs)
    yield from _forbidden_loaded(inputs, arm, runs)


def never_loaded(inputs: ReviewInputs, arm: Arm, runs: Sequence[Run]) -> list[str]:
    """Lists the `expect_loaded` entries that no run met: a typo, or a rule never triggered."""
    whole = _complete_runs(runs)
    return [
        p
        for p in arm.task.expect_loaded
        if whole and not any(_matching_files(inputs, arm, p, run) for run in whole)
    ]


def _expected_not_loaded(
    inputs: ReviewInputs, arm: Arm, pattern: str, runs: Sequence[Run]
) -> Iterator[Finding]:
    """Yields a finding if `pattern` loaded in every base run and in no head run."""
    base, head = ([run for run in _complete_runs(runs) if run.side == side] for side in SIDES)
    if not base or not head or not all(_matching_files(inputs, arm, pattern, run) for run in base):
        return
    # A head run that was cut short proves no absence, but what it did load, loaded.
    every_head = [run for run in runs if run.side == "head"]
    # Of a file that base got in full, a few lines do not make up for the rest.
    in_full = all(_matching_files(inputs, arm, pattern, run, in_full=True) for run in base)
    if any(_matching_files(inputs, arm, pattern, run, in_full) for run in every_head):
        return
    paths = sorted({path for run in base for path in _matching_files(inputs, arm, pattern, run)})
    names = {*paths, *(inputs.renames.get(path, path) for path in paths)}
    glimpses = (path for run in every_head for path in names.intersection(run.glimpsed or ()))
    glimpsed = any(map(_matcher(inputs, "head", pattern), glimpses))
    explanations = {path: _chance_explanation(inputs, arm, pattern, path, base, head) for path in paths}
    certain = [
        p
        for p in paths
        if not explanations[p] and all(p in _matching_files(inputs, arm, pattern, run) for run in base)
    ]
    path = (certain or paths)[0]
    message = f"In `{arm.task.id}`, `{path}` loaded in {len(base)} of {len(base)} base runs and no head run."
    if glimpsed:
        message += " On head, some of its text reached the model: a part of it, or a copy in another file."
    elif not certain:
        message += f" Chance can explain it: {explanations[path] or 'base varied too'}."
    yield Finding(
        check=EXPECTED,
        path=path,
        line=None,
        message=message,
        blocking=bool(certain) and not glimpsed,
        target=path,
        renamed_to=inputs.renames.get(path),
        fix=f"Make it load again, or change the task's `expect_loaded` in {inputs.suite.path}.",
        agent=arm.agent.name,
        task=arm.task.id,
    )


def _chance_explanation(
    inputs: ReviewInputs, arm: Arm, pattern: str, path: str, base: Sequence[Run], head: Sequence[Run]
) -> str | None:
    """Says how the agent's own choices could explain a file's absence on head, or None if they cannot."""
    moved = inputs.renames.get(path, path)
    on_head = moved if _matcher(inputs, "head", pattern)(moved) else path
    if arm.installation:
        is_there = on_head in arm.installation.files.values() or arm.tree.resolve_file(path)
        return "head has it too, and the agent chooses what to use" if is_there else None
    if not any(file.path == path for run in base for file in run.loaded or ()):
        return "on base the agent opened it by itself" if inputs.tree("head").resolve_file(on_head) else None
    if on_head in inputs.context(arm.agent.loads_like, "head", arm.task.cwd).by_chance:
        return "the order in which the file system lists the rules decides whether it loads"
    before, after = _item(inputs, arm, "base", path), _item(inputs, arm, "head", on_head)
    if before is None or after is None or before.when != after.when or after.when not in ("touch", "use"):
        return None
    if after.when == "use":
        return "it loads only when the agent chooses to use it, on both sides"

    def would_load(item: ContextItem, side: SideName, touched: Sequence[str]) -> bool:
        return item.path in inputs.variant(side).loaded_after(arm.agent.loads_like, arm.task.cwd, touched)

    same_way = _keeps_its_triggers(inputs, before, after) or would_load(
        after, "head", [inputs.renames.get(file, file) for file in _touched(base)]
    )
    if same_way and all(trigger.reads_only for trigger in after.triggers):
        return "on both sides it loads only when the agent reads a file below it with its own tool"
    if same_way and not would_load(before, "base", _touched(head)):
        return "it loads on touch on both sides, and no head run was seen to touch its trigger"
    return None


def _touched(runs: Sequence[Run]) -> list[str]:
    return [file for run in runs for file in run.touched or ()]


def _keeps_its_triggers(inputs: ReviewInputs, before: ContextItem, after: ContextItem) -> bool:
    """Whether each file that loads it on base, moved or not, still does. A custom agent tells of no touch."""

    def fires(item: ContextItem, path: str) -> bool:
        return any(trigger.fires(path) for trigger in item.triggers)

    if set(before.triggers) <= set(after.triggers):
        return True
    now = (inputs.renames.get(p, p) for p in inputs.tree("base").entries if fires(before, p))
    kept = [path for path in now if path in inputs.tree("head").entries]
    return bool(kept) and all(fires(after, path) for path in kept)


def _item(inputs: ReviewInputs, arm: Arm, side: SideName, path: str) -> ContextItem | None:
    """Finds the context item by which a file is surest to load."""
    real = inputs.tree(side).resolve_file(path)
    items = [
        item for item in inputs.context(arm.agent.loads_like, side, arm.task.cwd).items if item.path == real
    ]
    return min(items, key=lambda item: ("start", "touch", "use", "never").index(item.when), default=None)


def _forbidden_loaded(inputs: ReviewInputs, arm: Arm, runs: Sequence[Run]) -> Iterator[Finding]:
    """Yields a finding for each file that loaded on head and matches `must_not_load`."""
    head = [run for run in runs if run.side == "head"]
    forbidden = {pattern: _matcher(inputs, "head", pattern) for pattern in arm.task.must_not_load}
    loads = [file.path for run in head for file in run.loaded or ()]
    for path in sorted(set(loads)):
        if pattern := next((pattern for pattern, match in forbidden.items() if match(path)), None):
            yield Finding(
                check="forbidden-loaded",
                path=path,
                line=None,
                message=f"`{path}` loaded in {loads.count(path)} of {plural(len(head), 'head run')} of "
                f"`{arm.task.id}`, which must not load `{pattern}`.",
                blocking=True,
                target=path,
                fix=f"Keep it from loading, or change the task's `must_not_load` in {inputs.suite.path}.",
                agent=arm.agent.name,
                task=arm.task.id,
            )


def _complete_runs(runs: Sequence[Run]) -> list[Run]:
    """Selects the runs that finished by themselves and whose loading was observed."""
    return [run for run in runs if run.outcome != "errored" and not run.stopped_by and run.loaded is not None]


def _matching_files(
    inputs: ReviewInputs, arm: Arm, pattern: str, run: Run, in_full: bool = False
) -> list[str]:
    """Lists the files of `pattern` that reached the model. `in_full` leaves out those seen only in part."""
    tree = inputs.tree(run.side)
    left_out = (run.glimpsed or ()) if in_full else ()
    # A task with `install` also has a project of its own, whose paths are not the repository's.
    trees = (tree, arm.tree) if arm.task.install else (tree,)
    opened = (each.resolve_file(path) for path in run.opened or () if path not in left_out for each in trees)
    paths = (*(file.path for file in run.loaded or ()), *filter(None, opened))
    return list(filter(_matcher(inputs, run.side, pattern), paths))


def _matcher(inputs: ReviewInputs, side: SideName, pattern: str) -> Callable[[str], bool]:
    """Returns a test of whether a loaded file matches `pattern`, which may name a symlink to it."""
    real = inputs.tree(side).resolve_file(pattern)
    return lambda path: path == real or matches_from_root(pattern, path)
