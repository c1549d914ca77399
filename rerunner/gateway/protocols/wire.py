"""What all model APIs share: the interface that each implements, its records, and event-stream framing."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import field
from typing import Literal, Protocol

from rerunner.common.records import record
from rerunner.common.values import Table
from rerunner.gateway.actions import ScriptedCall
from rerunner.gateway.failures import Failure
from rerunner.gateway.usage import TokenKind

# A "turn" asks the model; a "count" only measures a prompt, and is not metered.
Route = Literal["turn", "count"]

EVENT_STREAM = "text/event-stream"
# Starts the line of a server-sent event that holds its JSON.
DATA_FIELD = b"data:"


@record
class ModelRequest:
    """An agent's request to the model, in one form for every API."""

    route: Route
    body: Table
    model: str
    streams: bool
    has_tools: bool
    # The same for a request and its retries, and another for a subagent's.
    conversation: int = 0


def conversation_of(messages: object) -> int:
    """Returns an id for a conversation, made from its first message."""
    return hash(str(messages[:1] if isinstance(messages, list) else messages))


@record
class Reading:
    """What one stream event, or one whole response, says about its request."""

    # Totals for the request so far, not increments.
    tokens: Mapping[TokenKind, int] = field(default_factory=dict)
    model: str | None = None
    finished: bool = False
    failure: Failure | None = None
    # Sent only to hold the connection open, so it does not end a stall.
    keeps_alive: bool = False


@record
class Reply:
    """A turn of the scripted model."""

    content: str | ScriptedCall
    # Unique in its session, to build ids from.
    number: int
    input_tokens: int
    output_tokens: int


class ModelProtocol(Protocol):
    """How the gateway reads and writes one model API. A module satisfies it."""

    # Lower case, like every header name here.
    KEY_HEADER: str
    # Prefixes of the API's own headers that pass, in each direction.
    REQUEST_HEADERS: tuple[str, ...]
    RESPONSE_HEADERS: tuple[str, ...]
    # Headers that hold a comma-separated list: the user's entries are added to the agent's.
    LIST_HEADERS: tuple[str, ...]

    def route(self, path: str) -> Route | None:
        """Says what a request to `path` is for. None if the gateway does not serve it."""

    def read_request(self, path: str, body: Table) -> ModelRequest:
        """Parses a request whose path has a route."""

    def read_response(self, document: Table) -> Reading:
        """Parses a whole response, or one event of a stream."""

    def error(self, status: int, message: str) -> Table:
        """Builds the body of an error response."""

    def count(self, tokens: int) -> Table:
        """Builds the answer to a request that counts tokens."""

    def response(self, request: ModelRequest, reply: Reply) -> Table:
        """Builds a whole response that holds `reply`."""

    def events(self, request: ModelRequest, reply: Reply) -> list[bytes]:
        """Builds the framed events of a stream that holds `reply`."""


def stream_event(data: Table | str, name: str | None = None, line_end: bytes = b"\n") -> bytes:
    """Frames one server-sent event. A table is sent as JSON, and a string as it is."""
    payload = data if isinstance(data, str) else json.dumps(data)
    name_line = f"event: {name}".encode() + line_end if name else b""
    return name_line + DATA_FIELD + f" {payload}".encode() + 2 * line_end


def typed_event(kind: str, **fields: object) -> bytes:
    """Frames an event that gives its kind both as its name and as the `type` in its JSON."""
    return stream_event({"type": kind, **fields}, kind)
