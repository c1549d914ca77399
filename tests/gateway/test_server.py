import requests

from rerunner.gateway.exchange import MAX_BODY_BYTES
from rerunner.gateway.script import Script
from tests.support.model_client import ask, scripted


def test_a_token_is_good_for_its_own_session_until_that_closes(gateway):
    seen = []
    first, second = gateway.open(scripted(Script()), seen.append), gateway.open(scripted(Script()))
    assert ask(first, headers={"x-api-key": "wrong"}).status_code == 401
    assert ask(first, "one", headers={"x-api-key": "", "authorization": f"Bearer {first.token}"}).ok
    assert gateway.close(first).answered == 1
    assert ask(first).status_code == 401
    assert second.usage().requests == 0 and ask(second).ok
    assert [body["messages"][0]["content"] for body in seen] == ["one"]


def test_bad_bodies_are_refused(gateway):
    session = gateway.open(scripted(Script()))
    for data, status in ((b"{", 400), (b"[]", 400), (b"[" * 10**5, 400), (bytes(MAX_BODY_BYTES + 1), 413)):
        response = requests.post(f"{session.url}/v1/messages", data, headers={"x-api-key": session.token})
        assert response.status_code == session.usage().failure.status == status
    assert ask(session).ok
