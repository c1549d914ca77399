"""Decides which triggers a change calls for, and makes a task of each of their prompts."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from rerunner.agents import AGENTS, published
from rerunner.common.records import record
from rerunner.common.text import listed
from rerunner.common.values import distinct
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem
from rerunner.context.skill_files import read_frontmatter
from rerunner.repo.tree import parent, parents
from rerunner.runs.inputs import ReviewInputs
from rerunner.runs.installs import Installs
from rerunner.runs.plan import NONE_REACHED
from rerunner.runs.variants import Variant
from rerunner.suite.records import Suite, Task
from rerunner.suite.triggers import SkillTrigger, TriggerPrompt

_NONE_INSTALLED = "The change reaches no task: nothing that one installs or loads has changed."
_DESCRIPTIONS_ON = (
    "The triggers of installed skills turn on descriptions in `{}`. "
    "By default it shows the model only their names, which was not tested."
)
_NONE_DUE = "No trigger was due: no skill's name or description changed, and no trigger's prompts did."
# The frontmatter that a model is shown of a skill, or that decides whether it is shown.
_LISTING = ("description", "when_to_use", "disable-model-invocation", "paths")


@record
class _Subject:
    """A trigger's skill, as one agent meets it on the two sides."""

    # Empty for a skill that the repository's own sessions load.
    install: tuple[str, ...]
    on_base: ContextItem | None
    on_head: ContextItem | None
    # Whether the model is offered other names or descriptions on head than on base.
    listing_changed: bool


def chosen_triggers(suite: Suite, ids: Sequence[str], runs: int | None) -> list[SkillTrigger]:
    """Selects the triggers that `--task` names, or all of them, and applies `--runs`."""
    chosen = (each for each in suite.triggers if not ids or each.selector in ids)
    return [replace(each, runs=runs or each.runs) for each in chosen]


def due_prompts(
    inputs: ReviewInputs, triggers: Sequence[SkillTrigger], named: Sequence[str]
) -> tuple[list[tuple[Task, str]], list[str]]:
    """The pairs of prompt and agent to run, those of one skill and agent together, and notes on the rest."""
    groups: dict[tuple[str, str | None, str], dict[str, Task]] = {}
    notes, finder = [], _Subjects(inputs)
    for trigger in triggers:
        subjects = {agent: finder.of(trigger, agent) for agent in inputs.agents}
        found = {agent: each for agent, each in subjects.items() if each.on_base or each.on_head}
        is_wanted = trigger.selector in named or inputs.affects_every_task or _is_edited(inputs, trigger)
        if not (found or is_wanted):
            notes.append(f"The trigger of `{trigger.skill}` tests nothing: there is no such skill.")
        # With no skill at all, its prompts are listed as not run, so that a misspelt name is no pass.
        for agent, subject in (found or subjects).items():
            if is_wanted or (found and subject.listing_changed):
                for task in _tasks(trigger, subject):
                    path = subject.on_head.path if subject.on_head else None
                    groups.setdefault((trigger.skill, path, agent), {}).setdefault(task.id, task)
                notes += _caveats(trigger, agent, subject, [name for name in subjects if name not in found])
                if subject.install and _omits_descriptions(inputs.suite, agent):
                    notes.append(_DESCRIPTIONS_ON.format(agent))
    pairs = [(task, agent) for (_, _, agent), tasks in groups.items() for task in tasks.values()]
    return pairs, list(dict.fromkeys(notes))


def _caveats(trigger: SkillTrigger, agent: str, subject: _Subject, lacking: Sequence[str]) -> Iterator[str]:
    """Yields what a trigger's runs with one agent leave untested. `lacking` are agents without the skill."""
    if lacking and agent not in lacking:
        yield f"The trigger of `{trigger.skill}` skips {listed(lacking)}, for which there is no such skill."
    if subject.on_head and subject.on_head.hides_description:
        yield f"As this repository sets it up, `{agent}` shows the model no skill's description to choose by."


def _omits_descriptions(suite: Suite, agent: str) -> bool:
    return agent not in suite.custom_agents and AGENTS[agent].omits_descriptions


def why_nothing_is_due(suite: Suite) -> str:
    """The reason of a review whose change reaches no task and no trigger."""
    of_tasks = _NONE_INSTALLED if any(task.install for task in suite.tasks) else NONE_REACHED
    return " ".join([of_tasks] * bool(suite.tasks) + [_NONE_DUE] * bool(suite.triggers)) or NONE_REACHED


def _is_edited(inputs: ReviewInputs, trigger: SkillTrigger) -> bool:
    """Whether this change adds the trigger, or edits its lists or what it installs."""
    if inputs.base.suite is inputs.head.suite:
        # Base has no suite to compare with.
        return not inputs.changed.isdisjoint((inputs.suite.path, trigger.source))
    old = next((each for each in inputs.base.suite.triggers if each.id == trigger.id), None)
    lists = ("should", "should_not", "install")
    return old is None or any(set(getattr(old, name)) != set(getattr(trigger, name)) for name in lists)


