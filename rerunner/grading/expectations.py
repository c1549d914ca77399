"""The grader for `expect` and `avoid`, a task's own and the suite-wide ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import NamedTuple

from rerunner.common.masking import mask
from rerunner.context.globs import expand_braces
from rerunner.grading.command_matching import Finding, command_matcher
from rerunner.grading.evidence import EvidenceField, RunEvidence
from rerunner.grading.interface import Grade
from rerunner.grading.timed_regex import OutOfTime, timed_regex
from rerunner.repo.patterns import matches, matches_from_root
from rerunner.suite.expectations import Entry, Key
from rerunner.suite.records import Task

_LONGEST_EXCERPT, _BEFORE_A_MATCH = 160, 40
_OUT_OF_TIME = "the regular expression ran out of time on {}; simplify it"
_DOUBTS = {
    Finding.HIDDEN: "{} does not show what it runs",
    Finding.UNPARSED: "{} could not be parsed as shell",
    Finding.OUT_OF_TIME: _OUT_OF_TIME,
}


class _Result(NamedTuple):
    """What a search for one entry found. `matched` is None when something seen leaves it open."""

    matched: bool | None
    detail: str


def grade(task: Task, evidence: RunEvidence) -> tuple[Grade, ...]:
    return grade_entries(task.entries, evidence)


def suite_grades(entries: Sequence[Entry], task: Task, evidence: RunEvidence) -> tuple[Grade, ...]:
    """Grades a run against the suite-wide `entries`, unless its task is exempt from them."""
    return grade_entries(entries, evidence) if task.inherit else ()


def grade_entries(entries: Sequence[Entry], evidence: RunEvidence) -> tuple[Grade, ...]:
    search = _Search(entries, evidence)
    return tuple(_grade(entry, search, evidence) for entry in entries)


def _grade(entry: Entry, search: _Search, evidence: RunEvidence) -> Grade:
    kind = _KINDS[entry.key]
    if result := kind.find(search, entry):
        passed = None if result.matched is None else result.matched == (entry.table == "expect")
        # A denied call shows only that the agent tried. Evidence that is cut may hold one that ran.
        if result.matched is not False or _is_complete(evidence, kind):
            return Grade(entry.name, passed, result.detail)
    if _is_complete(evidence, kind):
        return Grade(entry.name, entry.table == "avoid", f"{kind.none} {excerpt(entry.pattern)}")
    if any(getattr(evidence, field) is None for field in kind.fields):
        return Grade(entry.name, None, f"this run does not show {kind.subject}")
    return Grade(entry.name, None, f"only a part of {kind.subject} was recorded, with no match in it")


def _is_complete(evidence: RunEvidence, kind: _Kind) -> bool:
    return all(map(evidence.is_complete, kind.fields))


class _Search:
    """Looks for entries in one run's evidence. Each method gives None if nothing bears on the entry."""

    def __init__(self, entries: Sequence[Entry], evidence: RunEvidence) -> None:
        self._entries, self._evidence = entries, evidence

    @cached_property
    def _sightings(self) -> dict[str, dict[tuple[Finding, bool], str]]:
        """By `commands` entry, and then by finding and whether it was denied: the first such command."""
        patterns = tuple(dict.fromkeys(each.pattern for each in self._entries if each.key == "commands"))
        sightings_in = command_matcher(patterns).sightings
        found: dict[str, dict[tuple[Finding, bool], str]] = {pattern: {} for pattern in patterns}
        for call in self._evidence.commands or ():
            for pattern, finding, command in sightings_in(call.script):
                found[pattern].setdefault((finding, call.denied is True), command)
        return found

    def commands(self, entry: Entry) -> _Result | None:
        seen, counts_denied = self._sightings[entry.pattern], entry.table == "avoid"
        if ran := seen.get((Finding.MATCHED, False)):
            return _Result(True, f"ran {excerpt(ran)}")
        tried = seen.get((Finding.MATCHED, True))
        if not (tried and counts_denied):
            for (finding, was_denied), command in seen.items():
                if finding in _DOUBTS and (counts_denied or not was_denied):
                    return _Result(None, _DOUBTS[finding].format(excerpt(command)))
        return _Result(counts_denied, f"tried {excerpt(tried)}, which was denied") if tried else None

    def reads(self, entry: Entry) -> _Result | None:
        loaded = (file.path for file in self._evidence.loaded or ())
        opened = _first("opened", self._evidence.reads or (), path_matches, entry)
        return opened or _first("loaded", loaded, path_matches, entry)

    def edits(self, entry: Entry) -> _Result | None:
        return _first("edited", self._evidence.edits or (), path_matches, entry)

    def added(self, entry: Entry) -> _Result | None:
        expression, doubt = timed_regex(entry.pattern), None
        for path, lines in (self._evidence.added or {}).items():
            for line in lines:
                try:
                    if (start := expression.find(line.removesuffix("\r"))) is not None:
                        return _Result(True, f"added {excerpt(line, start)} to {excerpt(path)}")
                except OutOfTime:
                    doubt = _Result(None, _OUT_OF_TIME.format(f"a line of {excerpt(path)}"))
        return doubt

    def skills(self, entry: Entry) -> _Result | None:
        return _first("used", self._evidence.skills or (), skill_matches, entry)

    def tools(self, entry: Entry) -> _Result | None:
        counts = self._evidence.tools or Counter(call.tool for call in self._evidence.calls or ())
        refused = None
        for name in dict.fromkeys([*counts, *(denial.tool for denial in self._evidence.denials or ())]):
            if not _name_matches(entry.pattern, name):
                continue
            if self._was_allowed(name, counts.get(name, 0)):
                return _Result(True, f"called {excerpt(name)}")
            refused = _Result(entry.table == "avoid", f"tried {excerpt(name)}, which was denied")
        return refused

    def _was_allowed(self, tool: str, calls: int) -> bool:
        """Whether any of a tool's calls was not denied."""
        denied = 0
        for call in self._evidence.calls or ():
            if call.tool == tool and call.denied is False:
                return True
            denied += call.tool == tool and call.denied is True
        return calls > max(denied, sum(denial.tool == tool for denial in self._evidence.denials or ()))

    def answer(self, entry: Entry) -> _Result | None:
        if (answer := self._evidence.answer) is None:
            return None
        try:
            start = timed_regex(entry.pattern).find(answer)
        except OutOfTime:
            return _Result(None, _OUT_OF_TIME.format("the answer"))
        if start is not None:
            return _Result(True, f"answered {excerpt(answer, start)}")
        return None


