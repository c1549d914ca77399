import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.repos import Repo

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# A test that takes one of these as a parameter, and a repository, starts a program that `make test` lacks.
HEAVY_PARAMETERS = ("codex", "gemini", "opencode", "copilot", "bubblewrap", "user", "go", "cargo")


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "repo" in item.fixturenames and any(value in HEAVY_PARAMETERS for value in values):
            item.add_marker(pytest.mark.heavy)


@pytest.fixture(autouse=True)
def _no_user_git_config(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def repo(tmp_path):
    """An empty repository on `main`."""
    return Repo(tmp_path / "repo")
