"""Finds problems in Cursor's rules and skills. They only warn: we have not seen their effect."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rerunner.context.model import ContextItem, Problem
from rerunner.context.skill_files import Frontmatter
from rerunner.repo.tree import parent

MAX_DESCRIPTION_CHARACTERS = 1024


def rule_problems(item: ContextItem, header: Frontmatter) -> Iterator[Problem]:
    """Yields warnings about a rule's frontmatter."""
    if header.source is None and item.text.startswith("---"):
        message = "The frontmatter is never closed, so Cursor is reported to pass the rule by."
        yield _advice(item, "frontmatter", message, "End it with a line of `---`.")
    if not isinstance(header.fields.get("alwaysApply"), bool | None):
        message = "`alwaysApply` is not true or false, so Cursor is reported to take it for false."
        yield _advice(item, "alwaysApply", message, "Write `true` or `false`, without quotes.")


def ignored_rule_problem(item: ContextItem) -> Problem:
    """Warns that a `.md` file among the rules is ignored."""
    message = "Cursor reads only `.mdc` files in `.cursor/rules/`, so it ignores this one."
    return _advice(item, "extension", message, "If it is meant as a rule, rename it to `.mdc`.")


def skill_problems(item: ContextItem, header: Frontmatter) -> Iterator[Problem]:
    """Yields warnings about a skill's `name` and `description`."""
    for key in ("name", "description"):
        if not header.text(key):
            message = f"The skill has no `{key}`, which Cursor's documentation requires."
            yield _advice(item, key, message, f"Add `{key}` to its frontmatter.")
    if len(header.text("description")) > MAX_DESCRIPTION_CHARACTERS:
        message = (
            f"`description` is over {MAX_DESCRIPTION_CHARACTERS:,} characters, which Cursor warns about."
        )
        yield _advice(item, "description", message, "Shorten it.")
    if header.text("name") not in ("", folder := parent(item.path).rpartition("/")[2]):
        message = "`name` is not the name of the skill's folder, which Cursor warns about."
        yield _advice(item, "name", message, f"Make it `{folder}`, or rename the folder.")


def _advice(item: ContextItem, subject: str, message: str, fix: str) -> Problem:
    """Builds a warning at the line of the field `subject`, if the file has one."""
    field = re.search(rf"^{subject}:", item.text, re.MULTILINE)
    line = item.text.count("\n", 0, field.start()) + 1 if field else 1
    return Problem(
        kind="invalid", path=item.path, line=line, message=message, fix=fix, certain=False, identity=subject
    )
