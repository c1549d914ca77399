"""Detects the skills, commands and subagents used in a run: one was named, and its text reached the model."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from rerunner.agents.files import body_of
from rerunner.agents.observation import LoadedFile
from rerunner.common.values import as_text
from rerunner.context.model import ContextItem
from rerunner.gateway.protocols.conversation import Part, Result, Role, Text

# What agents fill in: arguments, variables, a command's output and a file's text.
_FILLED_IN = re.compile(r"\$\{\w+}|\$\w+(?:\[\d+])?|\{\{args}}|!`[^`\n]*`|[!@]\{[^}\n]*}|\n")
# A shorter prompt could be how the agent's own begins.
_MIN_PROMPT_CHARACTERS = 20


def by_name(
    names: Iterable[str],
    items: Iterable[ContextItem],
    texts: Sequence[str],
    sent: Callable[[str], str] = body_of,
) -> Iterator[LoadedFile]:
    """Of the items with each name, the one whose text is in `texts`. `sent` is the part that is sent."""
    wanted = set(names)
    for item in sorted(items, key=lambda item: item.when == "never"):
        if item.name in wanted:
            stretch = max(map(str.strip, _FILLED_IN.split(sent(item.text))), key=len)
            if any(stretch in text for text in texts):
                wanted.remove(item.name)
                yield LoadedFile(item.path, "use")


def subagents(
    parts: Sequence[Part], items: Sequence[ContextItem], called: Iterable[str]
) -> Iterator[LoadedFile]:
    """Yields the subagents that were `called`, and any whose prompt opens a conversation."""
    offered = [item for item in of_kind(items, "subagent") if item.when != "never"]
    prompts = texts_of(parts, "system")
    yield from by_name(called, offered, prompts)
    bodies = {
        item.path: body for item in offered if len(body := body_of(item.text)) >= _MIN_PROMPT_CHARACTERS
    }
    for prompt in prompts:
        opening = {path: body for path, body in bodies.items() if prompt.startswith(body)}
        longest = [path for path, body in opening.items() if len(body) == max(map(len, opening.values()))]
        if len(longest) == 1:
            yield LoadedFile(longest[0], "use")


def arguments_of(parts: Sequence[Part], name: str, *tools: str) -> list[str]:
    """The argument `name` of each call of these tools."""
    calls = (part for part in parts if not isinstance(part, Text | Result) and part.tool in tools)
    return [as_text(call.arguments, name) for call in calls]


def results_of(parts: Sequence[Part], *tools: str) -> list[Result]:
    """Lists the successful results of these tools."""
    return [part for part in parts if isinstance(part, Result) and part.tool in tools and not part.failed]


def texts_of(parts: Sequence[Part], role: Role) -> list[str]:
    """Lists the texts of one role's messages."""
    return [part.text for part in parts if isinstance(part, Text) and part.role == role]


def of_kind(items: Sequence[ContextItem], *kinds: str) -> list[ContextItem]:
    """Filters context items by kind."""
    return [item for item in items if item.kind in kinds]


def slash_name(prompt: str) -> str:
    """The `name` of a prompt that begins with `/name`, or nothing."""
    return found[1] if (found := re.match(r"\s*/(\S+)", prompt)) else ""
