"""The test runners we know. A new one is a module and a line here."""

from rerunner.proof.runners import cargo, go, node, pytest

RUNNERS = {runner.id: runner for runner in (pytest.RUNNER, go.RUNNER, node.RUNNER, cargo.RUNNER)}
