"""A provider of any of the four APIs that fails in the ways that real ones do, and a small client for it."""

import json
import threading
from pathlib import PurePosixPath

from rerunner import agents
from rerunner.gateway.actions import Shell
from rerunner.gateway.protocols import PROTOCOLS
from rerunner.gateway.protocols.wire import Reply
from tests.support.provider import Provider

KEY = "dummy-key-for-a-faulty-provider"
STREAM = {"content-type": "text/event-stream"}
# What the model has the agent run. Each one's output tells the provider how far the run has got.
COMMANDS = ["echo STEP-$((0+1))", "touch done; echo STEP-$((1+1))"]


def anthropic(kind, message, **more):
    return {"type": "error", "error": {"type": kind, "message": message, **more}}


def openai(kind, code, message):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def google(status, word, message, *details):
    return {"error": {"code": status, "message": message, "status": word, "details": list(details)}}


def quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}
    return 429, google(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", details)


INVALID = "invalid_request_error"
_OPENAI = {
    "400": (400, openai(INVALID, "unsupported_parameter", "Unsupported parameter: 'store'.")),
    "404": (404, openai(INVALID, "model_not_found", "The model `m` does not exist.")),
    "bad-key": (401, openai(INVALID, "invalid_api_key", "Incorrect API key provided.")),
    "forbidden": (403, openai(INVALID, "unsupported_country_region_territory", "Country not supported")),
    "no-credit": (
        429,
        openai("insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    ),
    "spend-cap": (429, openai("billing", "project_spend_limit_exceeded", "The project is at its limit.")),
    "rate-limit": (429, openai("tokens", "rate_limit_exceeded", "Rate limit reached for requests")),
    "overloaded": (503, openai("server_error", None, "The engine is currently overloaded.")),
    "overflow": (400, openai(INVALID, "context_length_exceeded", "Your input is too long.")),
}
_LLAMA = {
    "code": 400,
    "type": "exceed_context_size_error",
    "message": "request exceeds the available context size",
}
# The servers that speak several APIs give the same errors in each.
_SHARED = {
    "422": (422, {"detail": [{"type": "missing", "loc": ["body", "model"], "msg": "Field required"}]}),
    "proxy-bad-key": (400, openai("no_db_connection", "400", "No connected db.")),
    "proxy-bad-model": (400, openai("None", "400", "Invalid model name passed in model=m.")),
    "proxy-budget": (400, openai("budget_exceeded", "400", "Budget has been exceeded!")),
    "login-page": (200, "Please log in"),
    "llama-overflow": (400, {"error": _LLAMA}),
}
ERRORS = {
    "anthropic": {
        **_SHARED,
        "400": (400, anthropic(INVALID, "Extra inputs are not permitted")),
        "404": (404, anthropic("not_found_error", "model: m")),
        "bad-key": (401, anthropic("authentication_error", "invalid x-api-key")),
        "forbidden": (403, anthropic("permission_error", "Your API key does not have permission.")),
        "no-credit": (400, anthropic(INVALID, "You have reached your specified API usage limits.")),
        "spend-cap": (
            429,
            anthropic("rate_limit_error", "Paused.", details={"error_code": "enforced_spend_limit_reached"}),
        ),
        "rate-limit": (429, anthropic("rate_limit_error", "Slow down.")),
        "overloaded": (529, anthropic("overloaded_error", "Overloaded")),
        "overflow": (400, anthropic(INVALID, "prompt is too long: 345320 tokens > 200000 maximum")),
    },
    "chat": _SHARED | _OPENAI,
    "responses": _SHARED | _OPENAI,
    "gemini": {
        **_SHARED,
        "400": (400, google(400, "INVALID_ARGUMENT", "Request contains an invalid argument.")),
        "404": (404, google(404, "NOT_FOUND", "models/m is not found for API version v1beta.")),
        "bad-key": (400, google(400, "INVALID_ARGUMENT", "Pass a valid key.", {"reason": "API_KEY_INVALID"})),
        "forbidden": (403, google(403, "PERMISSION_DENIED", "The caller does not have permission.")),
        "no-credit": (400, google(400, "FAILED_PRECONDITION", "The free tier is not available here.")),
        "spend-cap": quota("Day"),
        "rate-limit": quota("Minute"),
        "overloaded": (503, google(503, "UNAVAILABLE", "The model is overloaded.")),
        "overflow": (
            400,
            google(
                400, "INVALID_ARGUMENT", "The input token count (9) exceeds the maximum number allowed (8)."
            ),
        ),
    },
}


def words(protocol, name):
    """What a report must quote of that error."""
    body = ERRORS[protocol][name.removesuffix("-in-stream")][1]
    return body if isinstance(body, str) else body.get("error", {}).get("message", "Field required")


class FaultyProvider(Provider):
    """`fault(text, step)` names what to do to a request, or is None for an answer. Titles are spared.

    A name is a key of ERRORS, with "-in-stream" to send it inside a 200, or else "silent", "stalled", "pings"
    or "dropped". A number is the seconds to wait first, and half way through the answer too.
    """

    def __init__(self, protocol, fault, agent="opencode"):
        super().__init__(KEY, respond=self._respond)
        self.protocol, self.fault = protocol, fault
        self._tool_call, self._over = agents.runner(agent).tool_call, threading.Event()

    def __exit__(self, *_):
        self._over.set()
        super().__exit__()

    @property
    def env(self):
        keys = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
        urls = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL")
        return dict.fromkeys(keys, KEY) | dict.fromkeys(urls, self.url)

    def _respond(self, handler):
        wire, text = PROTOCOLS[self.protocol], json.dumps(handler.body)
        path = handler.path.partition("?")[0]
        if path.startswith("/projects/"):
            # Vertex has the model in the path.
            path, handler.body["model"] = "/v1/messages", "claude-sonnet-4-5"
        request = wire.read_request(path, handler.body)
        if request.route == "count":
            return handler.send(200, json.dumps(wire.count(1)).encode())
        step = sum(f"STEP-{number}" in text for number in (1, 2))
        fault = self.fault(text, step) if request.has_tools or step else None
        if fault in ERRORS[self.protocol]:
            status, body = ERRORS[self.protocol][fault]
            return handler.send(
                status, json.dumps(body).encode(), {"retry-after": "0.1"} if status > 428 else {}
            )
        content = "done"
        if request.has_tools and step < len(COMMANDS):
            content = self._tool_call(Shell(COMMANDS[step]), PurePosixPath("/"))
        reply = Reply(content, len(self.requests), 10, 1)
        if not request.streams and not fault:
            return handler.send(200, json.dumps(wire.response(request, reply)).encode())
        return self._stream(handler, wire.events(request, reply), fault or 0)

    def _stream(self, handler, events, fault):
        pause_s = fault if not isinstance(fault, str) else 0
        self._over.wait(None if fault == "silent" else pause_s)
        handler.close_connection = True
        handler.send_response(200)
        for name, value in {**STREAM, "connection": "close"}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(events[0])
        ping = b'event: ping\ndata: {"type": "ping"}\n\n' if self.protocol == "anthropic" else b": ping\n\n"
        while fault == "pings" and not self._over.wait(0.1):
            handler.wfile.write(ping)
        self._over.wait(None if fault == "stalled" else pause_s)
        if not isinstance(fault, str):
            handler.wfile.write(b"".join(events[1:]))
        elif fault.endswith("-in-stream"):
            error = ERRORS[self.protocol][fault.removesuffix("-in-stream")][1]
            if self.protocol == "responses":
                error = {"type": "response.failed", "response": {"status": "failed", **error}}
            name = f"event: {error['type']}\n" if "type" in error else ""
            handler.wfile.write(f"{name}data: {json.dumps(error)}\n\n".encode())


# Stands in for OpenCode, which speaks all four APIs and takes seconds to start. It never says why it failed,
# so only the gateway can. Its prompt's words: "waits" out an error, "dawdles" at the end, "shrugs" an error
# off, and "delegates" a request to a subagent.
CLIENT = """\
import json, os, sys, time
from http.client import HTTPConnection, HTTPException

if "--version" in sys.argv:
    sys.exit(print("0.0.1"))
((label, provider),) = json.loads(os.environ["OPENCODE_CONFIG_CONTENT"])["provider"].items()
host, _, version = provider["options"]["baseURL"].removeprefix("http://").partition("/")
path, field = {
    "anthropic": ("messages", "messages"),
    "openai": ("responses", "input"),
    "google": ("models/m:streamGenerateContent?alt=sse", "contents"),
    "gateway": ("chat/completions", "messages"),
}[label]
prompt = sys.stdin.read() + " " + open("AGENTS.md").read()

def ask(*messages):
    body = {"model": "m", "stream": True, "tools": [{"functionDeclarations": [1]}], field: messages}
    connection = HTTPConnection(host)
    headers = {"authorization": "Bearer " + provider["options"]["apiKey"]}
    connection.request("POST", "/" + "/".join(filter(None, (version, path))), json.dumps(body), headers)
    try:
        response = connection.getresponse()
        said = response.read()
    except (HTTPException, OSError):
        return False
    return response.status == 200 and b"data:" in said and b'"error": {' not in said

for history in ([], ["STEP-1"]):
    if history and "delegates" in prompt:
        ask("subagent " + prompt, *history)
    while not ask(prompt, *history):
        if "waits" not in prompt:
            sys.exit(0 if "shrugs" in prompt else 1)
        time.sleep(0.5)
    print(json.dumps({"type": "step_finish", "part": {"reason": "tool-calls"}}), flush=True)
if "dawdles" in prompt:
    time.sleep(600)
if "delegates" not in prompt:
    open("done", "w").close()
"""
