"""Tells whether a skill sees to a file itself: it creates it, fetches it, or first tests for it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from rerunner.checks.hedges import REACH, lead_in
from rerunner.context.change import OFFERED_KINDS
from rerunner.context.mentions import MarkdownLine, lines
from rerunner.context.model import ContextItem
from rerunner.repo.tree import parents

# A text that names one path more often than this is not read further.
_MOST_PLACES = 500
_PATH = r"[\w.@+/${}-]+"
_START = r"^(?:\$\{?\w+\}?/|\.{0,2}/)+"
_LINK_TEXT = r"\[[^\[\]]*\]\($"

# Each of these matches up to the path, or from its end on. They are compiled on use, which is rare.
_OPEN, _CLOSE = r"""[\s`*"'(\[]*$""", r"""[`*"')\]]*"""
_COMMAND_WRITES = (
    r"[^\s>] +>>?|\s(?:-o|--out(?:put|file)?(?:-file|-document)?)[ =]|\bwget\b[^`]* -O|"
    r"\b(?:tee|touch|mkdir)(?: +[\w./$-]+)* |\bgit (?:checkout|restore) [^`]*|\bgit show +\S+:"
)
_COMMAND_TESTS = r"(?:\btest|\[\[?) +(?:! +)?-[defrsx] |\b(?:existsSync|exists|isfile)\(|\bTest-Path "
_FILLER = r"(?:(?:an?|the|new|empty|this|file|script|folder|directory|called|named|at|or \w+)[:,]? +){0,5}"
_MAKES = (
    r"(?:creat|generat|writ|produc|initiali[sz])(?:es?|ing)|(?:download|fetch|scaffold|emit)(?:e?s|ing)?|"
    r"brings? in"
)
_SENDS = (
    r"sav(?:e[ds]?|ing)|writ(?:es?|ten|ing)|cop(?:y|ie[ds])|"
    r"(?:download|output|export|extract|install|render|dump)(?:s|ed)?"
)
# What is sent. "Write tests similar to" sends nothing there.
_THING = r"(?:(?![.;,] | (?:according|refer|similar|next|close|same|compared?)\b).){0,80}"
_BEFORE = (
    rf"""(?i)(?:{_COMMAND_WRITES}|{_COMMAND_TESTS})[\s"']*$|"""
    rf"\b(?:(?:{_MAKES})\**:?|(?:{_SENDS})\b{_THING} (?:to|into|as):?|(?:create|generate)s?\b{_THING} at:?|"
    r"(?:outputs?|output file|destination)\**:\**|"
    rf"(?:check|look|test)s? for|(?:existence|presence) of) +{_FILLER}{_OPEN}"
)
_AFTER = (
    rf"(?i){_CLOSE},? +(?:file +)?\(?(?:(?:which +)?(?:(?:is|are|will be|gets?) +)?(?:auto-?)?"
    r"(?:made|created|generated|written|downloaded|fetched) "
    r"(?:by|in|on|at|during|when|if|from|above|below)\b)"
)
_ASKS = r"(?i)\b(?:if|whether|unless|when|does|check|verify|confirm|ensure|make sure)\b"
_IS_THERE = (
    rf"(?i){_CLOSE}(?:,? (?:and|or) `[^`]*`|, `[^`]*`)*,? +"
    r"(?:(?:file|folder|directory|already|still|yet|does|do|not|"
    r"doesn't|don't|is|are|isn't|\(?if|it) +){0,4}(?:exists?|present|missing|absent|there)\b"
)
# These write their last argument, and may fill it as a folder.
_COPIES = r"(?:^|[\s`;&(])(?:cp|mv|ln|rsync|scp|git clone) +(?:-\S+ +)*[^-\s`][^`;&|]* [\"']?$"
_UNPACKS = r"\b(?:git (?:clone|checkout|restore)|cp +-\w*[rRa]\w*|rsync|unzip|tar) [^`;&|]* [\"']?$"
_ENDS_COMMAND = r"[\"']?\s*(?:$|[`;&|#)])"
_LISTS_RESULTS = (
    r"(?i)\b(?:adds|creates|generates|writes|produces|installs|copies|fetches|downloads|"
    r"(?:brings|merges|pulls) in|"
    r"will (?:add|create|generate|write)|(?:create|generate|write|fetch|download)(?= the following| these)|"
    r"(?:new|created|generated|output) files|files (?:created|added|generated|written|to create))"
    r"(?: (?:the|following|these|new|files?))*\W*$"
)
_OPENS_ITEM = r"\s*(?:[-*+|]|\d+[.)])[\s`*\[]*$"


def is_supplied(item: ContextItem | None, target: str) -> bool:
    """Whether the steps of `item` work although the repository lacks `target`."""
    # Only these are steps to carry out. The rest describe the repository as it is.
    if item is None or item.kind not in OFFERED_KINDS:
        return False
    folders = parents(target)[1:]
    names = {posixpath.basename(path) for path in (target, *folders)}
    named = (line for line in lines(item.text) if any(name in line.text for name in names))
    places = (
        (line, path, before, after)
        for line in named
        for path, before, after in _paths(line)
        if path in folders or f"/{target}".endswith(f"/{path}")
    )
    return any(
        _fills_folder(before, after, target)
        if path in folders
        else _is_made_or_tested(before, after) or _is_a_listed_result(item.text, line, before)
        for line, path, before, after in islice(places, _MOST_PLACES)
    )


def _paths(line: MarkdownLine) -> Iterator[tuple[str, str, str]]:
    """Each word as the end of a path, with the text before and after it."""
    for word in re.finditer(_PATH, line.text):
        before = re.sub(_LINK_TEXT, "", line.text[max(0, word.start() - REACH) : word.start()])
        if path := re.sub(_START, "", word[0]).rstrip("./"):
            yield path, before, line.text[word.end() : word.end() + REACH]


def _is_made_or_tested(before: str, after: str) -> bool:
    is_tested = re.match(_IS_THERE, after) and re.search(_ASKS, f"{before} {after[:20]}")
    is_copied = re.search(_COPIES, before) and re.match(_ENDS_COMMAND, after)
    return bool(is_tested or is_copied or re.search(_BEFORE, before) or re.match(_AFTER, after))


def _is_a_listed_result(text: str, line: MarkdownLine, before: str) -> bool:
    return bool(re.match(_OPENS_ITEM, before) and re.search(_LISTS_RESULTS, lead_in(text, line.number)))


def _fills_folder(before: str, after: str, target: str) -> bool:
    is_copied_there = re.search(_COPIES, before) and f"/{posixpath.basename(target)}" in before
    return bool((is_copied_there or re.search(_UNPACKS, before)) and re.match(_ENDS_COMMAND, after))
