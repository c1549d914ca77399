"""Cuts a section into paragraphs, list items and lines of code, each with what it stands under."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rerunner.authoring.drafting.records import HandbookSection
from rerunner.common.records import record
from rerunner.context.markdown import split_frontmatter

# Longer text is data, and no rule.
MAX_STATEMENT_CHARACTERS = 2000
_FENCE = re.compile(r"[ \t]*(`{3,}(?=[^`]*$)|~{3,})\s*(\w*)")
_ITEM = re.compile(r"([ \t]*)(?:[-*+]|\d+[.)])[ \t]+(?:\[[ xX]\] +)?")
_HEADING = re.compile(r" {0,3}(?:#{1,6}(?: |$)|[-=]{3,} *$)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_QUOTE_MARK = re.compile(r"^ {0,3}> ?(?:\[!\w+\])?")
_LEAD = re.compile(r".*:[*_ ]*|\*\*[^*]+\*\*")
_SHELLS = ("", "bash", "sh", "shell", "zsh", "console")


@record
class Statement:
    """A paragraph or a list item on one line, or one line of a shell's code block."""

    line: int
    text: str
    # The paragraph that introduces its list or block and the items that hold it, outermost first.
    leads: tuple[str, ...] = ()
    is_code: bool = False
    # For code: the comment above it.
    remark: str = ""


def statements(section: HandbookSection) -> Iterator[Statement]:
    """Yields a section's statements in order. Tables, comments and other languages' code are left out."""
    return (each for each in _all(section) if len(each.text) <= MAX_STATEMENT_CHARACTERS)


def _all(section: HandbookSection) -> Iterator[Statement]:
    # What the next statement may stand under, each with its indentation. A paragraph's is -1.
    above: list[tuple[int, str]] = []
    after_code = False
    paragraph = ""
    for indent, statement in _pieces(section):
        if statement.is_code:
            # The paragraph right above a block introduces it, with or without a colon.
            above = [*above, (-1, paragraph)] if paragraph else above
            above = [each for each in above if each[0] < indent]
        elif indent < 0:
            # A paragraph right below "If it fails:" is still under that condition.
            is_led = len(above) == 1 and not after_code and above[0][1].rstrip("*_ ").endswith(":")
            above = above if is_led else []
        else:
            above = [each for each in above if each[0] < indent]
        yield replace(statement, leads=tuple(text for _, text in above))
        after_code = statement.is_code
        text = statement.text[-MAX_STATEMENT_CHARACTERS:]
        is_lead = not after_code and (indent >= 0 or _LEAD.fullmatch(text))
        paragraph = "" if after_code or is_lead else text
        if is_lead:
            above.append((indent, text))


def _pieces(section: HandbookSection) -> Iterator[tuple[int, Statement]]:
    """Yields each statement with its indentation, which is -1 for a paragraph outside any list."""
    body = split_frontmatter(section.text)[1] if section.line == 1 else section.text
    first = section.line + section.text.count("\n") - body.count("\n")
    body = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), body)
    fence, is_shell, remark, is_continued = "", False, "", False
    indent, start, parts = -1, first, list[str]()
    for number, raw in enumerate([*body.split("\n"), ""], first):
        line = _QUOTE_MARK.sub("", raw)
        text, depth = line.strip(), len(line) - len(line.lstrip())
        if fence:
            if text.startswith(fence) and not text.strip(fence[0]):
                fence = ""
            elif not text or text.startswith("#"):
                remark = f"{remark} {text.lstrip('# ')}".strip()[:MAX_STATEMENT_CHARACTERS] if text else ""
            elif is_shell and not is_continued:
                yield indent, Statement(number, text.removeprefix("$ "), is_code=True, remark=remark)
            is_continued = text.endswith("\\")
            continue
        opening, item = _FENCE.match(line), _ITEM.match(line)
        is_break = not text or text.startswith("|") or _HEADING.match(line)
        if parts and (opening or item or is_break or text.startswith("**")):
            yield indent, Statement(start, " ".join(parts))
            parts = []
        if opening:
            fence, is_shell, remark, indent = opening[1], opening[2].lower() in _SHELLS, "", depth
        elif parts:
            parts.append(text)
        elif item and not is_break:
            indent, start, parts = depth, number, [line[item.end() :].strip()]
        elif not is_break:
            indent, start, parts = depth or -1, number, [text]
