"""A model request that failed, and what its status, type and words say of the cause.

One table serves all the APIs, because a proxy passes one provider's error on in another's envelope.
"""

from __future__ import annotations

import re
from dataclasses import field
from typing import Literal

from rerunner.common.records import record
from rerunner.common.values import Table, as_dict, as_dicts, as_text

# transient: a rate limit, a 5xx or the network. account: a bad key, or no credit or quota.
# overflow: the prompt is longer than the model's context. rejected: any other refusal.
Cause = Literal["transient", "account", "overflow", "rejected"]

_MAX_MESSAGE_LENGTH = 500
# 499 is Google's CANCELLED.
_TRANSIENT_STATUSES = (408, 409, 425, 429, 499)
_ACCOUNT = (
    r"(?i)credit balance is too low|reached your specified (?:workspace )?API usage limits"
    r"|enforced_spend_limit_reached"
    # OpenAI gives all of these a 429, as it does a rate limit.
    r"|insufficient_quota|credit_balance_exhausted|(?:organization|project)_(?:spend|usage)_limit_exceeded"
    r"|invalid_api_key|billing_not_active|billing_hard_limit_reached"
    # Google gives a bad key a 400. A quota's id tells the day's from the minute's.
    r"|API_KEY_INVALID|API key (?:not valid|expired)|location is not supported|(?-i:[a-z]PerDay)"
    # LiteLLM.
    r"|budget_exceeded|token_not_found_in_db"
)
_OVERFLOW = (
    r"(?i)prompt is too long|exceed context limit|input is too long for requested model"
    # OpenAI, and the servers that copy it.
    r"|context_length_exceeded|maximum context length is|exceeds the context window"
    # Google.
    r"|input token count.{0,20} exceeds the maximum"
    # llama.cpp, and LiteLLM.
    r"|exceed_context_size_error|exceeds the available context size|ContextWindowExceededError"
)
# An error inside a stream has no status, only a type or a code.
_STATUSES = {
    **dict.fromkeys(("invalid_request_error", "invalid_prompt", "context_length_exceeded"), 400),
    **dict.fromkeys(("authentication_error", "invalid_api_key"), 401),
    **dict.fromkeys(("billing_error", "insufficient_quota"), 402),
    "permission_error": 403,
    **dict.fromkeys(("not_found_error", "model_not_found"), 404),
    "request_too_large": 413,
    **dict.fromkeys(("rate_limit_error", "rate_limit_exceeded"), 429),
    "timeout_error": 504,
    "overloaded_error": 529,
}


@record
class Failure:
    """A failed model request: its status, and what the provider said."""

    # None: the network failed or the stream was dropped.
    status: int | None
    message: str
    retry_after: float | None = None
    # The provider's names for it: its type, code and reasons.
    codes: tuple[str, ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", self.message[:_MAX_MESSAGE_LENGTH] or "no message")

    @property
    def cause(self) -> Cause:
        return cause_of(self.status, " ".join((*self.codes, self.message)))


def cause_of(status: int | None, said: str) -> Cause:
    """Classifies a failure by its status and words. No status means that the network failed."""
    if status in (401, 402) or re.search(_ACCOUNT, said):
        return "account"
    if status != 429 and re.search(_OVERFLOW, said):
        return "overflow"
    if status is None or status in _TRANSIENT_STATUSES or status >= 500:
        return "transient"
    return "rejected"


def failure_in(document: Table) -> Failure | None:
    """The error that a response or a stream's event holds, under `error` or as the whole of it."""
    kind = as_text(document, "type")
    if error := document.get("error"):
        detail = error if isinstance(error, dict) else {"message": error}
    elif kind == "error" or kind.endswith("_error"):
        detail = document
    else:
        return None
    details = as_dicts(detail.get("details"))
    names = (
        *(str(detail.get(name) or "") for name in ("code", "type", "status")),
        as_text(as_dict(detail, "details"), "error_code"),
        *(as_text(each, "reason") for each in details),
        *(as_text(quota, "quotaId") for each in details for quota in as_dicts(each.get("violations"))),
    )
    codes = tuple(filter(None, names))
    statuses = (int(code) if re.fullmatch("[45][0-9][0-9]", code) else _STATUSES.get(code) for code in codes)
    message = str(detail.get("message") or "the provider sent an error")
    return Failure(next(filter(None, statuses), 500), message, codes=codes)
