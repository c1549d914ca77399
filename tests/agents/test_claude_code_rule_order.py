"""Claude Code reads rules in the file system's order. What hangs on that is never claimed."""

import random

from rerunner.agents.claude_code import loading
from rerunner.repo.tree import Tree
from tests.support.blobs import ROOT, tree_of
from tests.support.random_trees import assert_the_probe_agrees

# Through `near.md` the last file is four hops away, and through `far.md` five.
CHAIN = {"1.md": "@2.md\n", "2.md": "@3.md\n", "3.md": "@4.md\n", "4.md": "Last.\n", "0.md": "@1.md\n"}
NEAR, FAR = "@../../1.md\n", "@../../0.md\n"


def rules(first, second):
    return {**CHAIN, ".claude/rules/a.md": first, ".claude/rules/b.md": second}


def test_the_real_agent_may_take_either_order(repo):
    probed = assert_the_probe_agrees(repo, "claude-code", rules(NEAR, FAR), rules(FAR, NEAR), "")
    assert ["4.md" in probed[side]["predicted"] for side in ("base", "head")] == [True, False]


def test_an_import_that_only_one_order_loses_does_not_block(repo):
    repo.pull_request(rules("Text.\n", NEAR), {".claude/rules/a.md": FAR})
    result = repo.rerunner("check", "--json")
    assert (result.code, [finding["target"] for finding in result.json["findings"]]) == (0, ["4.md"])
    assert "order in which the file system" in " ".join(repo.rerunner("context").out.split())


def test_an_import_that_every_order_loses_blocks(repo):
    repo.pull_request(rules(NEAR, NEAR), rules(FAR, FAR))
    assert repo.rerunner("check").code == 1


def test_no_order_changes_more_than_is_in_doubt(monkeypatch):
    chance, walk, in_doubt = random.Random(0), Tree.walk, 0
    paths = [*(f".claude/rules/{n}.md" for n in range(3)), *(f"{n}.md" for n in range(12))]

    def shuffled(tree, folder):
        names = list(walk(tree, folder))
        return chance.sample(names, len(names))

    def imports():
        return " ".join(f"@{ROOT / path}" for path in chance.sample(paths, chance.choice([1, 1, 1, 2])))

    monkeypatch.setattr(Tree, "walk", shuffled)
    for _ in range(25):
        tree = tree_of({path: imports().encode() for path in (*paths, "CLAUDE.local.md")})
        first, *others = (loading.load(tree) for _ in range(4))
        differing = {path for other in others for path in set(first.loaded) ^ set(other.loaded)}
        assert differing <= first.by_chance
        in_doubt += bool(differing)
    assert in_doubt > 2
