"""The ways in which one suite asks less than another."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from rerunner.repo.patterns import matches
from rerunner.suite.records import Suite, Task

_STRICTNESS = ("off", "warn", "block")
_MOST_NAMED = 5


def loosenings(old: Suite, new: Suite, changed: Collection[str]) -> Iterator[str]:
    """Sentences. `changed` are the paths that the same pull request changes."""
    for waiver in new.waivers:
        if waiver not in old.waivers:
            target = f" for `{waiver.target}`" if waiver.target else ""
            yield f"Waives `{waiver.check}` in `{waiver.path}`{target}. Reason: {waiver.reason}"
    for check, level in new.checks.items():
        was = old.checks.get(check, "block")
        if _STRICTNESS.index(level) < _STRICTNESS.index(was):
            yield f'Turns `{check}` down from "{was}" to "{level}".'
    if (old.block, new.block) == ("all", "new"):
        yield 'Relaxes `block` from "all" to "new".'
    yield from _ignoring(old, new, changed)
    yield from _dropped(_including(old.paths), new.paths, "`paths`")
    if added := _beyond(_excluding(new.paths), old.paths):
        yield f"Adds {added} to `paths`."
    # A suite that names no agent gives its tasks to the default one.
    unnamed = old.running(()) if old.tasks and new.agents else ()
    yield from _dropped(old.agents or unnamed, new.agents, "`agents`")
    for field in ("pass_env", "setup_env"):
        if names := _beyond(getattr(new, field), (*getattr(old, field), *old.pass_env)):
            yield f"Adds {names} to `{field}`."
    for name, agent in old.custom_agents.items():
        for field in ("command", "loads_like"):
            if getattr(new.custom_agents.get(name, agent), field) != getattr(agent, field):
                yield f"Changes the `{field}` of the agent `{name}`."
    if old.judge and not new.judge:
        yield "Turns `judge` off."
    if old.require_runs and not new.require_runs:
        yield "Turns `require_runs` off."
    if (old.permissions, new.permissions) == ("project", "approve"):
        yield 'Relaxes `permissions` from "project" to "approve".'
    if (old.compare, new.compare) == ("all", "context"):
        yield 'Narrows `compare` to "context".'
    yield from _tasks(old.tasks, {task.id: task for task in new.tasks})


def _ignoring(old: Suite, new: Suite, changed: Collection[str]) -> Iterator[str]:
    before, after = old.ignore_paths, new.ignore_paths
    if added := _beyond(_including(after), before):
        yield f"Adds {added} to `ignore_paths`."
    yield from _dropped(_excluding(before), after, "`ignore_paths`")
    if before != after:
        hidden = (path for path in changed if matches(after, path) and not matches(before, path))
        if own := _beyond(sorted(hidden), [new.path]):
            yield f"Ignores its own change to {own} through `ignore_paths`."


def _tasks(old: Collection[Task], new: dict[str, Task]) -> Iterator[str]:
    if removed := _beyond((task.id for task in old), new):
        yield f"Removes from the tasks: {removed}."
    fewer: dict[str, list[str]] = {}
    for before, after in ((task, new[task.id]) for task in old if task.id in new):
        for field in ("expect_loaded", "must_not_load", "check_files"):
            yield from _dropped(getattr(before, field), getattr(after, field), f"`{field}` of `{after.id}`")
        for field in ("check", "check_files_from"):
            if getattr(before, field) != getattr(after, field):
                yield f"Changes the `{field}` of `{after.id}`."
        if after.paths and (not before.paths or _beyond(before.paths, after.paths)):
            yield f"Narrows `{after.id}` to changes under {_beyond(after.paths, ())}."
        most_before, most_after = before.max_runs or before.runs, after.max_runs or after.runs
        if after.runs < before.runs:
            fewer.setdefault(f"`runs` from {before.runs} to {after.runs}", []).append(after.id)
        elif most_after < most_before:
            fewer.setdefault(f"`max_runs` from {most_before} to {most_after}", []).append(after.id)
    yield from (f"Lowers {what} for {_beyond(ids, ())}." for what, ids in fewer.items())


def _including(patterns: Iterable[str]) -> list[str]:
    return [pattern for pattern in patterns if not pattern.startswith("!")]


def _excluding(patterns: Iterable[str]) -> list[str]:
    return [pattern for pattern in patterns if pattern.startswith("!")]


def _dropped(old: Iterable[str], new: Collection[str], where: str) -> Iterator[str]:
    if names := _beyond(old, new):
        yield f"Drops {names} from {where}."


def _beyond(names: Iterable[str], known: Collection[str]) -> str:
    """The names that are not `known`, as a short list in prose."""
    extra = [name for name in names if name not in known]
    rest = f" and {len(extra) - _MOST_NAMED:,} more" if len(extra) > _MOST_NAMED else ""
    return ", ".join(f"`{name}`" for name in extra[:_MOST_NAMED]) + rest
