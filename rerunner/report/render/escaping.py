"""Makes text from a repository or an agent stay text in a forge's Markdown."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable
from itertools import groupby

from rerunner.common.text import printable

# Forges act on these wherever they stand in prose, escaped or not, and leave them alone only in code:
# mentions, addresses, references to issues, labels and the like, and emoji codes.
_LIVE = re.compile(r"@|://|www\.|mailto:|xmpp:|[#!~%&][\w\"]|GH-\d|:[\w+-]+:", re.IGNORECASE)
_PIECE = re.compile(r"`[^`]+`|[^\s`]+|.")
_MARKUP = re.compile(r"[\\*_\[\]<>&~#$]")
_BLOCK_START = re.compile(r"^(?:(\d+)(?=[.)](?:\s|$))|(?=[-+=/|:]))")
_LONGEST_TEXT = 1000


def prose(text: str) -> str:
    """One line of inline Markdown. Only `backticks` keep their meaning."""
    pieces = _PIECE.findall(_one_line(text).strip())
    parts = []
    # Neighbours share one code span: two that touched would run their backticks together.
    for is_code, group in groupby(pieces, key=_belongs_in_code):
        if is_code:
            parts.append(_span("".join(piece.strip("`") for piece in group)))
        else:
            parts.append(_MARKUP.sub(r"\\\g<0>", "".join(group)).replace("`", "&#96;"))
    return _BLOCK_START.sub(lambda hit: hit[0] + "\\", "".join(parts))


def code(text: str) -> str:
    return _span(_one_line(text)) if text else ""


def summary(text: str) -> str:
    """One line for a `<summary>`, where a forge reads HTML and not Markdown."""
    parts = []
    for is_code, group in groupby(_PIECE.findall(_one_line(text).strip()), key=_belongs_in_code):
        words = html.escape("".join(piece.strip("`") if is_code else piece for piece in group), quote=False)
        parts.append(f"<code>{words}</code>" if is_code else words)
    return "".join(parts)


def cell(markdown: str) -> str:
    """Inline Markdown, fit for a table."""
    return markdown.replace("|", "\\|")


def block(lines: Iterable[str], language: str = "text") -> str:
    # Some GitLab versions run a line that starts with a slash as a quick action, even inside a fence.
    body = re.sub(r"(?m)^/", " /", "\n".join(map(_one_line, lines)))
    fence = _fence(body, shortest=3)
    return f"{fence}{language}\n{body}\n{fence}"


def _belongs_in_code(piece: str) -> bool:
    return (len(piece) > 1 and piece.startswith("`")) or bool(_LIVE.search(piece))


def _span(text: str) -> str:
    fence = _fence(text, shortest=1)
    padding = " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _one_line(text: str) -> str:
    line = printable(text)
    return line if len(line) <= _LONGEST_TEXT else line[:_LONGEST_TEXT] + "…"
