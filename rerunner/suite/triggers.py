"""`SkillTrigger`: the prompts on which a skill should fire, and those on which it should not."""

# No `from __future__ import annotations`: the declarations are read from the annotations.
from collections.abc import Mapping
from typing import Annotated, Any

from rerunner.common.records import record
from rerunner.suite import loosening
from rerunner.suite.expectations import distinct_list
from rerunner.suite.fields import NOT_IN_FILE, Cache, Fork, TaskField
from rerunner.suite.kinds import amount, list_of, text, whole
from rerunner.suite.values import DIRECTORY, NAME

# From this many prompts, one run of each is enough for a verdict.
_MANY_PROMPTS = 10
_PROMPTS = distinct_list(text(500_000))


@record(kw_only=True)
class SkillTrigger:
    """One [[trigger]], or one trigger list of an eval file, with the suite's defaults filled in."""

    skill: Annotated[
        str,
        TaskField(
            NAME,
            "It is the name of the skill whose firing is tested.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.never,
            fork=Fork.HEAD,
        ),
    ]
    should: Annotated[
        tuple[str, ...],
        TaskField(
            _PROMPTS,
            "Prompts on which the skill should fire.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.prompts_dropped,
            fork=Fork.HEAD,
        ),
    ] = ()
    should_not: Annotated[
        tuple[str, ...],
        TaskField(
            _PROMPTS,
            "Prompts on which the skill should not fire.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.prompts_dropped,
            fork=Fork.HEAD,
        ),
    ] = ()
    install: Annotated[
        tuple[str, ...],
        TaskField(
            list_of(DIRECTORY),
            "Folders of plugins or skills to install. Default: the skill's plugin, or it and its siblings.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.changed,
            fork=Fork.HEAD,
        ),
    ] = ()
    runs: Annotated[
        int,
        TaskField(
            whole(1000),
            f"Runs per prompt and side. Default: the suite's, or 1 from {_MANY_PROMPTS} prompts.",
            cache=Cache.NOT_IN_KEY,
            loosening=loosening.trigger_runs_lowered,
            fork=Fork.BASE,
            inherited=True,
        ),
    ]
    max_turns: Annotated[
        int,
        TaskField(
            whole(10_000),
            "Model turns in which the skill may fire.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.limit_moved,
            fork=Fork.BASE,
        ),
    ] = 3
    timeout_s: Annotated[
        float,
        TaskField(
            amount(86_400),
            "Seconds that the agent may take in one run.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.limit_moved,
            fork=Fork.BASE,
            inherited=True,
        ),
    ]
    max_budget_usd: Annotated[
        float,
        TaskField(
            amount(10_000),
            "US dollars that one run may spend.",
            cache=Cache.BY_EFFECT,
            loosening=loosening.limit_moved,
            fork=Fork.BASE,
            inherited=True,
        ),
    ]
    # The suite's. Only a trigger of the repository's own skill runs it: hooks and MCP servers may need it.
    setup: Annotated[str | None, NOT_IN_FILE] = None
    # Where it starts, in `source` or else in the suite file.
    line: Annotated[int, NOT_IN_FILE] = 1
    # The eval file that defines it. None for a [[trigger]].
    source: Annotated[str | None, NOT_IN_FILE] = None

    @property
    def id(self) -> str:
        """What tells it from the suite's other triggers, on both sides of a change."""
        return f"{self.skill} ({self.source})" if self.source else self.skill

    @property
    def selector(self) -> str:
        """What `--task` calls it."""
        return f"trigger:{self.skill}"

    @property
    def prompts(self) -> tuple[str, ...]:
        return (*self.should, *self.should_not)


@record
class TriggerPrompt:
    """What makes a task one prompt of a trigger."""

    skill: str
    # Whether the skill should fire on it.
    should: bool
    # The skill's file on head. None if head has no such skill.
    path: str | None = None
    # If base lacks the skill, only head is run.
    on_base: bool = True
    # What an agent may call the skill: its frontmatter's name, or its folder's.
    aliases: tuple[str, ...] = ()

    def is_called(self, name: str) -> bool:
        """Whether an agent means this skill by `name`, which may have its plugin's in front."""
        return not {name, name.partition(":")[2]}.isdisjoint((self.skill, *self.aliases))


def skill_trigger(defaults: Mapping[str, Any], **own: Any) -> SkillTrigger:
    """Makes a trigger of its `own` fields, and of `defaults`: what the suite gives each task."""
    prompts = len(own.get("should", ())) + len(own.get("should_not", ()))
    inherited = {name: defaults.get(name) for name in ("timeout_s", "max_budget_usd", "setup")}
    runs = 1 if prompts >= _MANY_PROMPTS else defaults["runs"]
    return SkillTrigger(**{**inherited, "runs": runs, **own})
