"""Says how an edit of the suite may make the review ask less. Each field names one of the rules here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from rerunner.common.records import record
from rerunner.common.text import plural
from rerunner.repo.patterns import matches
from rerunner.suite.expectations import KEYS
from rerunner.suite.fields import declared

if TYPE_CHECKING:
    from rerunner.suite.records import Suite

_STRICTNESS = ("off", "warn", "block")
_MOST_NAMED = 5
# Stands for the tasks in a sentence until all that share the sentence are known. No suite holds a NUL.
_TASKS = "\0"


@record
class Edit:
    """A field whose value differs between base and head."""

    name: str
    # The Task or the Suite that holds the field, on each side.
    old: Any
    new: Any
    # The paths that the same pull request changes.
    changed_paths: Collection[str]
    is_of_task: bool

    @property
    def before(self) -> Any:
        return getattr(self.old, self.name)

    @property
    def after(self) -> Any:
        return getattr(self.new, self.name)

    @property
    def label(self) -> str:
        """The field as a sentence names it."""
        return f"`{self.name}` of {_TASKS}" if self.is_of_task else f"`{self.name}`"


def loosenings(old: Suite, new: Suite, changed: Collection[str]) -> Iterator[str]:
    """Sentences. `changed` are the paths that the same pull request changes."""
    return _sentences(old, new, changed, is_of_task=False)


def _sentences(old: object, new: object, changed: Collection[str], is_of_task: bool) -> Iterator[str]:
    for name, field in declared(type(old)).items():
        if getattr(old, name) != getattr(new, name):
            yield from field.loosening(Edit(name, old, new, changed, is_of_task))


# Rules for any field.


def never(_edit: Edit) -> Iterable[str]:
    return ()


def changed(edit: Edit) -> Iterator[str]:
    """For a value whose effect cannot be told from the suite, such as a command."""
    yield f"Changes the {edit.label}."


def changed_once_set(edit: Edit) -> Iterable[str]:
    """For a demand: adding one asks more, and editing or removing one may ask less."""
    return changed(edit) if edit.before else ()


def dropped(edit: Edit) -> Iterator[str]:
    """For a list of demands."""
    return _dropped(edit.before, edit.after, edit.label)


def entries_dropped(edit: Edit) -> Iterator[str]:
    """For `expect` and `avoid`. An edited entry counts as dropped: it may match more, or less."""
    for key in KEYS:
        where = f"`{edit.name}.{key}`" + (f" of {_TASKS}" if edit.is_of_task else "")
        yield from _dropped(getattr(edit.before, key), getattr(edit.after, key), where)


def lowered(edit: Edit) -> Iterator[str]:
    if edit.after < edit.before:
        yield _moved("Lowers", edit, edit.before, edit.after)


def limit_moved(edit: Edit) -> Iterator[str]:
    """A higher limit lets a slower agent pass. A lower one can fail both sides, which hides a regression."""
    yield _moved("Lowers" if edit.after < edit.before else "Raises", edit, edit.before, edit.after)


def turned_off(edit: Edit) -> Iterator[str]:
    if not edit.after:
        yield f"Turns {edit.label} off."


def relaxed_to(value: str) -> Callable[[Edit], Iterable[str]]:
    return lambda edit: (
        [f'Relaxes {edit.label} from "{edit.before}" to "{value}".'] if edit.after == value else []
    )


def narrowed_to(value: str) -> Callable[[Edit], Iterable[str]]:
    return lambda edit: [f'Narrows {edit.label} to "{value}".'] if edit.after == value else []


# Rules for particular fields of a task.


def check_changed(edit: Edit) -> Iterable[str]:
    return changed_once_set(edit) if edit.after else [f"Removes the {edit.label}."]


def inherit_turned_off(edit: Edit) -> Iterator[str]:
    if not edit.after:
        yield f"Sets `inherit = false`, so the suite-wide expectations skip {_TASKS}."


def max_runs_lowered(edit: Edit) -> Iterator[str]:
    before, after = edit.before or edit.old.runs, edit.after or edit.new.runs
    # Fewer `runs` have their own sentence.
    if after < before and edit.new.runs >= edit.old.runs:
        yield _moved("Lowers", edit, before, after)


def task_narrowed(edit: Edit) -> Iterator[str]:
    before, after = edit.before, edit.after
    if after and (not before or _beyond(_including(before), after) or _beyond(_excluding(after), before)):
        yield f"Narrows {_TASKS} to changes under {_beyond(after, ())}."


# Rules for particular fields of a trigger.


def prompts_dropped(edit: Edit) -> Iterator[str]:
    if gone := len(set(edit.before) - set(edit.after)):
        yield f"Drops {plural(gone, 'prompt')} from {edit.label}."


def trigger_runs_lowered(edit: Edit) -> Iterable[str]:
    """The default falls when the lists grow long, and more prompts ask no less."""
    return lowered(edit) if len(edit.new.prompts) <= len(edit.old.prompts) else ()


# Rules for particular suite-wide fields.


def tasks_loosened(edit: Edit) -> Iterator[str]:
    """Tasks that are loosened in the same way share a sentence, so a suite-wide edit gets one."""
    yield from _each_loosened(edit, "")
    new = {task.id: task for task in edit.after}
    for task in (task for task in edit.before if task.id in new):
        # An edited grader counts as dropped: it may match more, or less.
        kept = [each.name for each in task.assertions if each in new[task.id].assertions]
        if gone := _beyond((each.name for each in task.assertions), kept):
            yield f"Drops or changes {gone} among the graders of `{task.id}`."


def triggers_loosened(edit: Edit) -> Iterator[str]:
    return _each_loosened(edit, "the trigger of ")


def _each_loosened(edit: Edit, lead: str) -> Iterator[str]:
    new = {task.id: task for task in edit.after}
    if removed := _beyond((task.id for task in edit.before), new):
        yield f"Removes from the {edit.name}: {removed}."
    tasks_by_sentence: dict[str, list[str]] = {}
    for task in (task for task in edit.before if task.id in new):
        for sentence in _sentences(task, new[task.id], edit.changed_paths, is_of_task=True):
            tasks_by_sentence.setdefault(sentence, []).append(task.id)
    for sentence, ids in tasks_by_sentence.items():
        yield sentence.replace(_TASKS, lead + _beyond(ids, ()))


def changed_for_runs(edit: Edit) -> Iterable[str]:
    """For a setting of the runs. A base with no task had no runs to weaken."""
    return changed(edit) if edit.old.has_runs else ()


def judge_changed(edit: Edit) -> Iterable[str]:
    is_asked = (suite.judge or any(task.rubric for task in suite.tasks) for suite in (edit.old, edit.new))
    return changed(edit) if all(is_asked) else ()


def total_lowered(edit: Edit) -> Iterator[str]:
    """A review that reaches its total stops before its verdicts."""
    if edit.old.has_runs and edit.after:
        yield from lowered(edit) if edit.before else [f"Limits {edit.label} to {edit.after:.10g}."]


def waivers_added(edit: Edit) -> Iterator[str]:
    for waiver in edit.after:
        if waiver not in edit.before:
            target = f" for `{waiver.target}`" if waiver.target else ""
            yield f"Waives `{waiver.check}` in `{waiver.path}`{target}. Reason: {waiver.reason}"


def levels_lowered(edit: Edit) -> Iterator[str]:
    for check, level in edit.after.items():
        was = edit.before.get(check, "block")
        if _STRICTNESS.index(level) < _STRICTNESS.index(was):
            yield f'Turns `{check}` down from "{was}" to "{level}".'


def fewer_paths(edit: Edit) -> Iterator[str]:
    yield from _dropped(_including(edit.before), edit.after, edit.label)
    if added := _beyond(_excluding(edit.after), edit.before):
        yield f"Adds {added} to {edit.label}."


def more_ignored(edit: Edit) -> Iterator[str]:
    before, after = edit.before, edit.after
    if added := _beyond(_including(after), before):
        yield f"Adds {added} to {edit.label}."
    yield from _dropped(_excluding(before), after, edit.label)
    hidden = (path for path in edit.changed_paths if matches(after, path) and not matches(before, path))
    if own := _beyond(sorted(hidden), [edit.new.path]):
        yield f"Ignores its own change to {own} through {edit.label}."


def agents_dropped(edit: Edit) -> Iterator[str]:
    # A suite that names no agent gives its tasks to the default one.
    unnamed = edit.old.running(()) if edit.old.has_runs else ()
    return _dropped(edit.before or unnamed, edit.after, edit.label)


def agents_changed(edit: Edit) -> Iterator[str]:
    for name, agent in edit.before.items():
        for field in fields(agent):
            if getattr(edit.after.get(name, agent), field.name) != getattr(agent, field.name):
                yield f"Changes the `{field.name}` of the agent `{name}`."


def variables_added(edit: Edit) -> Iterator[str]:
    if names := _beyond(edit.after, (*edit.before, *edit.old.pass_env)):
        yield f"Adds {names} to {edit.label}."


def _moved(verb: str, edit: Edit, before: float, after: float) -> str:
    tasks = f" for {_TASKS}" if edit.is_of_task else ""
    return f"{verb} `{edit.name}` from {before:.10g} to {after:.10g}{tasks}."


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
