"""What a reader of one eval format gives back, and the guarded access to the tree that all readers share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from rerunner.common.records import record
from rerunner.common.text import decode_by_bom
from rerunner.repo.tree import Tree
from rerunner.suite.records import LeftOut

MAX_EVAL_BYTES = 2 * 2**20


class BadEvalFile(Exception):
    """A file that cannot be read at all. A fault in one case is a `LeftOut` instead."""

    def __init__(self, path: str, line: int | None, problem: str) -> None:
        super().__init__(problem)
        self.path = path
        self.line = line
        self.problem = problem


@record
class Case:
    """One case, on its way to being a task."""

    # Its task's id is `OWNER/name`, after the skill or plugin that it installs.
    name: str
    # The file that defines it.
    source: str
    # Attributes of `Task`: at least `prompt` and `install`. The suite's defaults fill the rest. Those that
    # a suite file can set are checked as they would be there, and a case that fails is left out.
    fields: dict[str, Any]
    # The name of the skill or plugin that it tests. Default: that of the first folder that it installs.
    owner: str | None = None


@record
class Prompts:
    """The prompts on which a skill should fire, and those on which it should not."""

    skill: str
    source: str
    should: tuple[str, ...]
    should_not: tuple[str, ...]


@dataclass
class Reading:
    """All that one eval file or folder holds."""

    cases: list[Case] = field(default_factory=list)
    triggers: list[Prompts] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)


def read_text(tree: Tree, path: str) -> str:
    """The text of an eval file, with Unix line ends."""
    real = tree.resolve_file(path)
    if real is None:
        raise BadEvalFile(path, None, "leads to no file of the repository. Put the file itself there.")
    if tree.size(real) > MAX_EVAL_BYTES:
        raise BadEvalFile(path, None, f"an eval file may be at most {MAX_EVAL_BYTES // 2**20} MiB. Split it.")
    try:
        return decode_by_bom(tree.read(real), errors="strict").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadEvalFile(path, line, "this is not UTF-8 text. Save the file as UTF-8.") from None
