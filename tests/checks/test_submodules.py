"""Context in submodules, and imports of files that git does not hold."""

import shutil

import pytest

from tests.support.repos import Repo
from tests.support.suites import run, runs, script, suite

LOCAL = ("-c", "protocol.file.allow=always")
SKILL = "---\nname: ship\ndescription: Ships a release.\n---\nTag it.\n"


@pytest.fixture
def library(tmp_path):
    return Repo(tmp_path / "library")


def mount(repo, library, inside, files, path="shared"):
    library.commit(inside)
    repo.git(*LOCAL, "submodule", "add", "-q", "--name", "lib", str(library.path), path)
    repo.commit(files)
    repo.git("checkout", "-q", "-b", "feature")


def bump(repo, library, inside):
    library.commit(inside)
    repo.git(*LOCAL, "submodule", "update", "-q", "--remote")
    repo.commit()


def check(repo, *args):
    return repo.rerunner("check", "--json", *args).json


def changed(report):
    return {row["path"]: row["status"] for row in report["context"] if row["status"] != "unchanged"}


def test_a_bump_is_diffed_as_long_as_git_has_the_objects(repo, library):
    mount(repo, library, {"style.md": "Always test.\n"}, {"CLAUDE.md": "@shared/style.md\n"})
    bump(repo, library, {"style.md": "Never test.\n"})
    report = check(repo)
    assert changed(report) == {"shared/style.md": "changed"} and not report["not_tested"]
    assert "+Never test." in report["context"][1]["patch"]

    repo.git("submodule", "deinit", "-q", "shared")
    assert check(repo)["context"] == report["context"]

    shutil.rmtree(repo.path / ".git/modules")
    said = repo.rerunner("check")
    assert said.code == 0 and "could not see" in said.out and "Not settled" in said.out
    assert [each["path"] for each in check(repo)["not_tested"]] == ["shared"]


def test_a_bump_whose_old_commit_is_absent_is_not_read_as_an_addition(repo, library):
    mount(repo, library, {"style.md": "[gone](gone.md)\n"}, {"CLAUDE.md": "@shared/style.md\n"})
    old = library.git("rev-parse", "HEAD").strip()
    bump(repo, library, {"style.md": "[gone](gone.md)\nMore.\n"})
    shutil.rmtree(repo.path / "shared")
    shutil.rmtree(repo.path / ".git/modules")
    repo.git(*LOCAL, "clone", "-q", "--depth=1", library.path.as_uri(), "shared")
    assert old not in repo.git("-C", "shared", "rev-list", "--all")
    report = check(repo)
    assert (report["outcome"], report["findings"], changed(report)) == ("passed", [], {})
    assert "could not see" in report["not_tested"][0]["why"]


def test_a_bump_that_moves_an_imported_file_blocks_and_only_our_files_are_fixed(repo, library):
    inside = {"style.md": "Always test.\n", "more.md": "Deploy.\n"}
    mount(repo, library, inside, {"CLAUDE.md": "@shared/style.md\n@shared/more.md\n"})
    bump(repo, library, {"style.md": None, "guide.md": "Always test.\n", "more.md": "De\u200bploy.\n"})
    blocks = {(each["check"], each["path"]) for each in check(repo)["findings"] if each["blocking"]}
    assert blocks == {("broken-import", "CLAUDE.md"), ("hidden-unicode", "shared/more.md")}
    repo.rerunner("check", "--fix")
    assert "@shared/guide.md" in (repo.path / "CLAUDE.md").read_text()
    assert repo.git("-C", "shared", "status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("path", "skill"),
    [
        (".claude", "skills/ship/SKILL.md"),
        (".claude/skills/ship", "SKILL.md"),
        (".agents/skills", "ship/SKILL.md"),
        ("shared", "skills/ship/SKILL.md"),
    ],
)
def test_skills_are_followed_into_a_submodule(repo, library, path, skill):
    if path == "shared":
        (repo.path / ".claude").mkdir()
        (repo.path / ".claude/skills").symlink_to("../shared/skills")
    mount(repo, library, {skill: SKILL}, {"AGENTS.md": "Text\n"}, path)
    bump(repo, library, {skill: SKILL + "Push it.\n"})
    report = check(repo)
    assert changed(report) == {f"{path}/{skill}": "changed"} and report["findings"] == []


