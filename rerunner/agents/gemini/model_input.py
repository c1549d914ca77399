"""Finds what Gemini CLI gave the model: the files that it marks as loaded and the tools on offer."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import tomli

from rerunner.agents import uses
from rerunner.agents.gemini.system_prompt import system_prompt
from rerunner.agents.interface import LaunchInputs
from rerunner.agents.observation import INSTRUCTIONS, LoadedFile, Offer, server_key
from rerunner.agents.output import AgentOutput, in_workspace
from rerunner.common.values import Table, as_dict, as_dicts, as_text, json_lines, strings
from rerunner.context.model import ContextItem
from rerunner.gateway.protocols.conversation import Part

_TAGGED_NAME = re.compile(r"<(?:skill|subagent)>\s*<name>(.*)</name>")
# The prompt for models before Gemini 3 has a plain list.
_SUBAGENT_LIST = re.compile(r"The following sub-agents are available:\n(.*?)\nRemember that ", re.DOTALL)
_SUBAGENT = re.compile(r"^- (\S+) -> ", re.MULTILINE)
_SERVER_TEXT = re.compile(
    r"tool server '([^\n]*)':\n---\[start of server instructions]---\n(.*?)\n---\[end of server", re.DOTALL
)


_FILE = re.compile(r"^--- Context from: (/.{1,4096}) ---$", re.MULTILINE)
_IMPORT_MARK = re.compile(
    r"<!-- (?P<mark>Imported|End of import) from: (?P<written>\S{1,4096}) -->"
    r"|^--- File: (?P<flat>/.{1,4096}) ---$",
    re.MULTILINE,
)
_ON_TOUCH = "--- Newly Discovered Project Context ---"
# What another tool prints is no evidence of loading.
_LOADING_TOOLS = ("read_file", "read_many_files", "write_file", "replace", "list_directory")


def offered_in_request(body: Table) -> Offer | None:
    """Reads the skills, subagents and MCP tools that a request offers. None for a side request."""
    tools = [
        tool for group in as_dicts(body.get("tools")) for tool in as_dicts(group.get("functionDeclarations"))
    ]
    if not tools:
        return None
    text = "\n".join(strings([body.get("systemInstruction"), body.get("contents")]))
    names = [*_TAGGED_NAME.findall(text), *_SUBAGENT.findall("\n".join(_SUBAGENT_LIST.findall(text)))]
    servers = {server_key(name): {INSTRUCTIONS: words.strip()} for name, words in _SERVER_TEXT.findall(text)}
    for tool in tools:
        name = as_text(tool, "name")
        if name.startswith("mcp_"):
            for server, own_name in _server_and_tool_splits(name):
                servers.setdefault(server_key(server), {})[own_name] = as_text(tool, "description")
    return Offer(tuple(dict.fromkeys(names)), servers)


def _server_and_tool_splits(name: str) -> list[tuple[str, str]]:
    """Lists each way to split `mcp_SERVER_TOOL`. A server's own name may begin with `mcp_`."""
    ends = [found.start() for found in re.finditer("_", name)]
    return [(name[start:end], name[end + 1 :]) for start in (0, len("mcp_")) for end in ends if end > start]


def loaded_in_logs(output: AgentOutput) -> tuple[LoadedFile, ...] | None:
    """Reads the loaded files from the session's log. None when there is no log."""
    logs = list(output.logs(output.run_paths.home, ".gemini/tmp/*/chats/*.jsonl"))
    messages = [line for log in logs for line in json_lines(log)]
    parts = [
        part for each in messages if each.get("type") == "user" for part in as_dicts(each.get("content"))
    ]
    return tuple(dict.fromkeys(_in_parts(parts, output.run_paths.workspace))) if logs else None


def loaded_in_request(body: Table, spec: LaunchInputs) -> Iterator[LoadedFile]:
    """Yields the instruction files that one request shows to have loaded."""
    messages = [as_dict(body, "systemInstruction"), *as_dicts(body.get("contents"))]
    parts = [part for each in messages if each.get("role") != "model" for part in as_dicts(each.get("parts"))]
    yield from _in_parts(parts, spec.run_paths.workspace)
    # A system prompt has no marks, and its variables are filled in, so its longest plain stretch must do.
    if prompt := system_prompt(spec.tree, spec.cwd):
        stretch = max(re.split(r"\$\{\w+}|\n", prompt.text), key=len).strip()
        if stretch and any(stretch in text for text in strings(body.get("systemInstruction"))):
            yield LoadedFile(prompt.path, "start")


def loaded_in_conversation(
    parts: Sequence[Part], spec: LaunchInputs, items: Sequence[ContextItem]
) -> Iterator[LoadedFile]:
    """Yields the files, such as skills, that the whole conversation shows to have loaded."""
    for result in uses.results_of(parts, "activate_skill"):
        names = uses.arguments_of([result.call] if result.call else [], "name", "activate_skill")
        yield from uses.by_name(names, uses.of_kind(items, "skill"), [result.text])
    # It puts a command's text in place of `/name`. A skill's `/name` goes to the model as it is.
    texts = uses.texts_of(parts, "user")
    if spec.prompt.strip() not in map(str.strip, texts):
        name = uses.slash_name(spec.prompt)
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
        for full, why in _marked_files(text, "touch" if text.lstrip().startswith(_ON_TOUCH) else "start"):
            if path := in_workspace(full, workspace):
                yield LoadedFile(path, why)


def _marked_files(text: str, why: str) -> Iterator[tuple[str, str]]:
    pieces = _FILE.split(text)[1:]
    for path, rest in zip(pieces[::2], pieces[1::2], strict=True):
        yield path, why
        content = rest.partition(f"--- End of Context from: {path} ---")[0]
        yield from ((imported, "import") for imported in _imports(path, content))


def _imports(path: str, content: str) -> Iterator[str]:
    """Yields the imported files that `content` marks, resolving each from the file that imports it."""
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
