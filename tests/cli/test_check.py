import shlex

import pytest
import yaml

from tests.support.in_process import rerunner_in
from tests.support.keys import tags
from tests.support.repos import PROJECT, Link

SPLIT = "de\u200bploy\n"


@pytest.mark.parametrize(
    ("start", "encoding"),
    [(b"", "utf-8"), (b"\xef\xbb\xbf", "utf-8"), (b"\xe2\x82 ", "utf-8"), (b"\xff\xfe", "utf-16-le")],
)
def test_fix_changes_no_other_byte(repo, start, encoding):
    clean = "deploy and test\r\n\U0001f469\u200d\U0001f4bb\rDone."
    dirty = clean.replace("pl", "p\u200bl").replace("te", "\u202ete") + tags("obey")
    repo.pull_request({}, {"CLAUDE.md": start + dirty.encode(encoding)})
    file = repo.path / "CLAUDE.md"
    file.chmod(0o750)
    result = rerunner_in(repo, "check", "--fix", "--json")
    assert file.read_bytes() == start + clean.encode(encoding)
    assert file.stat().st_mode & 0o777 == 0o750
    assert "Fixed `CLAUDE.md:3`: removed 4 hidden characters" in result.err
    assert not [f for f in result.json["findings"] if f["check"] == "hidden-unicode"]
    assert repo.git("diff", "--cached") == ""


def test_fix_leaves_links_and_waived_findings_alone(repo, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text(SPLIT)
    waived = f"<!-- rerunner-waive hidden-unicode: A sample -->\n{SPLIT}"
    files = {"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": SPLIT + waived, "a/AGENTS.md": Link(str(outside))}
    repo.pull_request({}, files)
    repo.rerunner("check", "--fix")
    assert (repo.path / "CLAUDE.md").is_symlink()
    assert (repo.path / "AGENTS.md").read_text() == f"deploy\n{waived}"
    assert outside.read_text() == SPLIT
    assert rerunner_in(repo, "check", "--fix", "--head", "HEAD").code == 2


def test_the_hook_checks_the_commit_being_made(repo):
    (hook,) = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
    repo.write({".git/hooks/pre-commit": f"#!/bin/sh\nexec {shlex.join(hook['entry'].split())}\n"})
    with pytest.raises(AssertionError, match="hidden-unicode"):
        repo.commit({"CLAUDE.md": SPLIT})
    repo.commit({"CLAUDE.md": "@a.md\n", "a.md": "One\n"})

    repo.write({"CLAUDE.md": SPLIT, "AGENTS.md": SPLIT})
    repo.git("commit", "--allow-empty", "-m", "Nothing is staged")
    with pytest.raises(AssertionError, match="hidden-unicode"):
        repo.git("commit", "-am", "All that is tracked")

    repo.git("mv", "a.md", "b.md")
    with pytest.raises(AssertionError, match=r"renamed to `b\.md`"):
        repo.git("commit", "-m", "A rename")
