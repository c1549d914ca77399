"""Sends one question to a model and retries passing faults, in a way that another thread can abort."""

from __future__ import annotations

import json
from contextlib import closing

from rerunner.common.masking import mask
from rerunner.gateway.failures import Cause, cause_of
from rerunner.gateway.sockets import Sockets
from rerunner.gateway.upstream import Upstream, UpstreamError, chunks
from rerunner.model_client.protocols import Json, ModelAnswer, Question
from rerunner.model_client.providers import Access

_PATIENCE_S = 120
# The wait before each further try, unless the provider asks for a longer one.
_BACKOFF_S = (0.5, 2.0)
_LONGEST_WAIT_S = 60
_MAX_REPLY_BYTES = 2**22


class NoAnswer(Exception):
    """The model gave no usable answer."""

    def __init__(
        self, message: str, cause: Cause | None = None, retry_after_s: float = 0, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        # None if the provider answered, but with something that cannot be used.
        self.cause = cause
        self.retry_after_s = retry_after_s


class ModelClient:
    """Asks one model single questions. Cutting `sockets` ends those that are under way."""

    def __init__(self, access: Access, sockets: Sockets | None = None, uses_proxy: bool = True) -> None:
        self._access, self._sockets, self._uses_proxy = access, sockets or Sockets(), uses_proxy

    def ask(self, instructions: str, text: str, max_tokens: int, schema: Json | None = None) -> ModelAnswer:
        """Asks one question, or raises NoAnswer. With `schema`, the answer should be JSON of that form."""
        question = Question(self._access.model, instructions, text, max_tokens, schema)
        for backoff_s in _BACKOFF_S:
            try:
                return self._try(question)
            except NoAnswer as error:
                wait_s = min(max(backoff_s, error.retry_after_s), _LONGEST_WAIT_S)
                if error.cause != "transient" or self._sockets.were_cut.wait(wait_s):
                    raise
        return self._try(question)

    def _try(self, question: Question) -> ModelAnswer:
        data = self._post(*self._access.protocol.request(question))
        try:
            answer = self._access.protocol.read(json.loads(data))
        except (ValueError, LookupError, AttributeError, TypeError, OverflowError, RecursionError):
            raise NoAnswer("its reply was not in the form of its API") from None
        return ModelAnswer(
            answer.text.strip(), answer.model or question.model, answer.usage, answer.is_complete
        )

    def _post(self, path: str, body: Json) -> bytes:
        access, data = self._access, bytearray()
        try:
            with closing(Upstream(self._sockets, self._uses_proxy)) as upstream:
                sent = json.dumps(body).encode()
                with upstream.ask("POST", access.url + path, access.headers, sent, _PATIENCE_S) as response:
                    for chunk in chunks(response):
                        data += chunk
                        if len(data) > _MAX_REPLY_BYTES:
                            raise NoAnswer("its reply was too long")
        except (UpstreamError, ValueError) as error:
            raise NoAnswer(mask(str(error), access.secrets), "transient") from None
        if (status := response.status_code) != 200:
            whole = data.decode(errors="replace")
            said = " ".join(mask(_error_message(whole), access.secrets).split())
            asked = response.headers.get("retry-after", "")
            wait_s = int(asked[:9]) if asked.isdecimal() else 0
            raise NoAnswer(f"HTTP {status}: {said[:300]}", cause_of(status, whole), wait_s, status)
        return bytes(data)


def _error_message(body: str) -> str:
    """The message in an error's body, which all three APIs put in one place, or else the whole body."""
    try:
        return str(json.loads(body)["error"]["message"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return body
