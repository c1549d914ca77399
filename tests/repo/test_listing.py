"""Trees from git's listings, against what the repository was given."""

import random

import pytest

from rerunner.repo.listing import SUBMODULE, SYMLINK, differing, links_in, only_in
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from tests.support.repos import Link

NAMES = ("a", "b c", "tab\tin", "new\nline", "é", "160000 commit x", "120000 y", "z.md")


def random_files(chance):
    paths = {f"{chance.choice(NAMES)}.d/" * chance.randint(0, 2) + chance.choice(NAMES) for _ in range(12)}
    return {path: chance.choice((Link("a"), "one\n", "two\n")) for path in sorted(paths)}


@pytest.mark.parametrize("head", ["commit", "index", "disk"])
@pytest.mark.parametrize("seed", range(4))
def test_sides_hold_what_was_written(repo, seed, head):
    chance = random.Random(seed)
    old, new = random_files(chance), random_files(chance)
    repo.commit(old)
    repo.write(dict.fromkeys(old))
    repo.write(new)
    if head != "disk":
        repo.git("add", "-A")
    if head == "commit":
        repo.git("commit", "-qm", "head")
    with Repository.open(repo.path) as repository:
        sides = find_sides(repository, *(("HEAD~1", "HEAD") if head == "commit" else ("HEAD", None)))
        for tree, files in ((sides.base.tree, old), (sides.head.tree, new)):
            assert list(tree.entries) == list(files)
            assert links_in(tree.entries, SYMLINK) == [p for p in files if isinstance(files[p], Link)]
            assert [tree.read(p).decode() for p in files if tree.is_file(p)] == [
                text for text in files.values() if not isinstance(text, Link)
            ]
        assert sides.changed == {path for path in {*old, *new} if old.get(path) != new.get(path)}
        assert sides.base.tree.not_in(sides.head.tree) == sorted(old.keys() - new.keys())
        listed = repository.tree(sides.base.sha).entries
        assert differing(listed, sides.base.tree.entries) == set()
        assert only_in(sides.head.tree.entries, listed) == sorted(new.keys() - old.keys())


@pytest.mark.parametrize("path", ["a first", "z last"])
def test_a_submodule_in_any_row(repo, path):
    repo.commit({"m.md": "M.\n"})
    sha = repo.git("rev-parse", "HEAD").strip()
    repo.git("update-index", "--add", "--cacheinfo", f"{SUBMODULE},{sha},{path}")
    repo.git("commit", "-qm", "add")
    with Repository.open(repo.path) as repository:
        for tree in (repository.tree("HEAD"), repository.index()):
            assert sorted(tree.entries) == sorted([path, "m.md"])
            assert (links_in(tree.entries, SUBMODULE), tree.entries[path]) == ([path], (SUBMODULE, sha))
            assert tree.read("m.md") == b"M.\n"
