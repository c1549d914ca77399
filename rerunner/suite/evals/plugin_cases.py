"""Reads the case folders of `claude plugin eval`: `prompt.md`, `case.yaml` and `graders/*.md`."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from rerunner.agents.claude_code.frontmatter import from_source
from rerunner.common.text import listed, printable
from rerunner.context.markdown import split_frontmatter
from rerunner.context.skill_files import MAX_FRONTMATTER_CHARACTERS, SKILL_FILE
from rerunner.context.yaml_reader import BrokenYaml, parse
from rerunner.repo.tree import Tree, is_within, join, parent, parents
from rerunner.suite.assertions import Assertion
from rerunner.suite.evals.plugin_graders import (
    Fields,
    NotCarried,
    is_with_only,
    read_grader,
    unknown_keys,
    whole_number,
)
from rerunner.suite.evals.reading import BadEvalFile, Case, Reading, read_text
from rerunner.suite.kinds import quoted
from rerunner.suite.records import LeftOut

PROMPT_FILE, CASE_FILE = "prompt.md", "case.yaml"
CASE_FILES = (PROMPT_FILE, CASE_FILE)
MAX_GRADERS = 200
_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json")
_FOR_PEOPLE = ("schema_version", "name", "description", "tags", "expected_outcome")
# Each limit's name in a task.
_LIMITS = {"runs": "runs", "max_turns": "max_turns", "timeout_seconds": "timeout_s"}
_READ = ("prompt", "plugins", "graders", "scaffold_script", "history_file", "add_dirs", *_LIMITS)
_NOT_APPLIED = ("model", "allowed_tools", "append_system_prompt", "env")


class _Grader(NamedTuple):
    file: str
    name: str
    fields: Fields
    body: str = ""


def case_folders(tree: Tree, path: str) -> list[str]:
    """The cases at or under `path`, which is a folder or a case's file. What lies in a case is its own."""
    if posixpath.basename(path) in CASE_FILES:
        return [parent(path)] if path in tree.entries else []
    files = (file for file in tree.named(*CASE_FILES) if file in tree.entries)
    folders = {parent(file) for file in files if is_within(file, path)}
    if not path:
        # Many a `prompt.md` is no eval.
        folders = {folder for folder in folders if _looks_like_a_case(tree, folder)}
    return sorted(folder for folder in folders if folders.isdisjoint(parents(folder)))


def _looks_like_a_case(tree: Tree, folder: str) -> bool:
    is_in_evals = "evals" in folder.split("/") and join(folder, CASE_FILE) in tree.entries
    return (is_in_evals or tree.is_dir(join(folder, "graders"))) and _enclosing(tree, folder) is not None


def read_case(tree: Tree, folder: str) -> Reading:
    """The case in `folder`, and what of it is not carried over. Raises BadEvalFile."""
    source, settings = _settings(tree, folder)
    given = settings.get("name")
    name = given if isinstance(given, str) and given.strip() else posixpath.basename(folder)
    notes: list[tuple[str, str]] = []
    try:
        graders = _graders(tree, folder, settings)
        fields = _task_fields(tree, folder, settings)
        notes += ((source, why) for why in _differences(tree, folder, settings, graders))
        fields |= _graded_by(graders, notes)
    except NotCarried as error:
        return Reading(left_out=[LeftOut(source, name, str(error))])
    left_out = [LeftOut(file, name, why, kept=True) for file, why in notes]
    return Reading([Case(name, source, fields)], left_out=left_out)


def _settings(tree: Tree, folder: str) -> tuple[str, dict[str, Any]]:
    """The file that stands for the case, and the fields of both files in one table. `prompt.md` wins."""
    source, settings = join(folder, CASE_FILE), {}
    if source in tree.entries:
        try:
            settings = deepcopy(parse(read_text(tree, source)))
        except BrokenYaml as error:
            raise BadEvalFile(source, error.line + 1, "this is not valid YAML. Correct it.") from None
        if not isinstance(settings, dict):
            raise BadEvalFile(source, 1, "a case must be a table of fields, such as `name` and `graders`.")
        for section in ("execution", "context"):
            if not isinstance(inner := settings.pop(section, None) or {}, dict):
                raise BadEvalFile(source, None, f"`{section}` must be a table of fields.")
            settings |= inner
    if join(folder, PROMPT_FILE) in tree.entries:
        source = join(folder, PROMPT_FILE)
        header, body = _markdown(tree, source)
        settings |= {**header, "prompt": body} if body else header
    return source, settings


def _markdown(tree: Tree, path: str) -> tuple[dict[str, Any], str]:
    source, body = split_frontmatter(read_text(tree, path))
    if len(source or "") > MAX_FRONTMATTER_CHARACTERS:
        raise BadEvalFile(path, 1, f"frontmatter may be at most {MAX_FRONTMATTER_CHARACTERS:,} characters.")
    if (header := from_source(source or "")).broken_at:
        raise BadEvalFile(path, header.broken_at, "the frontmatter is not valid YAML. Correct it.")
    return dict(header.fields), body.strip()


def _task_fields(tree: Tree, folder: str, settings: Fields) -> dict[str, Any]:
    prompt = settings.get("prompt")
    if not (isinstance(prompt, str) and prompt.strip()):
        raise NotCarried("it has no prompt")
    if settings.get("history_file"):
        raise NotCarried("it goes on from the conversation in `history_file`, and a run starts a new one")
    fields: dict[str, Any] = {"prompt": prompt, "install": _plugins(tree, folder, settings)}
    for key, attribute in _LIMITS.items():
        if limit := whole_number(settings, key, least=1):
            fields[attribute] = limit
    if script := settings.get("scaffold_script"):
        fields["scaffold"] = _found(tree, folder, "scaffold_script", script, is_folder=False)
    files = []
    for name in _list(settings, "add_dirs"):
        real, inside = _found(tree, folder, "add_dirs", name, is_folder=True), posixpath.normpath(name)
        # The case's own folder holds its graders.
        if inside.split("/")[0] in (".", "..", "graders") or is_within(folder, real):
            raise NotCarried(f"{quoted(name)} of `add_dirs` is no folder of fixtures inside the case")
        files.append((real, inside))
    return fields | {"files": tuple(files)}


