"""Asks a model one question, with the key that the environment holds. It speaks Anthropic's API."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

DEFAULT_MODEL = "claude-sonnet-5-6"
_TIMEOUT_S = 120


class NoAnswer(Exception):
    """The model gave no usable answer. The message may be the SDK's, and is not masked."""


@dataclass(frozen=True)
class ModelAnswer:
    """A model's reply, with the model's name and the tokens that it used."""

    text: str
    model: str
    tokens: int
    # False if it was cut short or refused.
    is_complete: bool


class ModelClient:
    """Sends single questions to one model, at the address and with the key that `environ` gives."""

    def __init__(self, environ: Mapping[str, str], model: str | None) -> None:
        self._key, self._token = (
            environ.get(name, "").strip() or None for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
        )
        self._url = environ.get("ANTHROPIC_BASE_URL") or None
        self._model = model or DEFAULT_MODEL

    @property
    def credentials(self) -> list[str]:
        """The key and the token that are set, for masking. Empty if there is none to ask with."""
        return [value for value in (self._key, self._token) if value]

    def ask(
        self, instructions: str, question: str, max_tokens: int, schema: dict[str, object] | None = None
    ) -> ModelAnswer:
        """Asks one question, or raises NoAnswer. With `schema`, the answer's text is JSON of that form."""
        import anthropic

        try:
            with anthropic.Anthropic(
                api_key=self._key, auth_token=self._token, base_url=self._url, timeout=_TIMEOUT_S
            ) as client:
                reply = client.messages.create(
                    model=self._model,
                    max_tokens=max_tokens,
                    system=instructions,
                    messages=[{"role": "user", "content": question}],
                    output_config={"format": {"type": "json_schema", "schema": schema}}
                    if schema
                    else anthropic.omit,
                )
            return ModelAnswer(
                text="".join(block.text for block in reply.content if block.type == "text").strip(),
                model=reply.model,
                tokens=reply.usage.input_tokens + reply.usage.output_tokens,
                is_complete=reply.stop_reason == "end_turn",
            )
        # The SDK does not check a reply's shape, so a proxy's odd answer shows as one of the last two.
        except (anthropic.AnthropicError, ValueError, AttributeError, TypeError) as error:
            raise NoAnswer(str(error)) from error
