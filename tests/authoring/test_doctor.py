import shutil

from tests.support.suites import suite


def statuses(result):
    return {each["check"]: each["status"] for each in result.json["checks"]}


def test_a_ready_machine_passes_and_the_key_is_only_named(repo):
    repo.commit({"rerunner.toml": suite()})
    result = repo.rerunner("doctor", "--json", env={"ANTHROPIC_API_KEY": "made-up-value"})
    assert result.code == 0
    assert {statuses(result)[check] for check in ("git", "suite", "agent", "key")} == {"ok"}
    assert "ANTHROPIC_API_KEY is set" in result.out and "made-up-value" not in result.out + result.err


def test_each_missing_thing_comes_with_its_mending(repo, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    result = repo.rerunner("doctor", env={"PATH": str(tmp_path / "bin")})
    assert result.code == 1
    for advice in ("rerunner init", "rerunner install --agent claude-code", "Set ANTHROPIC_API_KEY"):
        assert advice in result.out


def test_without_git_the_rest_is_still_checked(repo, tmp_path):
    result = repo.rerunner("doctor", "--json", env={"PATH": str(tmp_path)})
    assert statuses(result)["git"] == "missing" and "sandbox" in statuses(result)


def test_a_custom_agent_needs_no_key_but_the_suite_must_be_valid(repo):
    repo.commit({"rerunner.toml": suite("true")})
    assert repo.rerunner("doctor").code == 0
    repo.write({"other.toml": "\nrnus = 3\n"})
    result = repo.rerunner("doctor", "--suite=other.toml")
    assert result.code == 1 and "other.toml:2" in result.out


def test_the_key_is_that_of_the_model_in_the_agents_own_settings(repo):
    repo.commit({"rerunner.toml": suite(agents=["opencode"]), "opencode.json": '{"model": "openai/gpt-5.5"}'})
    result = repo.rerunner("doctor", env={"ANTHROPIC_API_KEY": "made-up-value"})
    assert result.code == 1 and "Set OPENAI_API_KEY" in result.out
