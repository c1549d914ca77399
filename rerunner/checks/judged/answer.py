"""Turns the judge's answer into findings, and drops each whose quote is not in the file."""

from __future__ import annotations

from collections.abc import Mapping

import msgspec

from rerunner.checks.finding import Finding
from rerunner.checks.texts import text_of
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.model_client.client import NoAnswer
from rerunner.repo.sides import Sides

CHECK = "judged"
MAX_FINDINGS = 10
_MAX_CHARACTERS = 400
# Anything shorter is found in any file, and so proves nothing.
_MIN_QUOTE_CHARACTERS = 6


@record
class _Quote:
    """Text that the judge says it copied from a file."""

    path: str
    text: str


@record
class _Claim:
    """One fault that the judge reports, not yet verified."""

    kind: str
    explanation: str
    quotes: list[_Quote]
    fix: str = ""


@record
class _Answer:
    """The judge's whole answer."""

    findings: list[_Claim]


def verified(answer: str, files: Mapping[str, str], sides: Sides) -> tuple[list[Finding], int]:
    """Returns the findings whose quotes are real, and how many were dropped.

    Raises NoAnswer if the answer is malformed.
    """
    try:
        claims = msgspec.json.decode(answer, type=_Answer).findings
    except (msgspec.MsgspecError, RecursionError) as error:
        raise NoAnswer("its answer was not in the form asked for") from error
    sound = [claim for claim in claims if _has_real_quotes(claim, files)]
    findings = dict.fromkeys(_finding(claim, files, sides) for claim in sound)
    return list(findings)[:MAX_FINDINGS], len(claims) - len(sound)


def _has_real_quotes(claim: _Claim, files: Mapping[str, str]) -> bool:
    """Whether a claim has enough quotes, and each is in the file that it names."""
    needed = {"contradiction": 2, "stale": 1}.get(claim.kind)
    return (
        needed is not None
        and len(set(claim.quotes)) >= needed
        and all(
            len(quote.text.strip()) >= _MIN_QUOTE_CHARACTERS and quote.text in files.get(quote.path, "")
            for quote in claim.quotes
        )
    )


def _finding(claim: _Claim, files: Mapping[str, str], sides: Sides) -> Finding:
    def line(quote: _Quote) -> int:
        return files[quote.path].count("\n", 0, files[quote.path].index(quote.text)) + 1

    # The side of a contradiction that the pull request wrote comes first.
    quotes = sorted(claim.quotes, key=lambda quote: _on_base(quote, sides))
    cited = " ".join(f"{quote.path}:{line(quote)} says “{_brief(quote.text)}”" for quote in quotes[:3])
    return Finding(
        check=CHECK,
        path=quotes[0].path,
        line=line(quotes[0]),
        message=f"A model judged this {'stale' if claim.kind == 'stale' else 'a contradiction'}: "
        f"{_brief(claim.explanation)} {cited}",
        blocking=False,
        new=claim.kind == "stale" or not _on_base(quotes[0], sides),
        fix=_brief(claim.fix) or None,
    )


def _on_base(quote: _Quote, sides: Sides) -> bool:
    """Whether base's version of the file already has the quoted text."""
    path = next((old for old, new in sides.renames.items() if new == quote.path), quote.path)
    return quote.text in mask(text_of(sides.base.tree, path))


def _brief(text: str) -> str:
    """Masks the judge's text and cuts it to one short line."""
    return " ".join(mask(text).split())[:_MAX_CHARACTERS]
