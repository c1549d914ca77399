"""One request and its answer. Both backends answer through this, so both are metered alike."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from http.server import BaseHTTPRequestHandler
from typing import Protocol

from rerunner.common.values import Table, json_object
from rerunner.gateway.delays import Wait
from rerunner.gateway.failures import Failure
from rerunner.gateway.protocols.wire import DATA_FIELD, EVENT_STREAM, ModelProtocol, ModelRequest, Reading
from rerunner.gateway.sockets import Sockets
from rerunner.gateway.usage import Meter, TokenKind

MAX_BODY_BYTES = 64 * 2**20
_PAYMENT_REQUIRED = 402
# An agent whose retries cannot be configured would back off for over a minute. The scheduler does that.
_RETRY_AFTER_MS = 800


class Backend(Protocol):
    """What answers an agent's requests: the real provider, or a script."""

    @property
    def protocol(self) -> str:
        """The model API that it speaks, as a key of PROTOCOLS."""

    def start(self, sockets: Sockets) -> Callable[[Exchange], None]:
        """Returns the function that answers one session's requests.

        `sockets` is cut when the session closes.
        """


@dataclass
class Exchange:
    """One request from an agent, with the ways to answer it. Each way meters what it sends."""

    wire: ModelProtocol
    request: ModelRequest
    data: bytes
    client: BaseHTTPRequestHandler
    meter: Meter
    wait: Wait = field(default_factory=Wait)
    # Called with the events of a finished answer, or with the whole response, before its end goes out.
    on_reply: Callable[[Sequence[Table]], None] | None = None
    _documents: list[Table] = field(default_factory=list)
    _metered: dict[TokenKind, int] = field(default_factory=dict)
    _finished: bool = False
    _failed: bool = False

    def is_failure(self, status: int, data: bytes) -> bool:
        """Whether a response is an error or no answer, such as a proxy's login page with a 200."""
        if status >= 400:
            return True
        reading = self._read(data)
        return self.request.route == "turn" and bool(reading.failure or not reading.finished)

    def send(self, status: int, data: bytes, headers: Mapping[str, str]) -> None:
        """Answers in one piece."""
        reading = self._read(data)
        if self.is_failure(status, data):
            said = reading.failure or Failure(status, data.decode(errors="replace").strip())
            own_status = status if status >= 400 else said.status
            failure = replace(said, status=own_status, retry_after=_retry_after(headers))
            reading = Reading(failure=failure)
            if status == 429 and failure.cause == "account":
                # Agents would wait for it to pass, as they do for a rate limit.
                status, headers = _PAYMENT_REQUIRED, {}
        self._keep(data)
        self._meter_reading(reading)
        write_response(self.client, status, data, headers)

    def send_json(self, status: int, document: Table, headers: Mapping[str, str] | None = None) -> None:
        """Answers with a JSON document."""
        self.send(status, json.dumps(document).encode(), headers or {})

    def stream(
        self, chunks: Iterable[bytes], headers: Mapping[str, str], hide: Callable[[bytes], bytes] = bytes
    ) -> None:
        """Passes on each line of an event stream as soon as it is whole. `hide` rewrites error events."""
        _write_head(
            self.client, 200, {"content-type": EVENT_STREAM, **headers, "transfer-encoding": "chunked"}
        )
        pending = b""
        for chunk in chunks:
            *lines, pending = (pending + chunk).split(b"\n")
            self._write_chunk(b"".join(self._metered_line(line, hide) + b"\n" for line in lines))
            if len(pending) > MAX_BODY_BYTES:
                break
        else:
            self._write_chunk(self._metered_line(pending, hide))
        if self._finished or self._failed:
            self.client.wfile.write(b"0\r\n\r\n")
        else:
            self.drop("the model's stream ended before its answer did")

    def drop(self, why: str) -> None:
        """Ends the connection with the answer unfinished."""
        self._meter_reading(Reading(failure=Failure(None, why)))
        self.client.close_connection = True

    def unreachable(self, why: str) -> None:
        """Answers with a 502, since the provider cannot be reached."""
        self._meter_reading(Reading(failure=Failure(None, why)))
        write_error(self.client, self.wire, 502, why)

    def _metered_line(self, line: bytes, hide: Callable[[bytes], bytes]) -> bytes:
        """Meters one line of an event stream, and returns the line to send."""
        if line.startswith(DATA_FIELD):
            reading = self._read(line)
            if reading.keeps_alive:
                return line
            if reading.failure:
                line = hide(line)
                reading = self._read(line)
            self._keep(line)
            self._meter_reading(reading)
        return line

    def _keep(self, data: bytes) -> None:
        if self.on_reply and not self._finished:
            self._documents.append(json_object(data.removeprefix(DATA_FIELD)) or {})

    def _read(self, data: bytes) -> Reading:
        return self.wire.read_response(json_object(data.removeprefix(DATA_FIELD)) or {})

    def _meter_reading(self, reading: Reading) -> None:
        """Adds a reading to the session's totals.

        Called before the bytes go out, so the totals never lag behind what the agent has seen.
        """
        if self.request.route != "turn" or self._failed:
            return
        self.meter.heard(self.wait)
        growth = {kind: max(0, total - self._metered.get(kind, 0)) for kind, total in reading.tokens.items()}
        self._metered.update({kind: reading.tokens[kind] for kind, more in growth.items() if more})
        self.meter.progressed(growth, reading.model, self.request.model)
        if self._finished:
            return
        if reading.failure:
            self._failed = True
            self.meter.failed(reading.failure, self.wait, self.request.has_tools, self.request.conversation)
        elif reading.finished:
            self._finished = True
            if self.on_reply:
                self.on_reply(self._documents)
            self.meter.answered(self.wait, self.request.has_tools, self.request.conversation)

    def _write_chunk(self, data: bytes) -> None:
        if data:
            self.client.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def write_error(client: BaseHTTPRequestHandler, wire: ModelProtocol, status: int, message: str) -> None:
    """Sends an error in the form of the agent's model API."""
    write_response(client, status, json.dumps(wire.error(status, message)).encode(), {})


def write_response(
    client: BaseHTTPRequestHandler, status: int, data: bytes, headers: Mapping[str, str]
) -> None:
    """Sends a whole HTTP response. One that may be retried is given a short delay to retry after."""
    if (status == 429 or status >= 500) and not any(name.startswith("retry-after") for name in headers):
        headers = {**headers, "retry-after-ms": str(_RETRY_AFTER_MS)}
    _write_head(
        client, status, {"content-type": "application/json", **headers, "content-length": str(len(data))}
    )
    if client.command != "HEAD":
        client.wfile.write(data)


def _write_head(client: BaseHTTPRequestHandler, status: int, headers: Mapping[str, str]) -> None:
    client.send_response_only(status)
    for name, value in headers.items():
        client.send_header(name, value)
    if client.close_connection:
        client.send_header("connection", "close")
    client.end_headers()


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Reads the Retry-After header, a number or an HTTP date, as seconds to wait."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
