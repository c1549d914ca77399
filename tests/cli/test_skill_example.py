"""The example of docs/skills.md, with the real agent."""

import shutil

import pytest

from tests.support.repos import PROJECT

pytestmark = pytest.mark.heavy


def test_a_vague_description_gives_the_report_that_the_manual_quotes(repo):
    shutil.copytree(PROJECT / "examples/skill", repo.path, dirs_exist_ok=True)
    repo.commit()
    skill = repo.path / "skills/release-notes/SKILL.md"
    lines = skill.read_text().splitlines(keepends=True)
    skill.write_text("".join([*lines[:2], "description: Helps with writing.\n", *lines[3:]]))
    result = repo.rerunner("run", "--script", "script.toml", timeout=400)
    quoted = (PROJECT / "docs/skills.md").read_text().split("```text\n")[1].split("```")[0]
    assert result.code == 0
    assert quoted in result.out
    assert "release-notes/1  3/3 v 3/3  PASS" in result.out


def test_the_use_of_a_new_plugins_skill_is_one_habit_and_no_warning(repo):
    task = '[[task]]\nid = "{}"\ninstall = ["kit"]\nprompt = "Write the release notes for 2.1."\n'
    repo.commit(
        {"rerunner.toml": "".join(task.format(name) + 'expect.answer = ["Added"]\n' for name in "ab")}
    )
    repo.write({"kit/.claude-plugin/plugin.json": '{"name": "kit"}'})
    shutil.copytree(PROJECT / "examples/skill/skills/release-notes", repo.path / "kit/skills/release-notes")
    result = repo.rerunner("run", "--script", PROJECT / "examples/skill/script.toml", timeout=400)
    assert "; the new `release-notes` passes 6/6 runs, against 0/6 with no skill" in result.out
    assert "Passed: no regression found" in result.out
    assert "kit:release-notes" not in result.out
