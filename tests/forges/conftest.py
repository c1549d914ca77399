import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft4Validator

from rerunner.forges import github, gitlab
from rerunner.forges.forge import Log
from tests.support.forge import GitHub, GitLab

OPERATIONS = json.loads(Path(__file__).with_name("github_openapi.json").read_text())["operations"]


class Job:
    def __init__(self, environ, out, number=None, sha=None):
        self.environ, self.out, self.warnings, self.commands = environ, out, [], []
        [module] = [module for module in (github, gitlab) if module.detect(environ)]
        self.forge = module.connect(environ, Log(self.warnings.append, self.commands.append))
        self.pull_request = self.forge.pull_request(number, sha)

    def publish(self, report, hurry=False):
        self.forge.publish(self.pull_request, report, self.out, True, hurry)
        return self


@pytest.fixture
def start(tmp_path):
    def start(server, *event, number=None, sha=None, **variables):
        return Job({**server.job(tmp_path, *event), **variables}, tmp_path / "out", number, sha)

    return start


@pytest.fixture
def hub():
    """Afterwards, every REST request that it got is checked against GitHub's own description."""
    with GitHub(merge_sha="c" * 40) as server:
        yield server
    for request in (request for request in server.requests if request.path != "/graphql"):
        [operation] = [
            each
            for each in OPERATIONS
            if each["method"] == request.method
            and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", each["path"]), request.path)
        ]
        assert set(request.query) <= set(operation["parameters"])
        if request.body is not None:
            Draft4Validator(operation["body"]).validate(request.body)
            assert set(request.body) <= set(operation["body"]["properties"])


@pytest.fixture
def lab():
    with GitLab(merge_sha="c" * 40) as server:
        yield server


@pytest.fixture(params=["hub", "lab"])
def server(request):
    return request.getfixturevalue(request.param)
