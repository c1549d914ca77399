"""Turns the problems that an agent's loader reports into findings, for any agent."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, RawFinding, excerpt
from rerunner.checks.path_index import SAMPLES
from rerunner.common.masking import mask
from rerunner.context.files import text_or_empty
from rerunner.context.markdown import split_frontmatter
from rerunner.context.model import Context, Problem

# A minified file can have hundreds of problems on its one line, and an excerpt would show none of them.
_LONGEST_QUOTED_LINE = 2000


def faults(side: CheckInput, check: str, kind: str) -> Iterator[RawFinding]:
    @cache
    def lines_of(path: str) -> list[str]:
        text = text_or_empty(side.tree, path) if side.tree.is_file(path) else ""
        return [] if "\0" in text else text.split("\n")

    harmless = _harmless_files(side.context)
    for problem in _worth_saying(side):
        if problem.kind != kind:
            continue
        lines = lines_of(problem.path) if problem.line and problem.column else []
        line = lines[problem.line - 1] if problem.line and problem.line <= len(lines) else ""
        shown, end_column = None, None
        if problem.column and 0 < len(line) <= _LONGEST_QUOTED_LINE:
            shown, _, end_column = excerpt(line, problem.column, problem.column + 1)
        finding = Finding(
            check=check,
            path=problem.path,
            line=problem.line,
            message=mask(problem.message),
            blocking=side.context.is_sure_of(problem) and problem.path not in harmless,
            fix=mask(problem.fix),
            # Where masking or cutting moved the place, the true column is worth more than the line.
            excerpt=shown if end_column else None,
            column=problem.column,
            end_column=end_column,
        )
        yield RawFinding(
            finding,
            problem.identity,
            cause=problem.cause,
            across_files=problem.across_files,
            topic=problem.topic,
            # The first release reported these there, and suites name it.
            also_under="invalid-settings" if problem.misspelled else None,
        )


def _harmless_files(context: Context) -> set[str]:
    """Their problems only warn: test data, where nobody starts an agent, and commands that still run."""
    return {
        item.path
        for item in context.items
        if (item.kind == "instructions" and item.when != "start" and SAMPLES.search(item.path))
        or (item.kind == "command" and item.when != "never")
    }


def _worth_saying(side: CheckInput) -> Iterator[Problem]:
    old_problems = side.before.context.problems if side.before else ()
    old = {(side.renames.get(problem.path, problem.path), problem.identity) for problem in old_problems}
    for problem in side.context.problems:
        is_new = side.before is not None and (problem.path, problem.identity) not in old
        if is_new and side.before and (name := problem.only_if_base_wrote):
            files = (item for item in side.before.context.items if item.when != "never")
            word = re.compile(rf"(?<![\w:-]){re.escape(name)}(?![\w:-])")
            is_new = any(
                side.renames.get(item.path, item.path) == problem.path
                and word.search(split_frontmatter(item.text)[0] or "")
                for item in files
            )
        if is_new or not problem.only_when_new:
            yield problem
