"""A suite that the first release took must mean the same, whatever agents and checks came later."""

import json

import pytest

from rerunner.suite.fork_limits import with_base_limits
from rerunner.suite.read import read_suite
from tests.ci.test_gate import in_container
from tests.ci.test_job import Job
from tests.support.forge import GitHub
from tests.support.suites import propose, run, runs, suite

KEY = "COPILOT_PROVIDER_API_KEY"
WITH_KEY = {KEY: "made-up-provider-key"}
ITS_FILE = ".github/copilot-instructions.md"


def custom(**fields):
    return suite(f'test -n "${KEY}" && touch done', pass_env=[KEY], **fields).replace("mine", "copilot")


def test_a_custom_agent_keeps_a_later_agents_name_its_key_and_its_cache(repo, tmp_path):
    propose(repo, custom(model={"copilot": "any"}))
    cache = f"--cache-dir={tmp_path / 'cache'}"
    (planned,) = run(repo, "--dry-run", env=WITH_KEY).json["plan"]
    assert planned["head_model"] is None
    for cached, flags in ((False, []), (True, ["--agent=copilot"])):
        result = run(repo, cache, *flags, env=WITH_KEY, cache=True)
        assert [(each["outcome"], each["cached"]) for each in runs(result)] == [("passed", cached)] * 2


def test_the_container_gets_that_key_for_a_custom_agent(repo):
    propose(repo, custom())
    with GitHub() as github:
        job = Job(repo, github)
        result = job.run(**in_container(job), **WITH_KEY)
    assert [each["outcome"] for each in job.report["tasks"][0]["runs"]] == ["passed"] * 2, result.err


@pytest.mark.parametrize(
    ("fields", "flags"),
    [({"pass_env": [KEY], "agents": ["mine", "copilot"]}, []), ({"setup_env": [KEY]}, ["--agent=copilot"])],
)
def test_no_step_starts_with_the_key_of_a_built_in_agent_that_runs(repo, fields, flags):
    propose(repo, suite("touch done", **fields))
    result = run(repo, *flags, env=WITH_KEY)
    assert result.code == 2 and f"`{KEY}` cannot be passed while the built-in `copilot` runs" in result.err


def test_a_fork_cannot_put_its_own_command_in_a_built_in_agents_place():
    base, head = (
        read_suite(text.encode(), "rerunner.toml") for text in (suite(agents=["copilot"]), custom())
    )
    assert with_base_limits(head, base).custom_agents == {}
    assert list(with_base_limits(head, head).custom_agents) == ["copilot"]


def test_a_change_for_a_later_agent_that_does_no_task_costs_nothing_and_is_not_tested(repo):
    propose(repo, suite(), base={ITS_FILE: "Be brief.\n"}, head={ITS_FILE: "Be very brief.\n"})
    result = run(repo)
    assert (result.code, result.json["tasks"], result.json["runs_due"]) == (0, [], False)
    assert [each["path"] for each in result.json["not_tested"]] == [ITS_FILE]


@pytest.mark.parametrize(
    ("policy", "waived"),
    [
        ('[checks]\ninvalid-settings = "off"', []),
        ('[checks]\ninvalid-settings = "off"\nno-effect = "warn"', [None, None]),
        ('[[waiver]]\ncheck = "invalid-settings"\npath = ".claude"\nreason = "Known."', ["Known."] * 2),
    ],
)
def test_invalid_settings_still_governs_misspelled_keys_and_events(repo, policy, waived):
    settings = {"Model": "opus", "hooks": {"preToolUse": []}, "permissions": {"deny": ["Write(a)"]}}
    propose(repo, policy, head={".claude/settings.json": json.dumps(settings, indent=1)})
    findings = repo.rerunner("check", "--json").json["findings"]
    *misspelled, dead_rule = findings
    assert [each["waived"] for each in misspelled] == waived
    assert "Write(a)" in dead_rule["message"] and dead_rule["waived"] is None
