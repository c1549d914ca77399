"""Runs the judged checks with one call to the judge. Whatever goes wrong becomes a note."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from rerunner.checks.judged.answer import verified
from rerunner.checks.judged.question import ANSWER_SCHEMA, INSTRUCTIONS, question
from rerunner.checks.pipeline import ContextReview
from rerunner.common.errors import CannotRun
from rerunner.common.masking import mask
from rerunner.common.text import plural
from rerunner.common.waits import waiting_for
from rerunner.model_client.client import ModelClient, NoAnswer
from rerunner.model_client.providers import find_access
from rerunner.repo.sides import Sides
from rerunner.suite.records import Suite

_MAX_ANSWER_TOKENS = 8000


def with_judgment(
    review: ContextReview, sides: Sides, suite: Suite, environ: Mapping[str, str]
) -> ContextReview:
    """Adds the judge's findings to `review`, with a note on what they used or why there are none."""
    try:
        access = find_access(environ, suite.judge_model)
    except CannotRun as missing:
        return _noted(review, f"The judged checks were not made: {missing}")
    secrets = [*access.secrets, *(environ.get(name, "") for name in (*suite.pass_env, *suite.setup_env))]
    asked = question(sides, (pair.head for pair in review.contexts.values()), secrets)
    if not asked.files:
        return review
    try:
        with waiting_for(f"judged checks, asking {access.model}"):
            answer = ModelClient(access).ask(INSTRUCTIONS, asked.text, _MAX_ANSWER_TOKENS, ANSWER_SCHEMA)
        findings, dropped = verified(answer.text, asked.files, sides)
    except NoAnswer as error:
        return _noted(review, f"The judged checks failed: {mask(str(error), secrets)[:200]}")
    spent = f"{answer.tokens:,} tokens of `{answer.model}`"
    facts = [f"The judged checks used {spent}, which the cost below leaves out."]
    if dropped:
        facts.append(f"{plural(dropped, 'finding')} dropped for a quote that is not in the file.")
    if asked.left_out:
        facts.append(f"{plural(asked.left_out, 'file')} did not fit.")
    return _noted(replace(review, findings=(*review.findings, *findings)), " ".join(facts))


def _noted(review: ContextReview, note: str) -> ContextReview:
    return replace(review, notes=(*review.notes, note))