def _plugins(tree: Tree, folder: str, settings: Fields) -> tuple[str, ...]:
    if named := _list(settings, "plugins"):
        return tuple(dict.fromkeys(_found(tree, folder, "plugins", name, is_folder=True) for name in named))
    if (enclosing := _enclosing(tree, folder)) is None:
        raise NotCarried("no plugin or skill holds it. Name one in its `plugins`")
    return (enclosing,)


def _enclosing(tree: Tree, folder: str) -> str | None:
    """The nearest plugin above a case. With no manifest, the nearest skill, or else folder of skills."""
    above = parents(folder)[::-1]
    for marks in (_MANIFESTS, (SKILL_FILE,), ("skills", "commands")):
        for place in above:
            if any(tree.resolve(join(place, mark)) is not None for mark in marks):
                return place
    return None


def _found(tree: Tree, folder: str, key: str, name: object, is_folder: bool) -> str:
    """The real path of what a field names from the case's folder."""
    if not isinstance(name, str):
        raise NotCarried(f"`{key}` must name a path")
    real = None if name.startswith("/") else tree.resolve(join(folder, name))
    if real is None or not (tree.is_dir(real) if is_folder else tree.is_file(real)):
        raise NotCarried(
            f"{quoted(name)} of `{key}` is no {'folder' if is_folder else 'file'} of the repository"
        )
    return real


def _list(settings: Fields, key: str) -> list[Any]:
    if not isinstance(value := settings.get(key) or [], list):
        raise NotCarried(f"`{key}` must be a list")
    return value


def _graders(tree: Tree, folder: str, settings: Fields) -> list[_Grader]:
    inline, own = _list(settings, "graders"), join(folder, "graders")
    names = [name for name in tree.children(tree.resolve(own) or own) if name.endswith(".md")]
    if len(inline) + len(names) > MAX_GRADERS:
        raise NotCarried(f"it has more than {MAX_GRADERS} graders")
    graders = []
    for number, fields in enumerate(inline, 1):
        fields = fields if isinstance(fields, dict) else {}
        name = fields["name"] if isinstance(fields.get("name"), str) else str(number)
        graders.append(_Grader(join(folder, CASE_FILE), name, fields))
    for name in names:
        fields, body = _markdown(tree, join(own, name))
        if fields or name.lower() != "readme.md":
            graders.append(_Grader(join(own, name), name.removesuffix(".md"), fields, body))
    return graders


def _graded_by(graders: list[_Grader], notes: list[tuple[str, str]]) -> dict[str, Any]:
    """The task's fields for its graders. Adds to `notes` each that is not carried over whole."""
    assertions: dict[str, Assertion] = {}
    rubric: dict[str, None] = {}
    with_only, reasons = [], []
    for number, (file, name, fields, body) in enumerate(graders, 1):
        try:
            read = read_grader(printable(name)[:200], fields, body)
        except NotCarried as error:
            reasons.append(f"the grader {quoted(name)} is left out: {error}")
            notes.append((file, reasons[-1]))
            continue
        if isinstance(read, str):
            rubric[key := read] = None
        else:
            key = f"{read.name} ({number})" if read.name in assertions else read.name
            assertions[key] = Assertion(key, read.rule)
        with_only += [key] if is_with_only(fields) else []
        if unknown := unknown_keys(fields):
            notes.append((file, f"the grader {quoted(name)} has {_keys(unknown)}, which is not read"))
    if not (assertions or rubric):
        raise NotCarried("; ".join(["it has no grader that can be used", *reasons[:3]]))
    return {"assertions": tuple(assertions.values()), "rubric": tuple(rubric), "with_only": tuple(with_only)}


def _differences(tree: Tree, folder: str, settings: Fields, graders: list[_Grader]) -> Iterator[str]:
    """How the task's runs differ from those of `claude plugin eval`."""
    if unknown := [key for key in settings if key not in (*_FOR_PEOPLE, *_READ, *_NOT_APPLIED)]:
        yield f"it has {_keys(unknown)}, which is not read"
    unapplied = [key for key in _NOT_APPLIED if settings.get(key)]
    # A case passes when all its graders do, as at that command's default threshold.
    unapplied += ["weight"] if any(grader.fields.get("weight", 1) != 1 for grader in graders) else []
    if unapplied:
        yield f"it runs without its {listed(unapplied)}"
    has_own = tree.is_dir(join(folder, "mocks"))
    shared = (join(place, "mocks") for place in parents(folder) if "evals" in place.split("/"))
    if has_own or any(map(tree.is_dir, shared)):
        if has_own or any(map(_reads_mocks, graders)):
            raise NotCarried("it needs the mocked MCP servers in `mocks/`, which are not started")
        yield "it runs with the plugin's own MCP servers, and not with those in `mocks/`"


def _reads_mocks(grader: _Grader) -> bool:
    values = (grader.fields.get(key) for key in ("tool", "target", "focus", "before", "after"))
    named = (value.get("tool") if isinstance(value, dict) else value for value in values)
    return any(isinstance(name, str) and name.startswith(("mcp__", "mock_calls")) for name in named)


def _keys(names: list[str]) -> str:
    return listed([printable(name[:80]) for name in names])
