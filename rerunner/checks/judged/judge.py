"""The one call to the judge. Whatever goes wrong with it becomes a note."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from rerunner.checks.judged.answer import verified
from rerunner.checks.judged.question import ANSWER_SCHEMA, INSTRUCTIONS, question
from rerunner.checks.layer import ContextReview
from rerunner.masking import mask
from rerunner.repo.sides import Sides
from rerunner.suite.records import Suite
from rerunner.text import plural

DEFAULT_MODEL = "claude-sonnet-5-6"
_TIMEOUT_S = 120
_MAX_ANSWER_TOKENS = 8000


def with_judgment(
    review: ContextReview, sides: Sides, suite: Suite, environ: Mapping[str, str]
) -> ContextReview:
    key, token = (
        environ.get(name, "").strip() or None for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    )
    if not key and not token:
        return _noted(review, "The judged checks were not made: they need ANTHROPIC_API_KEY.")
    import anthropic

    secrets = [
        key or "",
        token or "",
        *(environ.get(name, "") for name in (*suite.pass_env, *suite.setup_env)),
    ]
    asked = question(sides, (pair.head for pair in review.contexts.values()), secrets)
    if not asked.files:
        return review
    try:
        with anthropic.Anthropic(
            api_key=key,
            auth_token=token,
            base_url=environ.get("ANTHROPIC_BASE_URL") or None,
            timeout=_TIMEOUT_S,
        ) as client:
            reply = client.messages.create(
                model=suite.judge_model or DEFAULT_MODEL,
                max_tokens=_MAX_ANSWER_TOKENS,
                system=INSTRUCTIONS,
                messages=[{"role": "user", "content": asked.text}],
                output_config={"format": {"type": "json_schema", "schema": ANSWER_SCHEMA}},
            )
        answer = "".join(block.text for block in reply.content if block.type == "text")
        findings, dropped = verified(answer, asked.files, sides)
        tokens = reply.usage.input_tokens + reply.usage.output_tokens
    # The SDK does not check a reply's shape, so a proxy's odd answer shows as one of the last two.
    except (anthropic.AnthropicError, ValueError, AttributeError, TypeError) as error:
        return _noted(review, f"The judged checks failed: {mask(str(error), secrets)[:200]}")
    facts = [f"The judged checks used {tokens:,} tokens of `{reply.model}`, which the cost below leaves out."]
    if dropped:
        facts.append(f"{plural(dropped, 'finding')} dropped for a quote that is not in the file.")
    if asked.left_out:
        facts.append(f"{plural(asked.left_out, 'file')} did not fit.")
    return _noted(replace(review, findings=(*review.findings, *findings)), " ".join(facts))


def _noted(review: ContextReview, note: str) -> ContextReview:
    return replace(review, notes=(*review.notes, note))
