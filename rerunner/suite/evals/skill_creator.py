"""Reads skill-creator's `evals.json` and trigger lists, in the dialects that people write them in."""

from __future__ import annotations

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rerunner.common.text import listed, plural
from rerunner.context.json_document import JsonDocument, NotJson, plain_value
from rerunner.repo.tree import Tree, is_within, join, parent
from rerunner.suite.evals.owners import Owner, Owners
from rerunner.suite.evals.reading import BadEvalFile, Case, Prompts, Reading, read_text
from rerunner.suite.expectations import Entry
from rerunner.suite.fields import declared
from rerunner.suite.kinds import MAX_ITEMS, Invalid, quoted
from rerunner.suite.records import LeftOut, Task

# The names that each part goes by, the usual one first.
_LISTS = ("evals", "cases", "test_cases", "tests", "scenarios", "queries", "eval_queries", "trigger_evals")
_SHOULD_LISTS = ("should_trigger", "should", "positive", "positives", "positive_cases")
_SHOULD_NOT_LISTS = ("should_not_trigger", "should_not", "negative", "negatives", "negative_cases")
_SKILL = ("skill_name", "skill")
_ID = ("id", "eval_id", "name", "eval_name")
_PROMPT = ("prompt", "query", "question", "input", "user_prompt", "task")
_EXPECTED = ("expected_output", "ground_truth", "expected", "expected_outcome")
_ASSERTIONS = (
    "assertions",
    "expectations",
    "expected_behavior",
    "expected_behaviors",
    "checks",
    "criteria",
    "success_criteria",
    "rubric",
    "scorers",
    "graders",
)
_GRADES = (*_ASSERTIONS, *_EXPECTED)
_FILES = ("files", "input_files")
_FIRES = ("should_trigger", "shouldTrigger")
_CASE_KEYS = {
    *(*_SKILL, *_ID, *_PROMPT, *_GRADES, *_FILES, *_FIRES),
    *("expected_skill", "expected_script", "must_not"),
}
_STATEMENT = ("text", "assertion", "statement", "criterion", "criteria", "check", "description", "name")
_SOUGHT = ("pattern", "phrase", "value")
# The `type` of an assertion that needs no judge, such as `contains`, `not_contains_pattern` or `regex`.
_SEARCH = re.compile(r"(?P<absent>not_)?(?:(?P<regex>regex|matches|contains_pattern)|contains(?:_phrase)?)")
_NO_OWNER = "no skill of this repository goes with it. Put it in the skill's folder, or set `skill_name`"


class _Unusable(Exception):
    """Why a case cannot become a task."""


def read_json_evals(owners: Owners, path: str) -> Reading | None:
    """The cases and trigger prompts of a JSON file. None if it is JSON of some other kind."""
    document = _parse(owners.tree, path)
    is_one_case = isinstance(document, dict) and _text(document, _PROMPT) and any(_items(document, _GRADES))
    top = {"evals": [document]} if is_one_case else document
    top = top if isinstance(top, dict) else {"evals": top}
    lists = {k: top[k] for k in (*_LISTS, *_SHOULD_LISTS, *_SHOULD_NOT_LISTS) if isinstance(top.get(k), list)}
    entries = [entry for key, each in lists.items() for entry in _entries(key, each)]
    if not lists or (entries and not any(isinstance(e, dict) and _text(e, _PROMPT) for e in entries)):
        return None
    if len(entries) > MAX_ITEMS:
        raise BadEvalFile(path, None, f"an eval file may hold at most {MAX_ITEMS:,} cases. Split it.")
    file = _EvalFile(owners, path, _text(top, _SKILL))
    for number, entry in enumerate(entries, 1):
        file.add(entry, number)
    return file.finish([key for key in top if key not in (*lists, *_SKILL, "$schema")])


def _parse(tree: Tree, path: str) -> Any:
    text = read_text(tree, path)
    try:
        return plain_value(text)
    except ValueError:
        pass
    # The slower parser says where the fault is, and how to mend it.
    try:
        return JsonDocument(path, text).value
    except NotJson as fault:
        raise BadEvalFile(path, fault.position[0], f"not valid JSON: {fault}. {fault.fix}") from None


def _entries(key: str, entries: list[Any]) -> list[Any]:
    """A list's entries. In a list of one kind of trigger prompt, each is given the list's answer."""
    if key in _LISTS:
        return entries
    fires = {"should_trigger": key in _SHOULD_LISTS}
    return [fires | (entry if isinstance(entry, dict) else {"query": entry}) for entry in entries]


