import os

import pytest

from rerunner.gateway.server import Gateway


@pytest.fixture(autouse=True)
def _no_proxy_or_ca(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle", "_ca_certs")) or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def gateway(capfd):
    with Gateway() as running:
        yield running
    assert capfd.readouterr().err == ""