def test_an_import_is_followed_into_a_submodule_of_a_submodule(repo, library, tmp_path):
    inner = Repo(tmp_path / "inner")
    inner.commit({"deep.md": "One.\n"})
    library.git(*LOCAL, "submodule", "add", "-q", str(inner.path), "inner")
    mount(repo, library, {"style.md": "@inner/deep.md\n"}, {"CLAUDE.md": "@shared/style.md\n"})
    repo.git(*LOCAL, "submodule", "update", "-q", "--init", "--recursive")
    bump(library, inner, {"deep.md": "Two.\n"})
    bump(repo, library, {"other.txt": "Text\n"})
    repo.git(*LOCAL, "submodule", "update", "-q", "--recursive")
    assert changed(check(repo)) == {"shared/inner/deep.md": "changed"}


def test_a_librarys_own_context_starts_no_review(repo, library):
    mount(repo, library, {"code.c": "1\n"}, {"CLAUDE.md": "Text\n"})
    bump(repo, library, {"CLAUDE.md": "@gone.md\n", ".claude/settings.json": "{,}"})
    report = check(repo)
    assert report["outcome"] == "skipped" and "`shared/CLAUDE.md`" in report["reason"]
    assert check(repo, "--audit")["findings"] == []

    repo.git("submodule", "deinit", "-q", "shared")
    shutil.rmtree(repo.path / ".git/modules")
    report = check(repo)
    assert report["outcome"] == "skipped" and "could not see" in report["reason"]


def test_a_checkout_that_is_not_staged_and_a_submodule_that_is_absent_are_named(repo, library):
    mount(repo, library, {"style.md": "One.\n"}, {"CLAUDE.md": "@shared/style.md\n"})
    library.commit({"style.md": "Two.\n"})
    repo.git(*LOCAL, "submodule", "update", "-q", "--remote")
    assert "Only the staged commit of the submodule `shared`" in check(repo)["reason"]

    repo.git("submodule", "deinit", "-q", "-f", "shared")
    shutil.rmtree(repo.path / ".git/modules")
    assert "could not see the context in the submodule `shared`" in check(repo, "--audit")["notes"][0]


def test_personal_imports_are_listed_as_not_checked(repo):
    imports = "@~/.claude/mine.md\n@mine.local.md\nAsk @oncall about @dist/ui and @/components/ui.\n"
    repo.pull_request({"CLAUDE.md": "Text\n", ".gitignore": "*.local.md\ndist\n"}, {"CLAUDE.md": imports})
    report = check(repo)
    assert report["findings"] == []
    (note,) = report["notes"]
    assert note.startswith("Not checked") and note.split("`")[1::2] == ["mine.local.md", "~/.claude/mine.md"]


def test_the_real_agent_loads_what_was_followed(repo, library):
    (repo.path / ".claude").mkdir()
    (repo.path / ".claude/skills").symlink_to("../shared/skills")
    inside = {"style.md": "Always test.\n", "skills/ship/SKILL.md": SKILL}
    files = {"CLAUDE.md": "@shared/style.md\n", "rerunner.toml": suite(agents=["claude-code"])}
    mount(repo, library, inside, files)
    bump(repo, library, {"style.md": "Never test.\n", "skills/ship/SKILL.md": SKILL + "Push it.\n"})
    result = run(repo, script(repo, {"steps": [{"tool": "Skill", "input": {"skill": "ship"}}]}))
    (head,) = runs(result, "head")
    assert {file["path"] for file in head["loaded"]} == {"CLAUDE.md", *changed(result.json)}
    assert len(changed(result.json)) == 2 and result.json["insights"]["not_loaded"] == []