def _text(table: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    """The first of `keys` that holds text."""
    return next((v for key in keys if isinstance(v := table.get(key), str) and v.strip()), None)


def _items(table: dict[str, Any], keys: tuple[str, ...]) -> Iterator[Any]:
    """The entries under all of `keys`. A lone value counts as a list of one."""
    for key in keys:
        value = table.get(key)
        yield from value if isinstance(value, list) else [value] if value else []


def _case_name(entry: Any, number: int) -> str:
    given = (entry.get(key) for key in _ID) if isinstance(entry, dict) else ()
    names = (" ".join(str(each).split()) for each in given if type(each) in (str, int, float))
    return next(filter(None, names), str(number))[:100]


def _fires(entry: dict[str, Any], owner: Owner) -> bool | None:
    """Whether the entry says that its skill should fire. None if it does not say."""
    for key in _FIRES:
        if (answer := entry.get(key)) is not None:
            if str(answer).lower() not in ("true", "false"):
                raise _Unusable(f"its `{key}` is neither true nor false")
            return str(answer).lower() == "true"
    if "expected_skill" not in entry:
        return None
    return owner.is_called(entry["expected_skill"])


@dataclass
class _Grades:
    """What one case is graded by."""

    rubric: list[str] = field(default_factory=list)
    expect: dict[str, list[str]] = field(default_factory=dict)
    avoid: dict[str, list[str]] = field(default_factory=dict)

    def add(self, wanted: bool, key: str, pattern: str) -> None:
        (self.expect if wanted else self.avoid).setdefault(key, []).append(pattern)

    def add_search(self, assertion: dict[str, Any]) -> bool:
        """Adds an assertion that searches the answer. False if it is of another kind."""
        kind = _SEARCH.fullmatch(str(assertion.get("type")).replace("-", "_"))
        sought = _text(assertion, _SOUGHT)
        if not kind or not sought or assertion.keys() & {"file", "path", "target"}:
            return False
        pattern = sought if kind["regex"] else re.escape(sought)
        try:
            declared(Task)["expect"].kind.read({"answer": [pattern]}, ("expect",))
        except Invalid:
            return False
        self.add(not kind["absent"], "answer", pattern)
        return True


class _EvalFile:
    """Gathers one file's cases, trigger prompts and what is left out."""

    def __init__(self, owners: Owners, path: str, skill_name: str | None) -> None:
        self._owners, self._tree, self._path = owners, owners.tree, path
        self._owner = owners.of_file(path, skill_name)
        self._reading = Reading()
        self._prompts: dict[str, dict[str, bool]] = {}
        # The cases that have each key which is not read.
        self._unread: dict[str, list[str]] = {}

    def add(self, entry: Any, number: int) -> None:
        name = _case_name(entry, number)
        try:
            self._add(entry, name)
        except _Unusable as why:
            self._reading.left_out.append(LeftOut(self._path, name, str(why)))

    def finish(self, unread_at_top: list[str]) -> Reading:
        for skill, prompts in self._prompts.items():
            should = tuple(prompt for prompt, fires in prompts.items() if fires)
            should_not = tuple(prompt for prompt, fires in prompts.items() if not fires)
            self._reading.triggers.append(Prompts(skill, self._path, should, should_not))
        for key in unread_at_top:
            self._note(None, f"the key {quoted(key)} is not used")
        for key, cases in self._unread.items():
            names = list(dict.fromkeys(cases))
            where = f" in {plural(len(names), 'case')}: {listed(names, 3)}" if names[1:] else ""
            self._note(None if where else names[0], f"the key {quoted(key)} is not used{where}")
        return self._reading

    def _note(self, case: str | None, why: str) -> None:
        self._reading.left_out.append(LeftOut(self._path, case, why, kept=True))

    def _add(self, entry: Any, name: str) -> None:
        if not isinstance(entry, dict) or not (prompt := _text(entry, _PROMPT)):
            raise _Unusable("it has no `prompt` in text")
        if "\0" in prompt or re.search("[\ud800-\udfff]", json.dumps(entry, ensure_ascii=False)):
            raise _Unusable("it holds a NUL, or half of a surrogate pair")
        owner = self._owner_of(entry)
        grades = self._grades(entry, name)
        fires = _fires(entry, owner)
        if fires is not None and not owner.is_skill:
            raise _Unusable(_NO_OWNER)
        if fires is not None and grades == _Grades() and not any(_items(entry, _FILES)):
            if self._prompts.setdefault(owner.name, {}).setdefault(prompt, fires) != fires:
                raise _Unusable("an earlier entry has the same prompt and the opposite answer")
        else:
            if fires is not None:
                grades.add(fires, "skills", owner.name)
            if grades == _Grades():
                self._note(name, "it has no assertion or `expected_output`, so it is only watched")
            fields = self._inputs(entry, name, prompt, owner) | vars(grades)
            fields["install"] = self._owners.to_install(owner)
            # A base without the skill cannot fire it, and that is no gain.
            fields["with_only"] = (Entry("expect", "skills", owner.name).name,) if fires else ()
            self._reading.cases.append(Case(name, self._path, fields, owner.name))
        for key in entry:
            if key not in _CASE_KEYS:
                self._unread.setdefault(key, []).append(name)

    def _owner_of(self, entry: dict[str, Any]) -> Owner:
        """One file may hold the cases of several skills, each of which names its own."""
        is_shared = not (self._owner and self._owner.is_skill)
        named = _text(entry, (*_SKILL, "expected_skill") if is_shared else _SKILL)
        if owner := self._owners.named(named, self._path) or self._owner:
            return owner
        raise _Unusable(_NO_OWNER)

    def _grades(self, entry: dict[str, Any], name: str) -> _Grades:
        grades = _Grades()
        for number, assertion in enumerate(_items(entry, _ASSERTIONS), 1):
            table = assertion if isinstance(assertion, dict) else {"text": assertion}
            if grades.add_search(table):
                continue
            if statement := _statement(table):
                grades.rubric.append(statement)
                for key in table:
                    if key not in (*_STATEMENT, "id", "type"):
                        self._unread.setdefault(f"assertions.{key}", []).append(name)
            else:
                kind = f" of type {quoted(str(table['type']))}" if "type" in table else ""
                self._note(name, f"assertion {number}{kind} is not graded: it has no statement in words")
        if grades == _Grades():
            for key in filter(entry.get, _EXPECTED):
                stated = list(_items(entry, (key,)))
                grades.rubric += (each for each in stated if isinstance(each, str) and each.strip())
                if not all(isinstance(each, str) for each in stated):
                    self._note(name, f"its `{key}` is not graded: it is not text")
        grades.rubric += (f"This is not true of the run: {each}" for each in _items(entry, ("must_not",)))
        if script := _text(entry, ("expected_script",)):
            grades.add(True, "commands", f"/{re.escape(posixpath.basename(script))}/")
        return grades

    def _inputs(self, entry: dict[str, Any], name: str, prompt: str, owner: Owner) -> dict[str, Any]:
        """The case's prompt, the files copied into its workspace, and a command that writes inline ones."""
        copies: dict[str, str] = {}
        writes, places = [], []
        for file in _items(entry, _FILES):
            table = file if isinstance(file, dict) else {"path": file}
            if not (written := _text(table, ("path", "name"))):
                raise _Unusable("an entry of its `files` has no path")
            place = _workspace_path(written)
            if isinstance(content := table.get("content"), str):
                folder, text, to = map(shlex.quote, (f"./{parent(place)}", content, f"./{place}"))
                writes.append(f"mkdir -p {folder} && printf %s {text} > {to}")
            elif (real := self._find(written, owner)) == join(owner.folder, "SKILL.md"):
                # Head's copy in both workspaces would hide the change under test.
                self._note(name, f"{quoted(written)} is not copied: each side has its own, installed")
                continue
            else:
                copies |= self._copies(real, place)
            places.append(place)
        # skill-creator, too, tells the agent where its inputs are.
        if unnamed := [place for place in places if place not in prompt]:
            prompt += f"\n\nInput files: {', '.join(unnamed)}"
        files = tuple((real, place) for place, real in copies.items())
        return {"prompt": prompt, "files": files} | ({"setup": " &&\n".join(writes)} if writes else {})

    def _find(self, written: str, owner: Owner) -> str:
        """Where an input is. The format says "from the skill's folder", and people start from others too."""
        folder = parent(self._path)
        for start in (owner.folder, folder, parent(folder), join(folder, "files"), parent(owner.folder), ""):
            if real := self._tree.resolve(join(start, written.replace("\\", "/"))):
                return real
        raise _Unusable(f"its file {quoted(written)} is not in the repository")

    def _copies(self, real: str, place: str) -> dict[str, str]:
        """By workspace path, the files of an input that may be a folder."""
        if is_within(self._path, real):
            raise _Unusable(f"its input {quoted(place)} would show the agent the assertions")
        found = {place: real}
        if self._tree.is_dir(real):
            found = {place + path[len(real) :]: path for path in self._tree.walk(real)}
        copies = {to: self._tree.resolve_file(path) for to, path in found.items()}
        if self._path in copies.values():
            raise _Unusable(f"its input {quoted(place)} would show the agent the assertions")
        if None in copies.values():
            raise _Unusable(f"its input {quoted(place)} holds a link that leads to no file of the repository")
        return {to: path for to, path in copies.items() if path}


def _statement(assertion: dict[str, Any]) -> str | None:
    """An assertion in words. A label such as `has-title` stands only if nothing else does."""
    texts = [text.strip() for key in _STATEMENT if (text := _text(assertion, (key,)))]
    return next((text for text in texts if " " in text), texts[0] if texts else None)


def _workspace_path(written: str) -> str:
    """An input keeps its path in the workspace, less any `../` at the start."""
    place = re.sub(r"^(\.\./)+", "", posixpath.normpath(written.replace("\\", "/")))
    if place in (".", "..") or place.startswith(("/", "~")) or ".git" in place.lower().split("/"):
        raise _Unusable(f"its file {quoted(written)} has no place in a workspace")
    return place
