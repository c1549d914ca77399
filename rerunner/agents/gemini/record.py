"""Which instruction files Gemini CLI loaded, from the marks that it puts around each one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import tomli

from rerunner.agents import uses
from rerunner.agents.evidence import Evidence, in_workspace
from rerunner.agents.gemini.system_prompt import system_prompt
from rerunner.agents.interface import Assignment
from rerunner.agents.observation import LoadedFile
from rerunner.common.values import Table, as_dict, as_dicts, as_text, json_lines
from rerunner.context.model import Item
from rerunner.gateway.protocols.conversation import Part
from rerunner.gateway.scripted import strings

_FILE = re.compile(r"^--- Context from: (/.{1,4096}) ---$", re.MULTILINE)
_IMPORT_MARK = re.compile(
    r"<!-- (?P<mark>Imported|End of import) from: (?P<written>\S{1,4096}) -->"
    r"|^--- File: (?P<flat>/.{1,4096}) ---$",
    re.MULTILINE,
)
_ON_TOUCH = "--- Newly Discovered Project Context ---"
# What another tool prints is no evidence of loading.
_LOADING_TOOLS = ("read_file", "read_many_files", "write_file", "replace", "list_directory")


def read(evidence: Evidence) -> tuple[LoadedFile, ...] | None:
    """From the session's log; None when there is none."""
    logs = list(evidence.logs(evidence.places.home, ".gemini/tmp/*/chats/*.jsonl"))
    messages = [line for log in logs for line in json_lines(log)]
    parts = [
        part for each in messages if each.get("type") == "user" for part in as_dicts(each.get("content"))
    ]
    return tuple(dict.fromkeys(_in_parts(parts, evidence.places.workspace))) if logs else None


def loaded_in_request(body: Table, assignment: Assignment) -> Iterator[LoadedFile]:
    messages = [as_dict(body, "systemInstruction"), *as_dicts(body.get("contents"))]
    parts = [part for each in messages if each.get("role") != "model" for part in as_dicts(each.get("parts"))]
    yield from _in_parts(parts, assignment.places.workspace)
    # A system prompt has no marks, and its variables are filled in, so its longest plain stretch must do.
    if prompt := system_prompt(assignment.tree, assignment.cwd):
        stretch = max(re.split(r"\$\{\w+}|\n", prompt.text), key=len).strip()
        if stretch and any(stretch in text for text in strings(body.get("systemInstruction"))):
            yield LoadedFile(prompt.path, "start")


def loaded_in_conversation(
    parts: Sequence[Part], assignment: Assignment, items: Sequence[Item]
) -> Iterator[LoadedFile]:
    for result in uses.results_of(parts, "activate_skill"):
        names = uses.arguments_of([result.call] if result.call else [], "name", "activate_skill")
        yield from uses.by_name(names, uses.of_kind(items, "skill"), [result.text])
    # It puts a command's text in place of `/name`. A skill's `/name` goes to the model as it is.
    texts = uses.texts_of(parts, "user")
    if assignment.prompt.strip() not in map(str.strip, texts):
        name = uses.slash_name(assignment.prompt)
        yield from uses.by_name([name], uses.of_kind(items, "command"), texts, _prompt_of)
    yield from uses.subagents(parts, items, uses.arguments_of(parts, "agent_name", "invoke_agent"))


def _prompt_of(command: str) -> str:
    try:
        return as_text(tomli.loads(command), "prompt")
    except (ValueError, RecursionError):
        return command


def _in_parts(parts: list[Table], workspace: PurePosixPath) -> Iterator[LoadedFile]:
    for part in parts:
        text, result = as_text(part, "text"), as_dict(part, "functionResponse")
        if result.get("name") in _LOADING_TOOLS:
            text = "\n".join(strings(result.get("response")))
            text = text[text.find(_ON_TOUCH) :] if _ON_TOUCH in text else ""
        for full, why in _marked(text, "touch" if text.lstrip().startswith(_ON_TOUCH) else "start"):
            if path := in_workspace(full, workspace):
                yield LoadedFile(path, why)


def _marked(text: str, why: str) -> Iterator[tuple[str, str]]:
    pieces = _FILE.split(text)[1:]
    for path, rest in zip(pieces[::2], pieces[1::2], strict=True):
        yield path, why
        content = rest.partition(f"--- End of Context from: {path} ---")[0]
        yield from ((imported, "import") for imported in _imports(path, content))


def _imports(path: str, content: str) -> Iterator[str]:
    """A mark has the path as it was written, so it starts from the import that is open around it."""
    open_files = [path]
    for found in _IMPORT_MARK.finditer(content):
        if found["flat"]:
            # The flat format names the importing file by its directory.
            if found["flat"] != posixpath.dirname(path):
                yield found["flat"]
        elif found["mark"] == "Imported":
            folder = posixpath.dirname(open_files[-1])
            open_files.append(posixpath.normpath(posixpath.join(folder, found["written"])))
        elif len(open_files) > 1:
            yield open_files.pop()
