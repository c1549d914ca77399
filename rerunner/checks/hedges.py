"""Detects wording that marks a path as an example, as history or as optional, so that it does not block."""

from __future__ import annotations

import re
from functools import lru_cache

from rerunner.context.mentions import Mention, lines
from rerunner.context.model import Reference

# How far from the path, in characters, a word still speaks of it.
REACH = 160
# Patterns are compiled on use, since few changes get as far as needing them.
_EXAMPLE = r"e\.g\b|examples?|for instance|such as|like|sample|suppose|imagine|z\. ?b\b|ejemplo|exemple"
_HISTORY = (
    r"remov(?:e[ds]?|al|ing)|delet(?:e[ds]?|ion|ing)|renamed|replace[ds]|moved|migrated|dropped|retired|"
    r"formerly|former|previously|used to|no longer|superseded|obsolete|old|was|were|added|adds|"
    r"instead of|rather than|avoid|(?:not|n't|never) (?:\w+ )?(?:use|add|create|recreate|reintroduce|commit)"
)
_CONDITION = (
    r"(?:if|whether|when|unless)\b.{0,80}\b(?:exists?|present|missing|available|absent|found|has|have)"
)
_MAY_BE_ABSENT = (
    rf"{_CONDITION}|"
    r"optional(?:ly)?|creat(?:es?|ed|ing)|generat(?:es?|ed)|(?:writ|sav|output)\w*\b.{0,40}\b(?:to|in|as)|"
    r"(?:your|their|user'?s?'?|target|consumer|downstream|upstream|other) (?:own )?(?:project|repo|app)\w*"
)
_UNSPACED = "例如|示例|比如|例え|例[:：]|예시|删除|移除|废弃|削除|廃止|旧|如果|若|存在|生成|创建|作成"  # noqa: RUF001
_HEDGE = rf"(?i)\b(?:{_EXAMPLE}|{_HISTORY}|{_MAY_BE_ABSENT})\b|{_UNSPACED}"
# After a plain order, "to create the tables" or "like CI does" says nothing against the path.
_ORDER = r"(?i)\b(?:run|execute|read|see|follow|use):? +`[^`]*$"
_TAKES_BACK_ORDER = (
    r"(?i)\b(?:e\.g|example|not|never|no longer|used to|previously|formerly|optional\w*|"
    rf"{_CONDITION})\b|n't\b"
)
_HEDGED_SECTION = (
    r"(?i)\b(?:examples?|change ?log|history|recent (?:changes|updates)|removed|deleted|migration from)\b"
    "|示例|变更记录"
)
_PUTS_THINGS_THERE = (
    r"(?i)\b(?:go(?:es)?|put|place[ds]?|move[ds]?|save[ds]?|store[ds]?|write|written|drop|create[ds]?|add|"
    r"archive)\b"
)
_INTRODUCES_EXAMPLE = (
    r"(?i)(?:\b(?:e\.g\.?|for example|for instance|such as|(?:example|format|syntax)\**:)|例如|比如|例えば)"
    r"[^.;]{0,60}$"
)
_IN_ANOTHER_PROJECT = (
    r"(?i)\S+ (?:in|of|from) (?:the )?(?:their|user's|target|consumer|downstream|upstream) (?:project|repo)"
)
_STILL_TO_COME = (
    r"(?i)[(\[][*_]*(?:planned|todo|tbd|future|not yet \w+|to be (?:written|added|created))[*_]*[)\]]"
    r"(?![(\[])|\bcoming soon\b"
)
_MADE_UP_NAME = (
    r"(?i)(?:^|/)(?:foo|bar|file|filename|path|link|url|image|"
    r"(?:my|your|some|other)[-_][\w-]+|\w+[-_]name)\d?(?:[./]|$)"
)
_SHOWS_A_SPELLING = (
    r"(?i)\b(?:cit(?:e|ing)|quote|refer(?:ence)?|write|spell|give|include|show|mention|format|use|link|list|"
    r"provide|prefer|specify)\b[^.`]{0,60}\b(?:(?:full|relative|absolute|exact|complete|file)[ -]?paths?|"
    r"(?<!these )(?<!following )paths|citations?|line (?:numbers?|ranges?)|file references|"
    r"this (?:way|form|format|style))\b"
    r"[^.`]{0,40}[:(,\u2013\u2014-][\s*]*(?:`[^`]*`,? (?:not |or )?)*[`\[]*$"
)
_LABELS_A_SAMPLE = (
    r"(?i)^[\W\d]*(?:good|bad|right|wrong|(?:in)?correct|do|don't|\u2705|\u274c|\u2713|\u2717)[\s*:]*[`\[]*$|"
    r"""^[\W\d]*(?:user|you|input|prompt|output|assistant)\**:[\s*]*["\u201c][^"\u201d]*$|"""
    # A whole sentence in a code span is one to imitate.
    r"(?:^|\s)`(?:see|cf\.|refer to|defined in|source:) +$"
)
_INTRODUCES_SAMPLES = (
    r"(?i)\b(?:examples?|e\.g\.|for instance|like (?:this|so)|"
    r"samples?(?: (?:output|report|response|answer)s?)?|(?:output|report|response|citation) format)\W*$"
    r"|(?:例|例如|例えば|예시|\b(?:ejemplos?|exemples?|beispiele?))\W*$"
)
_LIST_ITEM = r"\s*(?:[-*+|]|\d+[.)] )|\s+\S|\s*$"
_LONGEST_LIST = 60
_CODE = r"`[^`]*`|(?<!\S)[^\s/`]*/[^\s`]*"


