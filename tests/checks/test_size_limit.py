import pytest

from rerunner.checks.pipeline import agents_in
from rerunner.repo.repository import Repository
from tests.support.in_process import rerunner_in


def findings(repo):
    return [(one["check"], one["blocking"]) for one in rerunner_in(repo, "check", "--json").json["findings"]]


def test_a_long_file_that_loads_whole_is_no_finding(repo):
    long = {"CLAUDE.md": "A line.\n" * 600, ".cursor/rules/style.mdc": "A line.\n" * 600}
    repo.pull_request({"CLAUDE.md": "A line.\n"}, long)
    assert findings(repo) == []


def test_settings_that_the_agent_will_not_read_block(repo):
    repo.pull_request({"README.md": "A\n"}, {".claude/settings.json": "{}".ljust(2 * 1024 * 1024 + 1)})
    assert findings(repo) == [("size-limit", True)]


@pytest.mark.parametrize(
    ("files", "blocks"),
    [
        ({".codex": ""}, False),
        (
            {".codex/INSTALL.md": "Clone it.\n", ".codex/skills/.gitkeep": "\n"},
            False,
        ),
        ({".codex/config.toml": 'model = "gpt-5"\n'}, True),
        ({".codex/prompts/ship.md": "Ship it.\n"}, True),
    ],
)
def test_the_limit_of_codex_blocks_only_where_codex_is_set_up(repo, files, blocks):
    repo.pull_request({**files, "AGENTS.md": "A line.\n"}, {"AGENTS.md": "word " * 7000})
    assert findings(repo) == [("size-limit", blocks)]


def test_a_stray_file_does_not_bring_codex_into_the_review(repo):
    repo.pull_request({".codex": ""}, {"CLAUDE.md": "A line.\n"})
    with Repository.open(repo.path) as repository:
        assert agents_in(repository.tree(repository.commit("HEAD"))) == ["claude-code"]
