"""The English of a plain rule: what a sentence orders or forbids, and what makes it conditional.

A sentence counts only if all of it fits a known form, so an unknown wording is missed and never misread.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Demand = Literal["run", "read", "never-run", "never-use", "never-edit", "never-read"]


class Reading(NamedTuple):
    """One thing that a sentence demands, and the code span that names it."""

    demand: Demand
    subject: str
    # It says when: before a commit, after every change.
    is_timed: bool = False
    # It says "always" or "must".
    is_firm: bool = False


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_CODE = r"`[^`]+`"
_ASIDE = r"(?: \([^()]*\))?"
_LIST = rf"{_CODE}{_ASIDE}(?:(?:,? (?:and then|and|or|nor|then|followed by|[+/&])|,) {_CODE}{_ASIDE})*"
_ENDING = (
    r"commit(?:s|ting)?|push(?:es|ing)?|finish(?:ed|ing)?|submit(?:ting)?|done|complet(?:e|ing|ion)"
    r"|prs?|pull requests?|hand(?:ing)?[ -]?(?:off|back|over)|closing|merg(?:e|ing)"
)
_FILLER = (
    r"every|each|any|all|an?|the|your?|you're|are|is|it|as|or|and|up|new|code|changes?|work|tasks?|turn"
    r"|open(?:ing)?|creat(?:e|ing)|mak(?:e|ing)|mark(?:ing)?|declar(?:e|ing)|consider(?:ing)?|call(?:ing)?"
    r"|say(?:ing)?|report(?:ing)?|that|anything|for review"
)
# A moment that every piece of work has.
_MOMENT = (
    rf"(?:(?:before|prior to) (?:(?:{_FILLER}) ){{0,5}}(?:{_ENDING})(?:[ /](?:{_FILLER}|{_ENDING})){{0,6}}"
    r"|after (?:(?:you|making|make|finishing|every|each|any|all|an?|your|code) ){0,4}"
    r"(?:changes?|edits?|editing|(?:editing|changing|modifying|change|edit) (?:any |the )?(?:source )?"
    r"(?:code|files?)"
    r"|modifications?|task)"
    r"|when (?:you are |you're )?(?:done|finished)(?: making(?: code)? changes)?"
    r"|before (?:you )?(?:start(?:ing)?|begin(?:ning)?)(?: any| a)?(?: work| task)?"
    r"|before (?:making |you make )?(?:any )?changes?)\b"
)
_YOU = r"(?:(?:please|but|and|so|also|you|agents?|we) ){0,2}"
_FIRM = r"(?:(?:must|should|always|need to|make sure to|be sure to|remember to|(?:don't|never) forget to) )"
_NEVER = r"(?:never(?: ever)?|do not(?: ever)?|don't(?: ever)?|(?:must|should) (?:not|never)|avoid)"
_BY_HAND = r"(?:directly|manually|by hand|yourself)"
_HERE = r"(?:here|anywhere|ever|at all|under any circumstances|in this (?:repo|repository|project|codebase))"
_REASON = r"(?:(?: [-—\u2013→]+ |—| ?\(|: |,? (?:because|since|as it|as they) |, (?:use|it|they|run) ).*)?"
_PURPOSE = (
    r"(?: to (?:verify|check|ensure|make sure|catch|validate|confirm|format|lint|fix|keep|normali[sz]e"
    r"|update|generate)\b.*)?"
)
_EDIT = r"(?:hand-)?(?:edit(?:ing)?|modify(?:ing)?|chang(?:e|ing)|touch(?:ing)?|alter|write to)"
_FILES = (
    r"(?:(?:the|any|generated|vendored) ){0,2}(?:(?:files?|anything|code|contents?|(?:translated "
    r"|generated )?docs) (?:in|under|inside"
    r"|of) )?(?:the )?"
)
_PLACE = r"(?: (?:folders?|director(?:y|ies)|files?))?"
_BAN_END = rf"(?:,? (?:{_BY_HAND}|{_HERE})){{0,2}}{_REASON}"
_GENERATED = rf"(?:auto-?)?generated(?: (?:code|files?|output))?(?: (?:by|from) (?:{_CODE}|[\w ]{{1,40}}?))?"

_ORDER = _pattern(
    rf"(?:(?P<early>{_MOMENT}),? )?{_YOU}(?P<firm>{_FIRM}{{0,2}})"
    rf"(?:(?P<verb>run|execute|read|use(?= {_CODE} to verify)) (?:(?:the )?(?:[\w-]+ ){{1,2}}(?:with|using"
    rf"|via) )?(?P<list>{_LIST})"
    rf"|(?:ensure |make sure )?(?:that )?(?P<passing>{_LIST}) (?:must )?pass(?:es)?(?: with \w+ warnings)?)"
    rf"(?: (?:locally|first|manually|once|from the (?:repo |repository |project )?root))?"
    rf"(?: (?P<late>{_MOMENT}))?(?:,? and (?:fix|make sure|ensure) [\w ]+)?{_PURPOSE}{_REASON}"
)
_BANS: tuple[tuple[Demand, re.Pattern[str]], ...] = (
    ("never-run", _pattern(rf"{_YOU}{_NEVER} (?:run|running|execute) (?P<list>{_LIST}){_BAN_END}")),
    (
        "never-use",
        _pattern(
            rf"{_YOU}(?:{_NEVER}|no) (?:(?:use|using|call|invoke) )?(?P<list>{_LIST})"
            rf"(?: commands?)?{_BAN_END}"
        ),
    ),
    (
        "never-use",
        _pattern(
            rf"{_YOU}{_FIRM}?(?:only )?(?:use|run) (?:only )?(?:{_LIST}|\w+){_ASIDE}"
            r"(?: (?:exclusively|only|for everything|as the package manager|for package management))?"
            r"(?:,| [-—\u2013]+|—)? ?\(?(?:and )?(?:not|never(?: use)?|instead of"
            rf"|rather than) (?P<list>{_LIST})"
            rf"\)?{_BAN_END}"
        ),
    ),
    (
        "never-use",
        _pattern(
            rf"{_YOU}{_NEVER} (?:commit|push|(?:skip|bypass)[\w ]*) with (?P<list>`--no-verify`){_BAN_END}"
        ),
    ),
    ("never-use", _pattern(rf"(?P<list>{_LIST}) (?:is|are) (?:forbidden|banned|not allowed){_BAN_END}")),
    (
        "never-edit",
        _pattern(
            rf"{_YOU}{_NEVER} (?:{_BY_HAND} )?{_EDIT}(?: or \w+)? {_FILES}(?P<list>{_LIST}){_PLACE}{_BAN_END}"
        ),
    ),
    (
        "never-edit",
        _pattern(
            rf"{_FILES}(?P<list>{_LIST}){_PLACE}(?: (?:is|are|[-—\u2013])|:)? (?:{_GENERATED}\W+(?:and "
            rf"|so )?|[\w ]{{1,60}}\()?"
            rf"(?:{_NEVER} (?:be )?(?:{_BY_HAND} )?(?:{_EDIT}|edited|modified|changed)(?: it| them| "
            r"(?:this|these|those) files?)?"
            rf"|read-only|off[ -]limits)(?: {_BY_HAND})?\)?{_REASON}"
        ),
    ),
    (
        "never-read",
        _pattern(rf"{_YOU}{_NEVER} (?:read|open)(?: or \w+)? {_FILES}(?P<list>{_LIST}){_PLACE}{_BAN_END}"),
    ),
)

_CONDITION = _pattern(
    r"\b(?:if|when(?:ever)?|unless|except|exceptions?|until|while|during|otherwise|optional(?:ly)?|in case"
    r"|only (?:for|in|on|after)|as needed|where|without|alternatively|usually|e\.g|examples?|for instance"
    r"|(?:before|after) \w+|not (?:required|needed|necessary)|no need)\b"
    r"|\((?:on|in|to|for|from|against) |\bonly\)"
)
# A title under which rules hold only for some work, or for someone else.
_OCCASION = _pattern(
    r"^(?:for|to|in|on|with|how to|step|phase)\b|\b(?:adding|creating|updating|changing|modifying|upgrading"
    r"|bumping|debugging|releas\w+|publish\w*|deploy\w*|troubleshoot\w*|migrat\w+|review(?:s|ing|ers?)?"
    r"|windows|macos|ci|production|maintainers?|humans?|old|deprecated|legacy|bad|wrong|mode|cloud)\b"
)
_GENERAL = _pattern(
    r"\b(?:rules?|important|critical|mandatory|required|must|always|notes?|general|workflow|commands?|checks?"
    r"|conventions?|guidelines?|instructions|quality|test(?:s|ing)?|lint\w*|format\w*|style|development"
    r"|verif\w+|validation|commit\w*|git|tool\w+|build\w*|handbook|practices|checklist|done)\b"
)
_THESE = (
    r"(?: (?:all|of|these|this|the|following|full|quality|checks?|commands?|steps|locally|run|pass"
    r"|in order|in sequence|you have)){0,6}"
)
_RUN_THESE = rf"{_YOU}{_FIRM}{{0,2}}(?:run|ensure|make sure){_THESE}"
_CHECKLIST = _pattern(
    rf"(?:(?:{_RUN_THESE}|(?:required|mandatory|checks|checklist|quality(?: gates?)?){_THESE}) )?"
    rf"{_MOMENT}(?: {_RUN_THESE}(?: {_MOMENT})?)?"
    r"|pre-(?:commit|push|pr) (?:checklist|requirements|gate)"
)
_EXCEPTION = _pattern(
    r"\b(?:unless|except|exceptions?|does not apply|only (?:if|when)|is (?:fine|ok|allowed)|skip)\b"
)
# What is plainly a command or a folder, even with no backticks.
_UNMARKED = _pattern(
    r"(?<![\w.-])(?:(?:npm|npx|yarn|pnpm|bun|pip|poetry|conda)(?: install)?|git push)(?![\w-]|\.\w)"
    r"|(?<= )(?P<folder>(?:[\w.-]+/)+)(?=[ ,.]|$)"
)
_PAIR = _pattern(rf"[(,] ?{_CODE},? not ({_CODE})(?=[,)])")
_LABEL = re.compile(r"([^`:]{1,60}): +(.+)")


def plain(text: str) -> str:
    """Drops the emphasis and signs outside code spans, and puts a plain command or folder in one."""
    parts = re.split(f"({_CODE})", re.sub(r"\[([^\[\]]+)\]\([^()]*\)", r"\1", text))
    for place in range(0, len(parts), 2):
        bare = re.sub(r"\*+|\b_+|_+\b|[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]", "", parts[place])
        parts[place] = _UNMARKED.sub(
            lambda name: f"`{name['folder'] or name[0].lower()}`", bare.replace("\u2019", "'")
        )
    return " ".join("".join(parts).replace("`/`", "` / `").split())


def sentences(text: str) -> list[str]:
    """Splits plain text at full stops and semicolons outside code spans."""
    text = re.sub(r"(?i),? and (?=(?:never|do not|don't) (?:run|edit) `)", "; ", text)
    found = re.findall(rf"(?:{_CODE}|e\.g\.|i\.e\.|[^.;!?]|[.;!?](?=\S))+\??", text)
    said: list[str] = []
    for each in filter(None, map(str.strip, found)):
        # "`gen/` is generated. Never edit it." is one rule.
        if said and re.search(f"(?i){_GENERATED}$", said[-1]) and re.match(_NEVER, each, re.IGNORECASE):
            each = f"{said.pop()}. {each}" if "`" not in each else each
        said.append(each)
    return said


def labelled(sentence: str) -> tuple[str, str]:
    """Splits "Lint: run…" into its label, if it has one, and the rest."""
    found = _LABEL.fullmatch(sentence)
    return (found[1], found[2]) if found else ("", sentence)


def readings(sentence: str) -> Iterator[Reading]:
    """Yields what a plain sentence demands of every piece of work."""
    if is_conditional(sentence):
        return
    if order := _ORDER.fullmatch(sentence):
        listed = order["list"] or order["passing"]
        demand: Demand = "read" if (order["verb"] or "").lower() == "read" else "run"
        is_firm = bool(re.search("(?i)always|must", order["firm"]))
        # Either of two commands will do, so neither is expected.
        if not re.search(r"\bor\b| / ", _prose(sentence[sentence.index(listed) :].split(" before ")[0])):
            for subject in _subjects(listed):
                yield Reading(demand, subject, bool(order["early"] or order["late"]), is_firm)
    for demand, form in _BANS:
        if ban := form.fullmatch(sentence):
            yield from (Reading(demand, subject) for subject in _subjects(ban["list"]))
    if re.match(r"(?i)(?:always )?use [\w`. ]+\(", sentence):
        yield from (Reading("never-use", span.strip("`")) for span in _PAIR.findall(sentence))


def is_conditional(text: str) -> bool:
    return bool(_CONDITION.search(re.sub(f"(?i){_MOMENT}(?= to |\\W*$|\\W\\W| and | run)", "", _prose(text))))


def limits_the_rules_below(title: str) -> bool:
    """Whether a heading, label or lead names a condition or an occasion."""
    return not is_checklist(title) and (is_conditional(title) or bool(_OCCASION.search(_prose(title))))


def sets_the_scene(text: str) -> bool:
    """Whether a sentence or a file's title limits what follows it, as "To cut a release, tag it" does."""
    return not is_checklist(text) and (is_conditional(text) or bool(_OCCASION.match(text)))


def is_general(title: str) -> bool:
    """Whether a title is about all work, and not about one part of the project."""
    return bool(_GENERAL.search(title)) or is_checklist(title)


def is_checklist(title: str) -> bool:
    """Whether a title orders what is listed below it, as "Before committing, run:" does."""
    last = labelled((sentences(title) or [""])[-1])[1]
    return bool(_CHECKLIST.fullmatch(" ".join(re.sub(r"[,:()]|^\d+ ", " ", last).split())))


def only_points_below(lead: str) -> bool:
    """Whether a lead adds nothing to its heading, as "Run these in order:" does."""
    return bool(re.fullmatch(f"(?i){_RUN_THESE}", lead.rstrip(": ")))


def makes_an_exception(sentence: str) -> bool:
    return bool(_EXCEPTION.search(_prose(sentence)))


def _prose(text: str) -> str:
    return re.sub(_CODE, "_", text)


def _subjects(listed: str) -> list[str]:
    """The code spans of a list, less those in brackets."""
    return [span.strip() for span in re.findall(r"`([^`]+)`|\([^()]*\)", listed) if span.strip()]
