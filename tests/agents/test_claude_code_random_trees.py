"""`context` against the real agent, on random trees. RERUNNER_SEEDS is a seed or a range; each makes two.

The agent reads rules in the file system's order, and we in sorted order. Where two rules reach one file by
ways of different lengths, that can decide whether a fourth import loads, and a seed can then disagree.
"""

import os

import pytest

from tests.support.random_trees import random_tree

FIRST, _, LAST = os.environ.get("RERUNNER_SEEDS", "0-2").partition("-")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_the_real_agent_loads_what_was_predicted(repo, seed):
    tree = random_tree(seed)
    # A probe tries two sides, so base is another tree, under the same start and touches.
    other = random_tree(f"base of {seed}")
    repo.commit(other.files)
    repo.git("checkout", "-q", "-b", "feature")
    repo.git("rm", "-rq", ".")
    repo.commit(tree.files)
    place = ["--agent", "claude-code", "--cwd", tree.cwd or ".", *(f"--touch={path}" for path in tree.touch)]

    (probed,) = repo.rerunner("probe", "--json", *place).json["agents"]

    for side, ref in (("base", "main"), ("head", "feature")):
        (context,) = repo.rerunner("context", "--json", "--ref", ref, *place).json["agents"]
        assert probed[side]["error"] is None
        assert sorted(context["loaded"]) == probed[side]["loaded"], side
        assert probed[side]["disagreements"] == [], side
