import gc
import random
import ssl
import subprocess
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from rerunner.common.errors import CannotRun
from rerunner.gateway.forwarding import Forwarding
from rerunner.gateway.usage import Failure, Usage
from tests.support.model_client import ask
from tests.support.provider import Provider, event, events, message
from tests.support.suites import wait_until

KEY = f"made-up-{random.Random(1).randbytes(12).hex()}"
EVENTS = events(message({"model": "m-1"}))


def forward(gateway, url, **fields):
    return gateway.open(Forwarding(**{"base_url": url, "key": KEY, **fields}))


def start_stream(handler, data):
    handler.close_connection = True
    handler.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n" + data)


@pytest.mark.parametrize("stream", [True, False])
def test_the_key_replaces_the_token_and_tokens_are_metered(gateway, stream):
    with Provider(KEY) as provider:
        session = forward(gateway, f"{provider.url}/team/a/")
        for _ in range(2):
            assert "done" in ask(session, stream=stream, headers={"cookie": "a=b"}).text
        assert ask(session, path="/v1/messages/count_tokens").json() == {"input_tokens": 100}
    seen = provider.requests[0]
    assert (seen.path, seen.headers["x-api-key"]) == ("/team/a/v1/messages?beta=true", KEY)
    assert session.token not in str(provider.requests) and "cookie" not in seen.headers
    assert gateway.close(session) == Usage(2, 2, 200, 40, 60, 14, ("m-1",), turns=2, cost_usd=None)


def test_bearer_and_extra_headers_but_never_netrc(gateway, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password something\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with Provider(KEY) as provider:
        session = forward(
            gateway, provider.url, bearer=True, headers={"Anthropic-Beta": "b,c", "X-Team": "1"}
        )
        ask(session, headers={"anthropic-beta": "a,b"})
    seen = provider.requests[0].headers
    assert (seen["authorization"], seen["anthropic-beta"], seen["x-team"]) == (f"Bearer {KEY}", "a,b,c", "1")
    assert "x-api-key" not in seen


@pytest.mark.parametrize("path", ["/v1/files", "/v1/messages/batches", "/v1/messages/%2e%2e/files"])
def test_the_token_opens_only_the_model_routes(gateway, path):
    with Provider(KEY) as provider:
        assert ask(forward(gateway, provider.url), path=path).status_code == 404
    assert provider.requests == []


def test_statuses_and_retry_headers_pass_until_an_answer_clears_the_failure(gateway):
    passed = {"retry-after": "3", "x-should-retry": "false", "anthropic-ratelimit-tokens-remaining": "0"}
    with Provider(KEY, status=429, headers={**passed, "set-cookie": "a=b"}) as provider:
        session = forward(gateway, provider.url)
        response = ask(session)
        assert response.status_code == 429 and "set-cookie" not in response.headers
        assert {name: response.headers[name] for name in passed} == passed
        assert session.usage() == Usage(requests=1, failure=Failure(429, "failed with 429", 3))
        provider.status = None
        ask(session)
    assert session.usage().failure is None


def test_an_echoed_key_is_masked(gateway):
    with Provider("another") as provider:
        session = forward(gateway, provider.url)
        assert ask(session).json()["error"]["message"] == "invalid key [masked]"
    assert session.usage().failure == Failure(401, "invalid key [masked]")
    assert KEY not in repr(Forwarding(base_url=provider.url, key=KEY, headers={"x-key": KEY}))


def test_an_error_event_counts_with_its_status(gateway):
    error = event("error", error={"type": "overloaded_error", "message": f"busy {KEY}"})
    with Provider(KEY, respond=lambda handler: start_stream(handler, EVENTS[0] + error)) as provider:
        session = forward(gateway, provider.url)
        assert KEY not in ask(session, stream=True).text
    assert session.usage().failure == Failure(529, "busy [masked]")


def test_a_page_that_is_no_answer_is_a_failure(gateway):
    with Provider(KEY, respond=lambda handler: handler.send(200, b"<p>Log in")) as provider:
        session = forward(gateway, provider.url)
        ask(session)
    assert session.usage() == Usage(requests=1, failure=Failure(200, "<p>Log in"))


def test_a_redirect_is_not_followed(gateway):
    with Provider(KEY) as other, Provider(KEY, status=307, headers={"location": other.url}) as provider:
        assert ask(forward(gateway, provider.url)).status_code == 502
    assert other.requests == []


def test_an_unreachable_provider_is_a_502(gateway):
    with Provider(KEY) as provider:
        session = forward(gateway, provider.url)
    assert ask(session).status_code == 502
    assert session.usage().failure.status is None and "refused" in session.usage().failure.message


def test_a_dropped_stream_drops_the_client(gateway):
    with Provider(KEY, respond=lambda handler: start_stream(handler, EVENTS[0])) as provider:
        session = forward(gateway, provider.url)
        with pytest.raises(requests.exceptions.ChunkedEncodingError):
            _ = ask(session, stream=True).content
    usage = session.usage()
    assert (usage.answered, usage.input, usage.failure.status) == (0, 100, None)


@pytest.mark.parametrize("started", [True, False])
def test_events_pass_at_once_and_closing_aborts_the_provider(gateway, started):
    waiting, aborted = threading.Event(), threading.Event()

    def stall(handler):
        if started:
            start_stream(handler, EVENTS[0])
        waiting.set()
        handler.rfile.read(1)
        aborted.set()

    with Provider(KEY, respond=stall) as provider, ThreadPoolExecutor() as pool:
        session = forward(gateway, provider.url)
        asking = pool.submit(ask, session, stream=True)
        assert waiting.wait(20)
        if started:
            lines = asking.result().iter_lines()
            assert next(lines) == b"event: message_start"
        usage = gateway.close(session)
        assert aborted.wait(20)
        with pytest.raises(requests.RequestException):
            # Whichever socket is cut first, the agent gets no answer.
            list(lines) if started else asking.result().raise_for_status()
    assert (usage.requests, usage.input, usage.failure) == (1, 100 * started, None)
    assert session.usage() == usage


def test_the_proxy_variable_is_honoured(gateway, monkeypatch):
    with Provider(KEY) as proxy, Provider(KEY) as provider:
        monkeypatch.setenv("http_proxy", proxy.url)
        session = forward(gateway, provider.url)
        assert ask(session).ok
    assert [seen.path for seen in proxy.requests] == [f"{provider.url}/v1/messages?beta=true"]


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_private_ca_is_trusted_only_when_named(gateway, tmp_path, monkeypatch, variable):
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=test"
    command = ["openssl", *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with Provider(KEY, tls=tls) as provider:
        assert ask(forward(gateway, provider.url)).status_code == 502
        monkeypatch.setenv(variable, str(tmp_path / "cert"))
        assert ask(forward(gateway, provider.url)).ok


@pytest.mark.parametrize(("url", "key"), [("no-scheme", KEY), ("http://h:x", KEY), ("http://h", f"{KEY}\n")])
def test_bad_settings_are_refused_without_the_key(url, key):
    with pytest.raises(CannotRun) as raised:
        Forwarding(base_url=url, key=key)
    assert KEY not in str(raised.value)


def test_a_closed_session_keeps_no_connection_to_the_provider(gateway):
    """Its run and it refer to each other, and the command line seldom collects cycles."""
    run = []
    with Provider(KEY) as provider:
        run.append(gateway.open(Forwarding(base_url=provider.url, key=KEY), run.append))
        session = weakref.ref(run[0])
        ask(session()).close()
        gc.disable()
        try:
            gateway.close(session())
            del run
            wait_until(lambda: session() is None, seconds=10)
        finally:
            gc.enable()
