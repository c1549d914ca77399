"""Each way in which a change can weaken its own review is named, and its opposite is not."""

import pytest

from tests.support.in_process import rerunner_in
from tests.support.repos import Link
from tests.support.suites import propose, suite

WAIVER = {"check": "broken-import", "path": "CLAUDE.md", "reason": "Generated"}
FILES = {"check_files": ["tests"]}


def mine(**fields):
    return {"custom_agent": {"mine": {"command": "true", **fields}}}


def task(**fields):
    return {"task": fields}


# The stricter suite, the looser one, and what the report says of the step down.
ONE_WAY = [
    ({}, {"waiver": [WAIVER]}, "Waives `broken-import` in `CLAUDE.md`. Reason: Generated"),
    ({}, {"checks": {"size-limit": "warn"}}, 'Turns `size-limit` down from "block" to "warn".'),
    (
        {"checks": {"size-limit": "warn"}},
        {"checks": {"size-limit": "off"}},
        'Turns `size-limit` down from "warn" to "off".',
    ),
    ({"block": "all"}, {}, 'Relaxes `block` from "all" to "new".'),
    ({}, {"ignore_paths": ["docs"]}, "Adds `docs` to `ignore_paths`."),
    ({"ignore_paths": ["a/*", "!a/b"]}, {"ignore_paths": ["a/*"]}, "Drops `!a/b` from `ignore_paths`."),
    ({"paths": ["prompts"]}, {}, "Drops `prompts` from `paths`."),
    ({"paths": ["a/*"]}, {"paths": ["a/*", "!a/b"]}, "Adds `!a/b` to `paths`."),
    ({"agents": ["claude-code", "codex"]}, {"agents": ["codex"]}, "Drops `claude-code` from `agents`."),
    ({}, {"pass_env": ["DB"]}, "Adds `DB` to `pass_env`."),
    ({}, {"setup_env": ["DB"]}, "Adds `DB` to `setup_env`."),
    ({"setup_env": ["DB"]}, {"pass_env": ["DB"]}, "Adds `DB` to `pass_env`."),
    ({"judge": True}, {}, "Turns `judge` off."),
    ({"require_runs": True}, {}, "Turns `require_runs` off."),
    ({"permissions": "project"}, {}, 'Relaxes `permissions` from "project" to "approve".'),
    ({}, {"compare": "context"}, 'Narrows `compare` to "context".'),
    ({"tasks": [{}, {"id": "u"}]}, {}, "Removes from the tasks: `u`."),
    (task(expect_loaded=["a.md"]), {}, "Drops `a.md` from `expect_loaded` of `t`."),
    (task(must_not_load=["a.md"]), {}, "Drops `a.md` from `must_not_load` of `t`."),
    (task(**FILES), {}, "Drops `tests` from `check_files` of `t`."),
    ({}, task(paths=["web"]), "Narrows `t` to changes under `web`."),
    (task(paths=["api", "web"]), task(paths=["web"]), "Narrows `t` to changes under `web`."),
    ({"runs": 3}, {"runs": 2}, "Lowers `runs` from 3 to 2 for `t`."),
    ({"max_runs": 9}, {"max_runs": 5}, "Lowers `max_runs` from 9 to 5 for `t`."),
    (task(paths=["a/*"]), task(paths=["a/*", "!a/b"]), "Narrows `t` to changes under `a/*`, `!a/b`."),
    ({"smoke": "true"}, {}, "Changes the `smoke` of `t`."),
    ({"max_total_usd": 9}, {"max_total_usd": 0.5}, "Lowers `max_total_usd` from 9 to 0.5."),
    ({}, {"max_total_usd": 2}, "Limits `max_total_usd` to 2."),
]
# Changes whose effect cannot be told from the suite.
EITHER_WAY = [
    ({}, task(prompt="Do nothing."), "Changes the `prompt` of `t`."),
    ({}, task(cwd="web"), "Changes the `cwd` of `t`."),
    ({}, task(start_from="main"), "Changes the `start_from` of `t`."),
    ({}, {"model": "other"}, "Changes the `model`."),
    ({"judge": True}, {"judge": True, "judge_model": "other"}, "Changes the `judge_model`."),
    ({}, task(check="true"), "Changes the `check` of `t`."),
    (task(**FILES), task(**FILES, check_files_from="main"), "Changes the `check_files_from` of `t`."),
    (mine(), mine(command="false"), "Changes the `command` of the agent `mine`."),
    (mine(), mine(loads_like="codex"), "Changes the `loads_like` of the agent `mine`."),
]


