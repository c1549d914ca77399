import pytest

from tests.support.in_process import rerunner_in


def findings(repo):
    return [(one["check"], one["blocking"]) for one in rerunner_in(repo, "check", "--json").json["findings"]]


@pytest.mark.parametrize(
    ("before", "after", "warns"), [(200, 201, True), (10, 200, False), (201, 400, False)]
)
def test_the_recommended_length_warns_only_when_crossed(repo, before, after, warns):
    repo.pull_request({"CLAUDE.md": "A line.\n" * before}, {"CLAUDE.md": "A line.\n" * after})
    assert findings(repo) == [("size-limit", False)] * warns


def test_settings_that_the_agent_will_not_read_block(repo):
    repo.pull_request({"README.md": "A\n"}, {".claude/settings.json": "{}".ljust(2 * 1024 * 1024 + 1)})
    assert findings(repo) == [("size-limit", True)]
