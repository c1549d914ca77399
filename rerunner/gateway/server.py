"""The loopback endpoint that agents are aimed at, with a token good for one run."""

from __future__ import annotations

import secrets
import socket
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from rerunner.common.values import Table, json_object
from rerunner.gateway.delays import Wait
from rerunner.gateway.exchange import MAX_BODY_BYTES, Backend, Exchange, write_error
from rerunner.gateway.failures import Failure
from rerunner.gateway.limits import Limits, send_final_reply, send_limit_reply
from rerunner.gateway.prices import Price, price_of
from rerunner.gateway.protocols import PROTOCOLS
from rerunner.gateway.protocols.replies import Replies
from rerunner.gateway.protocols.wire import ModelProtocol
from rerunner.gateway.sockets import Sockets
from rerunner.gateway.usage import Meter, TokenKind, Usage

_HOST = "127.0.0.1"
# How long leaving the gateway may take.
_POLL_S = 0.05


class Session:
    """One run's access to the model."""

    def __init__(
        self,
        url: str,
        backend: Backend,
        observe: Callable[[Table], None] | None,
        meter: Meter,
        limits: Limits | None,
    ) -> None:
        self.url = url
        self.token = f"rerunner-{secrets.token_hex(24)}"
        self._wire = PROTOCOLS[backend.protocol]
        self.replies = Replies(backend.protocol)
        self._observe = observe
        self._meter, self._limits = meter, limits
        self._sockets = Sockets()
        self._answer = backend.start(self._sockets)
        self._final: Usage | None = None
        self._why_finished: str | None = None

    def usage(self) -> Usage:
        """Returns what the run has used so far."""
        return self._final or self._meter.usage()

    def finish(self, why: str) -> None:
        """Lets no more requests reach the model, from the one being observed on. `why` is a clause."""
        self._why_finished = why

    def end(self) -> Usage:
        """Aborts the requests in flight, and returns the final usage."""
        # Read first: what the cut does to requests in flight is not the provider's failure.
        self._final = self.usage()
        self._sockets.cut()
        # The observer refers back to us. That cycle would keep the provider's connections open.
        self._observe = None
        return self._final

    def serve(self, client: _Handler) -> None:
        """Answers one HTTP request that came with this session's token."""
        route = self._wire.route(client.bare_path) if client.command == "POST" else None
        if route is None:
            client.refuse(self._wire, 404, "Rerunner's gateway serves only the model's routes.")
            return
        self._sockets.add(client.connection)
        try:
            self._serve_route(client, is_turn=route == "turn")
        finally:
            self._sockets.discard(client.connection)

    def _serve_route(self, client: _Handler, is_turn: bool) -> None:
        if is_turn:
            self._meter.asked()
        received = client.read_body()
        if isinstance(received, Failure):
            if is_turn:
                self._meter.failed(received, Wait())
            write_error(client, self._wire, received.status or 400, received.message)
            return
        data, body = received
        exchange = Exchange(
            self._wire, self._wire.read_request(client.bare_path, body), data, client, self._meter
        )
        try:
            if is_turn and (observe := self._observe):
                observe(body)
            limit = self._limits and self._limits.reached(self._meter.usage(), exchange.request.has_tools)
            if is_turn and self._why_finished:
                send_final_reply(exchange, self._why_finished)
            elif is_turn and limit:
                send_limit_reply(exchange, limit)
            else:
                if is_turn:
                    self._meter.waits(exchange.wait)
                # A request without tools is a side request, such as one for a title.
                exchange.on_reply = self.replies.add if exchange.request.has_tools else None
                self._answer(exchange)
        except (ConnectionError, TimeoutError):
            client.close_connection = True  # The agent left.
        except Exception as error:
            # A bug here must cost one run and leave a trace, and this thread has no one to raise to.
            exchange.drop(f"the gateway failed: {type(error).__name__}")
        finally:
            self._meter.waited(exchange.wait)


class Gateway:
    """The HTTP server on loopback, as a context manager. Each run opens a session of its own."""

    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}

    def __enter__(self) -> Gateway:
        self._server = _Server(self._sessions)
        threading.Thread(
            target=self._server.serve_forever, args=(_POLL_S,), name="gateway", daemon=True
        ).start()
        return self

    def __exit__(self, *_: object) -> None:
        for session in list(self._sessions.values()):
            self.close(session)
        self._server.shutdown()
        self._server.server_close()
        self._server.clients.cut()

    def open(
        self,
        backend: Backend,
        observe: Callable[[Table], None] | None = None,
        limits: Limits | None = None,
        prices: Mapping[str, Price] | None = None,
    ) -> Session:
        """Starts a session with a new token.

        `observe` is called with the body of each model request, from that request's thread.
        """

        def pricing(model: str, tokens: Mapping[TokenKind, int]) -> float | None:
            price = price_of(model, prices or {})
            return price.of(tokens) if price else None

        session = Session(
            f"http://{_HOST}:{self._server.server_address[1]}", backend, observe, Meter(pricing), limits
        )
        self._sessions[session.token] = session
        return session

    def close(self, session: Session) -> Usage:
        """Revokes a session's token, aborts its requests in flight, and returns its usage."""
        self._sessions.pop(session.token, None)
        return session.end()


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = socket.SOMAXCONN

    def __init__(self, sessions: dict[str, Session]) -> None:
        super().__init__((_HOST, 0), _Handler)
        self.sessions = sessions
        self.clients = Sockets()

    def handle_error(self, request: object, client_address: object) -> None:
        """Prints nothing.

        Killed agents break connections all the time, and stderr belongs to the progress display.
        """


class _Handler(BaseHTTPRequestHandler):
    """Hands each HTTP request to the session whose token it carries."""

    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self) -> None:
        super().setup()
        self.server.clients.add(self.connection)

    def log_message(self, format: str, *args: object) -> None:
        pass

    @property
    def bare_path(self) -> str:
        return self.path.partition("?")[0]

    def do_POST(self) -> None:
        tokens = [self.headers.get(wire.KEY_HEADER, "") for wire in PROTOCOLS.values()]
        tokens.append(self.headers.get("authorization", "").rpartition(" ")[2])
        for token in tokens:
            if session := self.server.sessions.get(token):
                session.serve(self)
                return
        wire = max(PROTOCOLS.values(), key=lambda wire: wire.route(self.bare_path) is not None)
        self.refuse(wire, 401, "This token is not one of a run in progress.")

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_POST

    def read_body(self) -> tuple[bytes, Table] | Failure:
        """Returns the request's bytes and their JSON, or why they are refused."""
        length = self._length()
        if length is None:
            self.close_connection = True
            return Failure(411, "The request has no Content-Length.")
        if length > MAX_BODY_BYTES:
            self._discard_body()
            return Failure(413, f"The request is larger than {MAX_BODY_BYTES // 2**20} MiB.")
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionResetError
        body = json_object(data)
        return Failure(400, "The request is not a JSON object.") if body is None else (data, body)

    def refuse(self, wire: ModelProtocol, status: int, message: str) -> None:
        """Answers with an error, without parsing the request."""
        self._discard_body()
        write_error(self, wire, status, message)

    def _discard_body(self) -> None:
        """Reads and drops a body, up to twice the limit.

        A client that is still sending would otherwise see a reset, not our answer.
        """
        self.close_connection = True
        left = self._length() or 0
        while 0 < left <= 2 * MAX_BODY_BYTES and (chunk := self.rfile.read(min(left, 2**16))):
            left -= len(chunk)

    def _length(self) -> int | None:
        value = self.headers.get("content-length", "")
        return int(value) if value.isdecimal() and len(value) < 20 else None