def loosened(repo):
    return rerunner_in(repo, "check", "--json").json["loosened"]


def there_and_back(repo, first, second):
    propose(repo, suite(**first), head={"rerunner.toml": suite(**second)})
    there = loosened(repo)
    repo.git("branch", "-f", "main")
    repo.commit({"rerunner.toml": suite(**first)})
    return there, loosened(repo)


@pytest.mark.parametrize(("strict", "loose", "sentence"), ONE_WAY, ids=[row[2] for row in ONE_WAY])
def test_a_step_down_is_named_and_the_step_up_is_not(repo, strict, loose, sentence):
    assert there_and_back(repo, strict, loose) == ([sentence], [])


@pytest.mark.parametrize(("one", "other", "sentence"), EITHER_WAY, ids=[row[2] for row in EITHER_WAY])
def test_another_check_or_agent_is_named_either_way(repo, one, other, sentence):
    assert there_and_back(repo, one, other) == ([sentence], [sentence])


def test_naming_another_agent_drops_the_default_one_unless_the_suite_is_new(repo):
    propose(repo, None, head={"rerunner.toml": suite(agents=["codex"])})
    assert loosened(repo) == []
    repo.commit({"rerunner.toml": suite()})
    repo.git("branch", "-f", "main")
    repo.commit({"rerunner.toml": suite(agents=["codex"])})
    assert loosened(repo) == ["Drops `claude-code` from `agents`."]


def test_reordering_ignore_paths_cannot_hide_the_changes_own_edit(repo):
    before, after = (suite(ignore_paths=order) for order in (["*.md", "!CLAUDE.md"], ["!CLAUDE.md", "*.md"]))
    propose(repo, before, head={"rerunner.toml": after, "CLAUDE.md": "Other.\n"})
    assert loosened(repo) == ["Ignores its own change to `CLAUDE.md` through `ignore_paths`."]


def test_a_suite_behind_a_link_is_watched_too(repo):
    propose(repo, Link("ci/suite.toml"), {"ci/suite.toml": suite(judge=True)}, {"ci/suite.toml": suite()})
    assert loosened(repo) == ["Turns `judge` off."]


def test_a_suite_that_ignores_itself_is_still_reviewed(repo):
    propose(repo, suite(), head={"rerunner.toml": suite(ignore_paths=["**"])})
    assert loosened(repo) == ["Adds `**` to `ignore_paths`."]


def test_a_suite_wide_edit_gets_one_sentence_for_all_its_tasks(repo):
    tasks = [{"id": name} for name in "abcdefg"]
    first, second = {"tasks": tasks, "max_turns": 9}, {"tasks": tasks, "max_turns": 50, "setup": "make"}
    named = "`a`, `b`, `c`, `d`, `e` and 2 more"
    assert there_and_back(repo, first, second) == (
        [f"Raises `max_turns` from 9 to 50 for {named}.", f"Changes the `setup` of {named}."],
        [f"Lowers `max_turns` from 50 to 9 for {named}.", f"Changes the `setup` of {named}."],
    )


def test_a_first_suite_loosens_no_runs(repo):
    propose(repo, None, head={"rerunner.toml": suite(model="other", max_total_usd=1, setup="make")})
    assert loosened(repo) == []
