"""A client whose model is played by a script's `judge = true` rules."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from rerunner.gateway.script import Script
from rerunner.gateway.scripted import Scripted
from rerunner.gateway.server import Gateway
from rerunner.gateway.sockets import Sockets
from rerunner.model_client.client import ModelClient
from rerunner.model_client.providers import loopback_access


@contextmanager
def scripted_client(
    gateway: Gateway, script: Script, model: str, task: str, run: int = 1, sockets: Sockets | None = None
) -> Iterator[ModelClient]:
    """A client for one question, which the matching rule answers from its first step."""
    backend = Scripted(
        script=Script(script.judge_rules),
        tool_call=_no_tools,
        task=task,
        run=run,
        attempt=1,
        needs_tools=False,
    )
    session = gateway.open(backend)
    try:
        yield ModelClient(loopback_access(session.url, session.token, model), sockets, uses_proxy=False)
    finally:
        gateway.close(session)


def _no_tools(action: object) -> NoReturn:
    raise AssertionError("`read_script` refuses a judge's rule that calls a tool")
