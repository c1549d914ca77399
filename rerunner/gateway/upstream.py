"""HTTP to a provider, in a way that another thread can abort."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import get_environ_proxies

from rerunner.gateway.sockets import Sockets

_CONNECT_TIMEOUT_S = 5
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR")


class UpstreamError(Exception):
    """The provider could not be reached, or stopped in the middle of an answer."""


class Upstream(HTTPAdapter):
    """The HTTP client for a provider.

    It is a bare adapter, because a `requests.Session` would read .netrc, keep cookies and follow redirects.
    """

    def __init__(self, sockets: Sockets, uses_proxy: bool = True) -> None:
        super().__init__()
        self._sockets, self._uses_proxy = sockets, uses_proxy

    def ask(
        self, method: str, url: str, headers: Mapping[str, str], data: bytes, patience_s: float | None = None
    ) -> requests.Response:
        """Sends a request, and returns the response with its body unread.

        By default it waits until the sockets are cut: only the run's time limit bounds a slow model.
        """
        try:
            return self.send(
                requests.Request(method, url, headers=headers, data=data).prepare(),
                stream=True,
                timeout=(_CONNECT_TIMEOUT_S, patience_s) if patience_s else (_CONNECT_TIMEOUT_S, None),
                verify=next(filter(None, map(os.environ.get, _CA_VARIABLES)), True),
                proxies=get_environ_proxies(url) if self._uses_proxy else {},
            )
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise UpstreamError(_first_cause(error)) from error

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        """Makes the pool register each new socket, so that it can be cut, and trust Node's extra roots."""
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        sockets, plain = self._sockets, type(pool).ConnectionCls
        if pool.ConnectionCls is not plain:
            return pool

        class Tracked(plain):  # type: ignore[misc,valid-type]
            def connect(self) -> None:
                super().connect()
                # TLS inside a TLS proxy's tunnel wraps the socket once more.
                sockets.add(self.sock.socket if hasattr(self.sock, "socket") else self.sock)

        pool.ConnectionCls = Tracked
        # Node's variable adds to the usual roots. It is the one that users of Node agents have set.
        if pool.scheme == "https" and (extra := os.environ.get("NODE_EXTRA_CA_CERTS")):
            with suppress(OSError):
                pool.conn_kw["ca_cert_data"] = Path(extra).read_text("ascii", "ignore") or None
        return pool


def chunks(response: requests.Response) -> Iterator[bytes]:
    """Yields a body as it arrives.

    `iter_content` would wait to fill its buffer unless the body is chunked.
    """
    try:
        while chunk := response.raw.read1(2**16, decode_content=True):
            yield chunk
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise UpstreamError(_first_cause(error)) from error


def _first_cause(error: BaseException) -> str:
    """Returns an error's root cause, such as "Connection refused", without its wrappers."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return str(error) or type(error).__name__
