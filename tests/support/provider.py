"""A Messages API on loopback that stands in for the provider. It shares no code with the gateway."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

INPUT_TOKENS, OUTPUT_TOKENS, CACHE_READ_TOKENS, CACHE_WRITE_TOKENS = 100, 20, 30, 7


@dataclass(frozen=True)
class Received:
    path: str
    # Names are in lower case.
    headers: dict
    body: dict


class Provider:
    """Plays `calls[number of assistant turns in the request]`, then says "done".

    `status` fails every request, with `headers`. `respond(handler)` answers `handler.body` itself.
    `tls` is a server's SSLContext.
    """

    def __init__(self, key, calls=(), status=None, headers=None, respond=None, tls=None):
        self.key, self.calls, self.status, self.respond = key, calls, status, respond
        self.headers = headers or {}
        self.tls = tls
        self.requests = []

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        if self.tls:
            self._server.socket = self.tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


def message(body, calls=()):
    turn = sum(entry.get("role") == "assistant" for entry in body.get("messages", []))
    block = {"type": "text", "text": "done"}
    if body.get("tools") and turn < len(calls):
        block = {"type": "tool_use", "id": f"toolu_{turn}", **calls[turn]}
    return {
        "id": f"msg_{turn}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [block],
        "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "cache_read_input_tokens": CACHE_READ_TOKENS,
            "cache_creation_input_tokens": CACHE_WRITE_TOKENS,
        },
    }


def events(whole):
    block = whole["content"][0]
    if block["type"] == "text":
        start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    usage = {**whole["usage"], "output_tokens": 1}
    return [
        event("message_start", message={**whole, "content": [], "stop_reason": None, "usage": usage}),
        event("content_block_start", index=0, content_block=start),
        event("content_block_delta", index=0, delta=delta),
        event("content_block_stop", index=0),
        event("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"]),
        event("message_stop"),
    ]


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *_):
        pass


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        provider = self.server.provider
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.body = body = json.loads(self.rfile.read(int(headers.get("content-length", 0))) or "{}")
        provider.requests.append(Received(self.path, headers, body))
        offered = (headers.get("x-api-key"), headers.get("authorization", "").removeprefix("Bearer "))
        path = self.path.partition("?")[0]
        if provider.key not in (*offered, headers.get("x-goog-api-key")):
            # Echoed, as some proxies do.
            self.fail(401, f"invalid key {offered[0] or offered[1]}")
        elif provider.status:
            self.fail(provider.status, f"failed with {provider.status}", provider.headers)
        elif provider.respond:
            provider.respond(self)
        elif path.endswith("/v1/messages/count_tokens"):
            self.send(200, json.dumps({"input_tokens": INPUT_TOKENS}).encode())
        elif not path.endswith("/v1/messages"):
            self.fail(404, "no such route")
        elif body.get("stream"):
            stream = b"".join(events(message(body, provider.calls)))
            self.send(200, stream, {"content-type": "text/event-stream"})
        else:
            self.send(200, json.dumps(message(body, provider.calls)).encode())

    do_GET = do_POST

    def fail(self, status, text, headers=None):
        kind = {401: "authentication_error", 429: "rate_limit_error"}.get(status, "api_error")
        error = {"type": "error", "error": {"type": kind, "message": text}}
        self.send(status, json.dumps(error).encode(), headers)

    def send(self, status, data, headers=None):
        self.send_response(status)
        head = {"content-type": "application/json", "content-length": len(data), **(headers or {})}
        for name, value in head.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
