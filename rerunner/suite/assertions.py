"""`Assertion`: a grader of a plugin's eval case that needs no judge."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from rerunner.common.records import record


@record
class Pattern:
    """A JavaScript regular expression, or a glob."""

    written: str
    # The same, with its flags, for the `regex` library.
    translated: str


@record
class TextMatches:
    """A text of the run has from `least` to `most` matches."""

    pattern: Pattern
    # "files" is the list of created paths, and "file" the contents of `path`.
    target: Literal["last_message", "trace", "files", "file"]
    path: str = ""
    least: int = 1
    most: int | None = None


@record
class CallFilter:
    """Picks calls by the tool's name, and by their input as JSON."""

    tool: str
    input_match: Pattern | None = None


@record
class ToolUsed:
    calls: CallFilter
    least: int = 1
    most: int | None = None


@record
class ToolOrder:
    """Both were called, and the first call of `before` came before the first of `after`."""

    before: CallFilter
    after: CallFilter


@record
class FileCreated:
    glob: Pattern
    exists: bool = True


Rule = TextMatches | ToolUsed | ToolOrder | FileCreated


@record
class Assertion:
    # The grade's name, such as `regex: names-the-version`.
    name: str
    rule: Rule


@record
class Needs:
    """What a run must record for some assertions, beyond what every run records."""

    created: bool
    trace: bool
    files: tuple[str, ...]


def needs_of(assertions: Sequence[Assertion]) -> Needs | None:
    """None if there is no assertion."""
    if not assertions:
        return None
    rules = [each.rule for each in assertions]
    targets = {(rule.target, rule.path) for rule in rules if isinstance(rule, TextMatches)}
    return Needs(
        created=("files", "") in targets or any(isinstance(rule, FileCreated) for rule in rules),
        trace=("trace", "") in targets,
        files=tuple(sorted(path for target, path in targets if target == "file")),
    )
