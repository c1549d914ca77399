"""The backend that holds the real key and passes requests on to the provider."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import field, replace
from functools import partial
from urllib.parse import urlsplit

from rerunner.common.errors import CannotRun
from rerunner.common.masking import mask
from rerunner.common.records import record
from rerunner.gateway.exchange import MAX_BODY_BYTES, Exchange
from rerunner.gateway.protocols.wire import EVENT_STREAM
from rerunner.gateway.sockets import Sockets
from rerunner.gateway.upstream import Upstream, UpstreamError, chunks

_REQUEST_HEADERS = ("content-type", "user-agent")
_RESPONSE_HEADERS = ("content-type", "retry-after", "x-should-retry", "x-ratelimit-", "ratelimit")


@record(kw_only=True)
class Forwarding:
    """A backend that sends each request to the provider, with the real key in place of the run's token."""

    protocol: str = "anthropic"
    base_url: str
    key: str = field(repr=False)
    # Send the key as `Authorization: Bearer`, as an OAuth token is sent.
    bearer: bool = False
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # For an agent whose subagents name any provider's models. It takes a name other than the session's first,
    # and gives this provider's name for it, or None to have the first model stand in.
    served_as: Callable[[str], str | None] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not _is_http_url(self.base_url):
            raise CannotRun("the provider's base URL is not valid. Write it as https://host[:port][/path].")
        for name, value in {"key": self.key, **self.headers}.items():
            if not (value.isascii() and value.isprintable() and value == value.strip()):
                raise CannotRun(
                    f"the provider's {name} has a line break, an outer space or a character outside ASCII. "
                    "Copy it again."
                )

    def start(self, sockets: Sockets) -> Callable[[Exchange], None]:
        """Returns the function that forwards one session's requests."""
        forward, served_as = partial(self._forward, Upstream(sockets)), self.served_as
        if served_as is None:
            return forward
        first: dict[str, str] = {}

        def rename_and_forward(exchange: Exchange) -> None:
            request = exchange.request
            if request.model != (main := first.setdefault("model", request.model)):
                model = served_as(request.model) or main
                exchange.request = replace(request, model=model, body=request.body | {"model": model})
                exchange.data = json.dumps(exchange.request.body).encode()
            forward(exchange)

        return rename_and_forward

    def responds(self, within_s: float) -> bool:
        """Whether the server gives any response, of any status, to a request with no key and no cost."""
        with closing(Upstream(Sockets())) as upstream:
            try:
                upstream.ask("HEAD", self.base_url, {}, b"", within_s).close()
            except UpstreamError:
                return False
        return True

    def _forward(self, upstream: Upstream, exchange: Exchange) -> None:
        base = urlsplit(self.base_url)
        host = base.netloc.rpartition("@")[2]
        path, _, query = exchange.client.path.partition("?")
        url = base._replace(
            path=base.path.rstrip("/") + path, query="&".join(filter(None, (base.query, query)))
        ).geturl()
        try:
            response = upstream.ask("POST", url, self._request_headers(exchange), exchange.data)
        except UpstreamError as error:
            exchange.unreachable(self._mask(f"could not reach {host}: {error}"))
            return
        with response:
            status = response.status_code
            headers = _headers_starting_with(
                response.headers.items(), _RESPONSE_HEADERS + exchange.wire.RESPONSE_HEADERS
            )
            try:
                if 300 <= status < 400:
                    exchange.unreachable(f"{host} redirects ({status}). Set the base URL to where it leads.")
                elif status == 200 and headers.get("content-type", "").startswith(EVENT_STREAM):
                    exchange.stream(chunks(response), headers, self._mask_bytes)
                else:
                    data = _read_body(chunks(response))
                    if exchange.is_failure(status, data):
                        data = self._mask_bytes(data)
                        headers = {name: self._mask(value) for name, value in headers.items()}
                    exchange.send(status, data, headers)
            except UpstreamError as error:
                exchange.drop(self._mask(f"{host} stopped in the middle of its answer: {error}"))

    def _request_headers(self, exchange: Exchange) -> dict[str, str]:
        wire = exchange.wire
        headers = _headers_starting_with(
            exchange.client.headers.items(), _REQUEST_HEADERS + wire.REQUEST_HEADERS
        )
        headers["accept"] = exchange.client.headers.get("accept", "*/*")
        # A compressor on the way would hold events back.
        headers["accept-encoding"] = "identity"
        for spelling, value in self.headers.items():
            name = spelling.lower()
            if name in wire.LIST_HEADERS and name in headers:
                value = ",".join(dict.fromkeys(map(str.strip, f"{headers[name]},{value}".split(","))))
            headers[name] = value
        credential = {"authorization": f"Bearer {self.key}"} if self.bearer else {wire.KEY_HEADER: self.key}
        return headers | credential

    def _mask(self, text: str) -> str:
        return mask(text, [self.key, *self.headers.values()])

    def _mask_bytes(self, data: bytes) -> bytes:
        """Masks the key in a body.

        For errors only: a local provider's key may be a plain word that the model also writes.
        """
        return self._mask(data.decode(errors="replace")).encode()


def _headers_starting_with(headers: Iterable[tuple[str, str]], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers if name.lower().startswith(prefixes)}


def _read_body(body: Iterable[bytes]) -> bytes:
    """Joins a response's chunks, up to the size limit."""
    data = bytearray()
    for chunk in body:
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise UpstreamError(f"the answer is larger than {MAX_BODY_BYTES // 2**20} MiB")
    return bytes(data)


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
