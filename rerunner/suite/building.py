"""Makes a Suite of checked values: fills defaults into the tasks, and applies the rules between fields."""

from __future__ import annotations

from typing import Any

from rerunner.agents import AGENTS, DEFAULT_AGENT
from rerunner.gateway.prices import Price
from rerunner.stats.boundary import MOST_ADAPTIVE_RUNS
from rerunner.suite.kinds import Invalid, choice, quoted
from rerunner.suite.lines import LineIndex, TomlPath
from rerunner.suite.records import INHERITED, STEPS, CustomAgent, Suite, Task, Waiver
from rerunner.suite.triggers import SkillTrigger, skill_trigger


def build_suite(values: dict[str, Any], path: str, lines: LineIndex) -> Suite:
    values.pop("schema_version", None)
    defaults = {name: field.default for name, field in INHERITED.items() if field.default is not None}
    inherited: dict[str, Any] = defaults | {name: values.pop(name) for name in INHERITED if name in values}
    _check_max_runs(inherited, inherited["runs"], ())
    custom = {
        name: CustomAgent(table["command"], table.get("loads_like", DEFAULT_AGENT))
        for name, table in values.pop("custom_agent", {}).items()
    }
    agent = choice(*AGENTS, *custom, noun="agent")
    names = [agent.read(name, ("agents", index)) for index, name in enumerate(values.pop("agents", ()))]
    if isinstance(values.get("model"), dict):
        for name in values["model"]:
            agent.read(name, ("model", name))
    values["prices"] = {model: Price(**table) for model, table in values.pop("prices", {}).items()}
    values["waivers"] = tuple(Waiver(**table) for table in values.pop("waiver", ()))
    tables = values.pop("task", ())
    values["task_defaults"] = for_installs = inherited
    if any(not own.get("install") for own in tables):
        # These commands are for the repository's own code, which a task with `install` does not get.
        values["task_defaults"] = for_installs = {k: v for k, v in inherited.items() if k not in STEPS}
    values["evals_line"] = lines.of(("evals",))
    values["triggers"] = _triggers(values.pop("trigger", ()), inherited, lines)
    tasks = _tasks(tables, inherited, for_installs, lines)
    values["command_lines"] = {
        (step, own["id"]): lines.of(("task", index, step) if step in own else (step,))
        for index, own in enumerate(tables)
        for step in STEPS
    } | {("command", name): lines.of(("custom_agent", name, "command")) for name in custom}
    return Suite(path=path, tasks=tasks, agents=tuple(dict.fromkeys(names)), custom_agents=custom, **values)


def _tasks(
    tables: tuple[dict[str, Any], ...],
    inherited: dict[str, Any],
    for_installs: dict[str, Any],
    lines: LineIndex,
) -> tuple[Task, ...]:
    tasks: dict[str, Task] = {}
    for index, own in enumerate(tables):
        place = ("task", index)
        if twin := tasks.get(own["id"]):
            raise Invalid(
                (*place, "id"),
                f"duplicate id {quoted(twin.id)}: the task on line {twin.line} has it too. Rename one.",
            )
        if "check_files_from" in own and not own.get("check_files"):
            raise Invalid((*place, "check_files_from"), "`check_files_from` needs `check_files` beside it.")
        if "workspace" in own and not own.get("install"):
            raise Invalid((*place, "workspace"), "`workspace` needs `install` beside it. Did you mean `cwd`?")
        if "start_from" in own and own.get("install"):
            problem = "a task with `install` cannot have `start_from`. Put its code in a `workspace` folder."
            raise Invalid((*place, "start_from"), problem)
        is_elsewhere = own.get("install") and own.get("workspace") != ""
        values = (for_installs if is_elsewhere else inherited) | own
        _check_max_runs(own, values["runs"], place)
        if "runs" in own and "max_runs" not in own and values.get("max_runs", 0) > MOST_ADAPTIVE_RUNS:
            # The suite's `max_runs` only repeats its `runs`, which this task replaces.
            del values["max_runs"]
        if "max_runs" in values:
            # A task may ask for more runs than the suite's ceiling.
            values["max_runs"] = max(values["max_runs"], values["runs"])
        covers_lines = tuple(lines.of((*place, "covers", n)) for n in range(len(own.get("covers", ()))))
        tasks[own["id"]] = Task(line=lines.of(place), covers_lines=covers_lines, **values)
    return tuple(tasks.values())


def _triggers(
    tables: tuple[dict[str, Any], ...], inherited: dict[str, Any], lines: LineIndex
) -> tuple[SkillTrigger, ...]:
    triggers: dict[str, SkillTrigger] = {}
    for index, own in enumerate(tables):
        place = ("trigger", index)
        trigger = skill_trigger(inherited, line=lines.of(place), **own)
        if twin := triggers.get(trigger.skill):
            problem = f"the trigger on line {twin.line} tests {quoted(twin.skill)} too. Join their lists."
            raise Invalid((*place, "skill"), problem)
        if not trigger.prompts:
            raise Invalid(place, "a trigger needs a prompt in `should` or `should_not`.")
        for number, prompt in enumerate(trigger.should_not):
            if prompt in trigger.should:
                raise Invalid((*place, "should_not", number), "this prompt is in `should` too. Keep one.")
        triggers[trigger.skill] = trigger
    return tuple(triggers.values())


def _check_max_runs(table: dict[str, Any], runs: float, place: TomlPath) -> None:
    if table.get("max_runs", runs) < runs:
        raise Invalid((*place, "max_runs"), f"`max_runs` must be at least `runs`, which is {runs}.")
    if table.get("max_runs", runs) > max(runs, MOST_ADAPTIVE_RUNS):
        raise Invalid(
            (*place, "max_runs"),
            f"`max_runs` can be at most {MOST_ADAPTIVE_RUNS}. For more runs, set `runs` alone.",
        )