def is_hedged(mention: Mention, line: str) -> bool:
    """An example, a piece of history, a file that may be absent, or one in another project."""
    is_order = re.search(_ORDER, line[max(0, mention.column - REACH) : mention.column - 1])
    doubt = _TAKES_BACK_ORDER if is_order else _HEDGE
    return bool(re.search(doubt, _words_around(mention, line)) or re.search(_HEDGED_SECTION, mention.section))


def is_example(reference: Reference, line: str) -> bool:
    """For an import or a link, whose syntax says that it is meant, so that it takes more to doubt it."""
    start = (reference.column or 1) - 1
    lead = re.sub(r"\[[^\[\]]*\]\($", "", line[max(0, start - REACH) : start])
    rest = line[start : start + 2 * REACH]
    return bool(
        re.match(_IN_ANOTHER_PROJECT, rest)
        or re.search(_STILL_TO_COME, rest)
        or re.search(_INTRODUCES_EXAMPLE, lead)
        or re.search(_MADE_UP_NAME, reference.written)
    )


def is_only_a_sample(reference: Reference, text: str) -> bool:
    """Whether the path shows how to write a path, or stands in a list of samples or a sample document."""
    if reference.line is None:
        return False
    if reference.line in _in_sample_documents(text):
        return True
    line = "".join(_lines(text)[reference.line - 1 : reference.line])
    start = (reference.column or 1) - 1
    lead = re.sub(r"\[[^\[\]]*\]\($", "", line[max(0, start - REACH) : start])
    if re.search(_SHOWS_A_SPELLING, lead) or re.search(_LABELS_A_SAMPLE, lead):
        return True
    # "For a worked example:" leads to a file that is meant to be read.
    is_pointer = reference.kind == "link" or re.search(_ORDER, lead)
    return not is_pointer and bool(re.search(_INTRODUCES_SAMPLES, lead_in(text, reference.line)))


def lead_in(text: str, number: int) -> str:
    """The end of the line that introduces the list or table that line `number` is in."""
    *above, line = _lines(text)[max(0, number - _LONGEST_LIST) : number] or [""]
    if not re.match(_LIST_ITEM, line):
        return ""
    plain = (other.replace("**", "") for other in reversed(above))
    return next((other[-REACH:] for other in plain if not re.match(_LIST_ITEM, other)), "")


@lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    return text.split("\n")


@lru_cache(maxsize=4)
def _in_sample_documents(text: str) -> frozenset[int]:
    return frozenset(line.number for line in lines(text) if line.language in ("markdown", "md"))


def may_be_left_out(mention: Mention, line: str) -> bool:
    """For a skill's own file, where words such as "create" speak of the skill's job and not of the file."""
    doubt = rf"(?i)\b(?:e\.g|for (?:example|instance)|such as|like|optional\w*|{_CONDITION})\b|{_UNSPACED}"
    return bool(re.search(doubt, _words_around(mention, line)) or re.search(_HEDGED_SECTION, mention.section))


def is_a_place_to_put_things(mention: Mention, line: str) -> bool:
    return bool(re.search(_PUTS_THINGS_THERE, _words_around(mention, line)))


def _words_around(mention: Mention, line: str) -> str:
    return _without_code(line)[max(0, mention.column - REACH) : mention.column + len(mention.written) + REACH]


@lru_cache(maxsize=16)
def _without_code(line: str) -> str:
    return re.sub(_CODE, lambda code: " " * len(code[0]), line)
