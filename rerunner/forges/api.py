"""A client for a forge's REST API, with retries and time limits.

The token goes to the API's own host only.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec

from rerunner import __version__
from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import printable
from rerunner.forges.forge import Log

if TYPE_CHECKING:
    from requests import Response

# Seconds for one group of requests. The first outlasts one rate limit; a cancelled job has two groups left.
PATIENT = 90.0
HURRIED = 1.8
ATTEMPTS = 3
_REQUEST_SECONDS = 20.0
_RATE_LIMIT_SECONDS = 60.0
_MOST_PAGES = 100
_MOST_REDIRECTS = 3

T = TypeVar("T")


class ApiError(RerunnerError):
    """A request to the forge failed."""

    def __init__(self, message: str, *, transient: bool = False, wait: float = 0.0) -> None:
        super().__init__(message)
        # The request may work next time. It may also have worked this time.
        self.transient = transient
        self.wait = wait


class Api:
    """Sends requests to one forge with one token."""

    def __init__(self, url: str, token: str, headers: Mapping[str, str], access_advice: str) -> None:
        self.url = url.rstrip("/")
        self._token = token
        self._headers = {"User-Agent": f"rerunner/{__version__}", **headers}
        self._access_advice = access_advice
        self._deadline = time.monotonic() + PATIENT

    @contextmanager
    def best_effort(self, what: str, log: Log, hurry: bool = False) -> Iterator[None]:
        """Gives a group of requests one time limit, and turns their failure into a warning."""
        self._deadline = time.monotonic() + (HURRIED if hurry else PATIENT)
        try:
            yield
        except ApiError as error:
            log.warn(f"could not {what}: {error}")

    def read(self, path: str, shape: type[T], query: object = None) -> T:
        """The answer to a GET, or to a GraphQL `query`, as an instance of `shape`."""
        return _decode(self.send("POST" if query else "GET", path, query), shape)

    def read_all(self, path: str, shape: type[T]) -> Iterator[T]:
        """Yields the items of a list, through all its pages."""
        url = first = f"{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(_MOST_PAGES):
            response = self.send("GET", url)
            yield from _decode(response, list[shape])  # type: ignore[valid-type]
            if (page := response.headers.get("X-Next-Page", "")).isdecimal():
                # A GitLab behind a proxy may name another host in its Link header.
                url = f"{first}&page={page}"
            elif "next" in response.links:
                url = urljoin(response.url, response.links["next"]["url"])
            else:
                return
        raise ApiError(f"the list has more than {_MOST_PAGES} pages.")

    def send(self, method: str, path: str, body: object = None) -> Response:
        """Sends a request, with retries. Only for one that does no harm when it is made twice."""
        attempt = 1
        while True:
            try:
                return self.send_once(method, path, body)
            except ApiError as error:
                self.pause_or_raise(error, attempt)
            attempt += 1

    def pause_or_raise(self, error: ApiError, attempt: int) -> None:
        """Waits before the next attempt, or raises `error` if there is to be none."""
        wait = max(error.wait, 0.5 * attempt)
        if not error.transient or attempt >= ATTEMPTS or time.monotonic() + wait >= self._deadline:
            raise error
        time.sleep(wait)

    def send_once(self, method: str, path: str, body: object = None) -> Response:
        """Sends a request without retrying, and follows redirects on the same host."""
        url = self.url + path if path.startswith("/") else path
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._exchange(method, url, body)
            if not response.is_redirect:
                break
            url = urljoin(url, response.headers["Location"])
        if response.status_code >= 300:
            raise self._error_for(response)
        return response

    def _exchange(self, method: str, url: str, body: object) -> Response:
        import requests

        if (remaining := self._deadline - time.monotonic()) <= 0:
            raise ApiError("no time was left.")
        try:
            if urlsplit(url)[:2] != urlsplit(self.url)[:2]:
                raise ApiError("the forge pointed to another host, which does not get the token.")
            return requests.request(
                method,
                url,
                json=body,
                headers=self._headers,
                # Without this, a ~/.netrc would replace our token.
                auth=lambda request: request,
                allow_redirects=False,
                timeout=min(remaining, _REQUEST_SECONDS),
            )
        # The exceptions' own words are left out, since they may quote a header.
        except ValueError:
            raise ApiError("the API's address or the token is malformed.") from None
        except OSError as error:
            raise ApiError(f"the forge did not answer ({type(error).__name__}).", transient=True) from None

    def _error_for(self, response: Response) -> ApiError:
        """Turns an error response into an ApiError that says whether to retry."""
        status = response.status_code
        try:
            said = printable(mask(str(response.json()["message"]), [self._token]))[:200]
        except (ValueError, KeyError, TypeError):
            said = ""
        message = f"the forge answered {status} ({said})." if said else f"the forge answered {status}."
        wait = _asked_wait(response)
        if status == 429 or (status == 403 and (wait is not None or "rate limit" in said.lower())):
            return ApiError(message, transient=True, wait=_RATE_LIMIT_SECONDS if wait is None else wait)
        if status in (401, 403, 404):
            return ApiError(f"{message} {self._access_advice}")
        return ApiError(message, transient=status >= 500 and status != 501, wait=wait or 0.0)


def _asked_wait(response: Response) -> float | None:
    """Returns the seconds that the forge's headers ask us to wait, if any."""
    headers = response.headers
    if (seconds := headers.get("Retry-After", "")).isdecimal():
        return float(seconds)
    reset = headers.get("X-RateLimit-Reset", "")
    if headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return float(reset) - time.time()
    return None


def _decode(response: Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ApiError("the forge's answer was not what its API describes.") from None
