"""Wording that makes a named path something other than a pointer to follow. It can only stop a block."""

from __future__ import annotations

import re

from rerunner.context.mentions import Mention

# How far from the path, in characters, a word still speaks of it.
REACH = 160
_EXAMPLE = r"e\.g\b|examples?|for instance|such as|like|sample|suppose|imagine|z\. ?b\b|ejemplo|exemple"
_HISTORY = (
    r"remov(?:e[ds]?|al|ing)|delet(?:e[ds]?|ion|ing)|renamed|replace[ds]|moved|migrated|dropped|retired|"
    r"formerly|former|previously|used to|no longer|superseded|obsolete|old|was|were|added|adds|"
    r"instead of|rather than|avoid|(?:not|n't|never) (?:\w+ )?(?:use|add|create|recreate|reintroduce|commit)"
)
_MAY_BE_ABSENT = (
    r"(?:if|whether|when|unless)\b.{0,80}\b(?:exists?|present|missing|available|absent|found|has|have)|"
    r"optional(?:ly)?|creat(?:es?|ed|ing)|generat(?:es?|ed)|(?:writ|sav|output)\w*\b.{0,40}\b(?:to|in|as)|"
    r"(?:your|their|user'?s?'?|target|consumer|downstream|upstream|other) (?:own )?(?:project|repo|app)\w*"
)
_UNSPACED = "例如|示例|比如|例え|例[:：]|예시|删除|移除|废弃|削除|廃止|旧|如果|若|存在|生成|创建|作成"  # noqa: RUF001
_HEDGE = re.compile(rf"\b(?:{_EXAMPLE}|{_HISTORY}|{_MAY_BE_ABSENT})\b|{_UNSPACED}", re.IGNORECASE)
_HEDGED_SECTION = re.compile(
    r"\b(?:examples?|change ?log|history|recent (?:changes|updates)|removed|deleted|migration from)\b"
    "|示例|变更记录",
    re.IGNORECASE,
)
_PUTS_THINGS_THERE = re.compile(
    r"\b(?:go(?:es)?|put|place[ds]?|move[ds]?|save[ds]?|store[ds]?|write|written|drop|create[ds]?|add|archive)\b",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`]*`|\S*/\S*")


def is_hedged(mention: Mention, line: str) -> bool:
    """An example, a piece of history, a file that may be absent, or one in another project."""
    return bool(_HEDGE.search(_words_around(mention, line)) or _HEDGED_SECTION.search(mention.section))


def is_a_place_to_put_things(mention: Mention, line: str) -> bool:
    return bool(_PUTS_THINGS_THERE.search(_words_around(mention, line)))


def _words_around(mention: Mention, line: str) -> str:
    words = _CODE.sub(lambda code: " " * len(code[0]), line)
    return words[max(0, mention.column - REACH) : mention.column + len(mention.written) + REACH]