class _Subjects:
    """Finds triggers' skills. Hundreds of triggers may share their siblings, which are compared once."""

    def __init__(self, inputs: ReviewInputs) -> None:
        self._inputs, self._installs = inputs, Installs(inputs)
        self._offers = cache(self._read_offers)

    def of(self, trigger: SkillTrigger, agent: str) -> _Subject:
        base, head, has_changed = self._offers(agent, ())
        install = trigger.install
        # An eval file lies with the skill that it tests, whose name one of the repository's own may share.
        if not install and (trigger.source or not (_named(base, trigger) or _named(head, trigger))):
            install = _default_install(self._inputs, trigger)
        if install:
            base, head, has_changed = self._offers(agent, install)
        return _Subject(install, _named(base, trigger), _named(head, trigger), has_changed)

    def _read_offers(
        self, agent: str, install: tuple[str, ...]
    ) -> tuple[list[ContextItem], list[ContextItem], bool]:
        """The skills of base and of head, and whether a model is shown any difference."""
        rules = self._inputs.suite.loads_like(agent)
        base, head = (
            self._installs.skills(install, variant.tree) if install else _own_skills(variant, rules)
            for variant in self._inputs.variants
        )
        return base, head, {*map(_listing, base)} != {*map(_listing, head)}


def _own_skills(variant: Variant, agent: str) -> list[ContextItem]:
    """Commands count too, since an agent may list them among its skills."""
    return [item for item in variant.context(agent).items if item.kind in ("skill", "command")]


def _named(skills: Sequence[ContextItem], trigger: SkillTrigger) -> ContextItem | None:
    """The trigger's skill, by its name or else its folder's. Of several, one that loads."""
    names = (trigger.skill, trigger.skill.rpartition(":")[2])
    found = [each for each in skills if each.name in names] or [
        each for each in skills if each.kind == "skill" and parent(each.path).rpartition("/")[2] in names
    ]
    return min(found, key=lambda each: each.when == "never", default=None)


def _default_install(inputs: ReviewInputs, trigger: SkillTrigger) -> tuple[str, ...]:
    """The plugin that publishes the skill, or else the skill and its siblings, on either side."""
    trees = [variant.tree for variant in reversed(inputs.variants)]
    found = [each for tree in trees for each in published.skills_named(tree, trigger.skill)]
    if not found:
        return ()
    source = trigger.source or ""
    owner, _ = max(found, key=lambda each: _shared_folders(each[1].path, source))
    folder = owner.path
    if owner.plugin or not folder:
        return (folder,)
    lone = (each.path for tree in trees for each in published.find(tree) if each.path and not each.plugin)
    return tuple(sorted({path for path in lone if parent(path) == parent(folder)}))


def _shared_folders(path: str, other: str) -> int:
    return len(set(parents(path)) & set(parents(other)))


def _listing(skill: ContextItem) -> tuple[object, ...]:
    """What a model knows of a skill before it chooses one."""
    header = read_frontmatter(skill.text)
    # Without a description, an agent shows the start of the body.
    body = None if header.text("description") else split_frontmatter(skill.text)[1].strip().partition("\n")[0]
    fields = (" ".join(str(header.fields.get(key)).split()) for key in _LISTING)
    return skill.name, skill.when, bool(skill.start_tokens), body, *fields


def _tasks(trigger: SkillTrigger, subject: _Subject) -> list[Task]:
    skill = subject.on_head or subject.on_base
    folder = parent(skill.path).rpartition("/")[2] if skill and skill.kind == "skill" else ""
    plain = re.sub("[^a-z0-9]+", "-", trigger.skill.lower())[:30].strip("-") or "skill"
    return [
        Task(
            # From the prompt and not its place, so that a longer list keeps its cached runs.
            id=f"trigger-{plain}-{_digest(trigger.skill, skill and skill.path, prompt)}",
            prompt=prompt,
            line=trigger.line,
            runs=trigger.runs,
            timeout_s=trigger.timeout_s,
            max_turns=trigger.max_turns,
            max_budget_usd=trigger.max_budget_usd,
            setup=None if subject.install else trigger.setup,
            install=subject.install,
            inherit=False,
            source=trigger.source,
            trigger=TriggerPrompt(
                trigger.skill,
                should=prompt in trigger.should,
                path=subject.on_head.path if subject.on_head else None,
                on_base=subject.on_base is not None,
                aliases=distinct([skill.name, folder]) if skill else (),
            ),
        )
        for prompt in trigger.prompts
    ]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:10]
