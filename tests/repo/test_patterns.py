"""What a tree's .gitignore files cover, by us and by git."""

import random
import subprocess

import pytest

from rerunner.repo.patterns import is_ignored
from rerunner.repo.repository import Repository
from tests.support.repos import clean_env

RULES = ("*", "!*/", "!*.md", "*.md", "/*", "a/", "!a/", "a/*", "!a/b/", "b", "!/a", "**/b/", "!a/x.md")
PATHS = ("x.md", "y.py", "a/x.md", "a/y.py", "a/b/x.md", "a/b/y.py", "b/x.md", "c/a/x.md")


@pytest.mark.parametrize("seed", range(4))
def test_git_agrees_on_random_rules(repo, seed):
    draw = random.Random(seed)
    rules = {f"p{n}": draw.sample(RULES, draw.randint(1, 4)) for n in range(50)}
    rules["whitelist"] = RULES[:3]
    for folder, lines in rules.items():
        (repo.path / folder).mkdir()
        (repo.path / folder / ".gitignore").write_text("\n".join(lines))
    repo.git("add", "--force", ".")
    repo.git("commit", "-m", "Ignore")
    paths = [f"{folder}/{path}" for folder in rules for path in PATHS]
    command = ["git", "check-ignore", "--no-index", *paths]
    by_git = subprocess.run(command, cwd=repo.path, env=clean_env(repo.path), capture_output=True, text=True)
    with Repository(repo.path) as repository:
        tree = repository.tree(repository.commit("HEAD"))
        ours = {path for path in paths if is_ignored(tree, path)}
    assert ours
    assert {path: rules[path.partition("/")[0]] for path in ours ^ set(by_git.stdout.split())} == {}
