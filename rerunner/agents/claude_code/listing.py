"""Models the skill list that Claude Code sends at the start, and what its budget leaves out."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rerunner.agents.claude_code.frontmatter import Frontmatter
from rerunner.agents.claude_code.model_limits import limits_for
from rerunner.agents.claude_code.settings import pinned_model
from rerunner.common.values import Table, at
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem, Problem, estimate_tokens

MAX_DESCRIPTION_CHARACTERS = 1536
MAX_FIRST_LINE_CHARACTERS = 100
# What the agent's own skills take of the budget first.
BUILT_IN_CHARACTERS = 6316
_DEFAULT_FRACTION = 0.01
_BUDGET_VARIABLE = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
_FIRST_LINE = re.compile(r"\s*(?:#+[ \t]+)?(.*)")


def description(item: ContextItem, header: Frontmatter) -> str:
    """Returns a skill's uncut description. The body's first line stands in for a missing one."""
    written, when = header.fields.get("description"), header.fields.get("when_to_use")
    if isinstance(written, float):
        written = f"{written:g}"
    if not isinstance(written, str) or not written.strip():
        first_line = _FIRST_LINE.match(split_frontmatter(item.text)[1])
        written = first_line[1][:MAX_FIRST_LINE_CHARACTERS] if first_line else ""
    return f"{written.strip()} - {when}" if isinstance(when, str) and when else written.strip()


def _with_listing_cost(item: ContextItem, described: str) -> ContextItem:
    entry = f"- {item.name}: {described}" if described else f"- {item.name}"
    return replace(item, start_tokens=estimate_tokens(entry))


def within_budget(
    items: list[ContextItem], descriptions: Mapping[str, str], settings: Table
) -> Iterator[tuple[ContextItem, Problem | None]]:
    """Yields each item with its cost in the list, and a problem if its description is lost or cut.

    Every name is listed. Descriptions follow in order, each one if it still fits.
    """
    budget, longest = (
        _budget(settings),
        int(settings.get("skillListingMaxDescChars", MAX_DESCRIPTION_CHARACTERS)),
    )
    costs = [
        len(": ") + min(len(text), longest) if item.when == "use" and (text := descriptions[item.path]) else 0
        for item in items
    ]
    taken = sum(len(f"- {item.name}\n") for item in items if item.when == "use")
    taken += 0 if settings.get("disableBundledSkills") else BUILT_IN_CHARACTERS
    room, remedy = budget - taken, _remedy(settings, taken + sum(costs))
    for item, cost in zip(items, costs, strict=True):
        described = descriptions[item.path]
        if not cost:
            yield (_with_listing_cost(item, "") if item.when == "use" else item), None
        elif cost > room:
            why = "only its name at the start, as the list of skills is full; its body on use"
            yield (
                replace(_with_listing_cost(item, ""), why=why, detail="listed by name only"),
                _name_only_problem(item, budget, remedy),
            )
        else:
            room -= cost
            yield (
                _with_listing_cost(item, described[:longest]),
                _truncation_problem(item, described, longest) if len(described) > longest else None,
            )


def _budget(settings: Table) -> int:
    """The most characters of the list. The variable outranks the share of the model's window."""
    fraction = settings.get("skillListingBudgetFraction", _DEFAULT_FRACTION)
    return _fixed_budget(settings) or round(_window(settings) * fraction)


def _fixed_budget(settings: Table) -> int:
    written = str(at(settings, "env", _BUDGET_VARIABLE))
    return int(written) if re.fullmatch("[0-9]{1,12}", written) else 0


def _window(settings: Table) -> int:
    return round(limits_for(pinned_model(settings)).listing_budget / _DEFAULT_FRACTION)


def _remedy(settings: Table, needed: int) -> str:
    if _fixed_budget(settings):
        return f"raise `{_BUDGET_VARIABLE}` to {math.ceil(needed / 1000) * 1000}"
    fraction = min(1, math.ceil(100 * needed / _window(settings)) / 100)
    return f'set `"skillListingBudgetFraction": {fraction:g}` in `.claude/settings.json`'


def _name_only_problem(item: ContextItem, budget: int, remedy: str) -> Problem:
    return Problem(
        kind="size",
        path=item.path,
        line=1,
        message=f"Claude Code's list of skills is past its budget of about {budget:,} characters, "
        f"so the model sees only the name of `{item.name}`, without its description.",
        fix="Shorten descriptions, set `disable-model-invocation: true` on skills that only people call, "
        f"or {remedy}.",
        certain=False,
        identity="listed by name only",
        cause="the list is full",
        across_files=True,
    )


def _truncation_problem(item: ContextItem, described: str, longest: int) -> Problem:
    return Problem(
        kind="size",
        path=item.path,
        line=1,
        message=f"Claude Code cuts a description at {longest:,} characters, so the last "
        f"{len(described) - longest:,} of this one do not reach the model.",
        fix="Shorten it and move the detail into the body, or raise `skillListingMaxDescChars`.",
        certain=False,
        identity="description cut",
        cause="descriptions are cut",
        across_files=True,
    )
