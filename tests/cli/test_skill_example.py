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
