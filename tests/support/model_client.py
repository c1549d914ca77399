"""Asks a gateway session as an agent would."""

import requests

from rerunner.gateway.actions import ScriptedCall
from rerunner.gateway.scripted import Scripted


def ask(session, text="hello", *, path="/v1/messages?beta=true", headers=None, **fields):
    body = {"model": "m-1", "messages": [{"role": "user", "content": text}], "tools": [{"name": "Bash"}]}
    return requests.post(
        session.url + path,
        json=body | fields,
        headers={"x-api-key": session.token, **(headers or {})},
        stream=fields.get("stream", False),
        timeout=20,
        proxies={"http": ""},
    )


def scripted(script, task="t", run=1, attempt=1):
    def tool_call(action):
        name = type(action).__name__
        fields = {"path": "file_path", "text": "content", "command": "command"}
        return ScriptedCall(name.replace("Shell", "Bash"), {fields[k]: v for k, v in vars(action).items()})

    return Scripted(script=script, tool_call=tool_call, task=task, run=run, attempt=attempt)
