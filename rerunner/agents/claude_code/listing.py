"""Models the skill list that Claude Code sends at the start, and what its budget leaves out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from rerunner.agents.claude_code.frontmatter import Frontmatter
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import ContextItem, Problem, estimate_tokens

MAX_DESCRIPTION_CHARACTERS = 1536
MAX_FIRST_LINE_CHARACTERS = 100
# What the agent's own skills take of the budget first.
BUILT_IN_CHARACTERS = 6316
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
    entry = f"- {item.name}: {described[:MAX_DESCRIPTION_CHARACTERS]}" if described else f"- {item.name}"
    return replace(item, start_tokens=estimate_tokens(entry))


def within_budget(
    items: list[ContextItem], descriptions: Mapping[str, str], budget: int
) -> Iterator[tuple[ContextItem, Problem | None]]:
    """Yields each item with its cost in the list, and a problem if its description is lost or cut.

    Every name is listed. Descriptions follow in order, each one if it still fits.
    """
    room = budget - BUILT_IN_CHARACTERS - sum(len(f"- {i.name}\n") for i in items if i.when == "use")
    for item in items:
        described = descriptions[item.path]
        cost = len(": ") + min(len(described), MAX_DESCRIPTION_CHARACTERS)
        if item.when != "use" or not described:
            yield (_with_listing_cost(item, "") if item.when == "use" else item), None
        elif cost > room:
            why = "only its name at the start, as the list of skills is full; its body on use"
            yield (
                replace(_with_listing_cost(item, ""), why=why, detail="listed by name only"),
                _name_only_problem(item, budget),
            )
        else:
            room -= cost
            is_cut = len(described) > MAX_DESCRIPTION_CHARACTERS
            yield (
                _with_listing_cost(item, described),
                _truncation_problem(item, described) if is_cut else None,
            )


def _name_only_problem(item: ContextItem, budget: int) -> Problem:
    return Problem(
        kind="size",
        path=item.path,
        line=1,
        message=f"Claude Code's list of skills is past its budget of about {budget:,} characters, "
        f"so the model sees only the name of `{item.name}`, without its description.",
        fix="Shorten descriptions, or set `disable-model-invocation: true` on skills that only people call.",
        certain=False,
        identity="listed by name only",
    )


def _truncation_problem(item: ContextItem, described: str) -> Problem:
    return Problem(
        kind="size",
        path=item.path,
        line=1,
        message=f"Claude Code cuts a description at {MAX_DESCRIPTION_CHARACTERS:,} characters, so the last "
        f"{len(described) - MAX_DESCRIPTION_CHARACTERS:,} of this one do not reach the model.",
        fix="Shorten it, and move the detail into the body.",
        certain=False,
        identity="description cut",
    )