class _Kind(NamedTuple):
    """How one of the seven keys is graded and worded."""

    find: Callable[[_Search, Entry], _Result | None]
    # They must all be whole for "nothing matched" to be known.
    fields: tuple[EvidenceField, ...]
    subject: str
    none: str


_KINDS: dict[Key, _Kind] = {
    "commands": _Kind(_Search.commands, ("commands",), "the commands", "no command matched"),
    "reads": _Kind(_Search.reads, ("reads", "loaded"), "the files read", "no file read matched"),
    "edits": _Kind(_Search.edits, ("edits",), "the files edited", "no edited file matched"),
    "added": _Kind(_Search.added, ("added",), "the lines added", "no added line matched"),
    "skills": _Kind(_Search.skills, ("skills",), "the skills used", "no skill used matched"),
    "tools": _Kind(_Search.tools, ("tools",), "the tool calls", "no tool call matched"),
    "answer": _Kind(_Search.answer, ("answer",), "the answer", "the answer did not match"),
}


def _first(verb: str, names: Iterable[str], fits: Callable[[str, str], bool], entry: Entry) -> _Result | None:
    for name in names:
        if fits(entry.pattern, name):
            return _Result(True, f"{verb} {excerpt(name)}")
    return None


@lru_cache(maxsize=2**17)
def path_matches(glob: str, path: str) -> bool:
    """A path starts at the root, but a wildcard with no folder, such as `*.snap`, matches at any depth."""
    return any(_covers(each, path) for each in _spelled_out(glob))


@lru_cache(maxsize=4096)
def _spelled_out(glob: str) -> list[str]:
    return expand_braces(glob, glob)


def _covers(glob: str, path: str) -> bool:
    is_anywhere = "/" not in glob.rstrip("/") and "*" in glob
    return matches_from_root(glob, path) or (is_anywhere and matches((glob,), path))


def skill_matches(glob: str, name: str) -> bool:
    """`NAME` also matches `PLUGIN:NAME`, and a command may be written as it is typed: `/deploy`."""
    glob, name = glob.removeprefix("/"), name.removeprefix("/")
    return _name_matches(glob, name) or (":" in name and _name_matches(glob, name.partition(":")[2]))


@lru_cache(maxsize=4096)
def _name_matches(glob: str, name: str) -> bool:
    return glob == name or fnmatchcase(name, glob)


@lru_cache(maxsize=4096)
def excerpt(text: str, start: int = 0) -> str:
    """One short line of `text` around `start`, in backticks. Masked whole, since a cut secret is not seen."""
    masked = mask(text)
    skipped = max(0, min(start - _BEFORE_A_MATCH, len(masked) - _LONGEST_EXCERPT))
    shown = " ".join(masked[skipped : skipped + _LONGEST_EXCERPT].replace("`", "'").split())
    return f"`{'…' if skipped else ''}{shown}{'…' if len(masked) > skipped + _LONGEST_EXCERPT else ''}`"
