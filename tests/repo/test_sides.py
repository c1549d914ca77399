import pytest

from rerunner.common.errors import RerunnerError
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from tests.support.repos import Link

GUIDE = "".join(f"Step {number} of the guide.\n" for number in range(30))


def sides_of(path, base=None, head=None):
    with Repository.open(path) as repository:
        return find_sides(repository, base, head)


def git_files(repo):
    return {path: path.stat().st_mtime_ns for path in (repo.path / ".git").rglob("*")}


def test_what_landed_on_main_is_not_charged_to_the_branch(repo):
    fork = repo.commit({"a": "1"})
    repo.pull_request({}, {"b": "2"})
    repo.git("checkout", "-q", "main")
    repo.commit({"later": "3"})
    sides = sides_of(repo.path, head="feature")
    assert (sides.changed, sides.base.ref) == ({"b"}, "main")
    assert sides.base.sha == repo.git("rev-parse", "feature~1") != fork


def test_a_plain_move_with_edits_is_a_rename_and_writes_nothing(repo):
    repo.commit({"docs/a b.md": GUIDE, ".gitignore": "*.log\n"})
    repo.git("config", "core.splitIndex", "true")
    repo.write({"docs/a b.md": None, "guides/é\n.md": GUIDE + "More.\n", "x.log": "x"})
    before = git_files(repo)
    sides = sides_of(repo.path / "guides")
    assert sides.renames == {"docs/a b.md": "guides/é\n.md"}
    assert sides.changed == {"docs/a b.md", "guides/é\n.md"}
    assert git_files(repo) == before


def test_a_file_edited_back_to_base_has_not_changed(repo):
    repo.pull_request({"a": "1"}, {"a": "2"})
    repo.write({"a": "1"})
    assert sides_of(repo.path).changed == set()


def test_before_the_first_commit_everything_is_added(repo):
    repo.write({"a": "1"})
    sides = sides_of(repo.path)
    assert (sides.changed, sides.base.sha) == ({"a"}, None)


@pytest.mark.parametrize("ref", ["nope", "--all", ""])
def test_unknown_ref(repo, ref):
    repo.commit({"a": "1"})
    with pytest.raises(RerunnerError, match="unknown ref"):
        sides_of(repo.path, base=ref)


def test_not_a_repository(tmp_path):
    with pytest.raises(RerunnerError, match="not a git repository"):
        sides_of(tmp_path)


def test_shallow_clone_says_how_to_deepen(repo, tmp_path):
    repo.pull_request({"a": "1"}, {"a": "2"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), str(tmp_path / "clone"))
    with pytest.raises(RerunnerError, match=r"no merge base.*fetch-depth: 0"):
        sides_of(tmp_path / "clone", base="origin/main")


def test_symlinks_never_lead_out_or_round(repo):
    links = {"d": Link("real"), "out": Link("../repo/real/a"), "abs": Link("/real/a"), "loop": Link("loop")}
    sha = repo.commit({"real/a": "1", **links})
    with Repository.open(repo.path) as repository:
        tree = repository.tree(sha)
        assert [tree.resolve(path) for path in ("d/a", "out", "abs", "loop")] == ["real/a", None, None, None]
        assert tree.read("d") == b"real"


def test_exact_renames_are_found_in_a_clone_that_lacks_a_blob(repo):
    repo.pull_request({"a": "kept", "big": "1"}, {"a": None, "b": "kept", "big": None, "other": "2"})
    oid = repo.git("rev-parse", "main:big")
    (repo.path / ".git" / "objects" / oid[:2] / oid[2:]).unlink()
    with Repository.open(repo.path) as repository:
        assert find_sides(repository, "main", "HEAD").renames == {"a": "b"}


def test_base_finds_its_own_names_and_folders_though_it_shares_heads_searches(repo):
    old = {"gone/deep/CLAUDE.md": "a", "kept/CLAUDE.md": "b", "turns/CLAUDE.md": "c", "file": "d"}
    repo.pull_request(old, {"gone/deep/CLAUDE.md": None, "new/CLAUDE.md": "e", "kept/sub/CLAUDE.md": "f"})
    with Repository.open(repo.path) as repository:
        shared = find_sides(repository, None, None).base.tree
        alone = repository.tree(repository.commit("main"))
        assert list(shared.entries.items()) == list(alone.entries.items())
        assert shared.directories == alone.directories >= {"gone/deep"}
        names = ("CLAUDE.md", "deep", "sub", "kept/CLAUDE.md")
        assert shared.named(*names) == alone.named(*names)
