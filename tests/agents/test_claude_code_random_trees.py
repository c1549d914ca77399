"""The loader against the real Claude Code, on random trees."""

from tests.support.random_trees import assert_the_probe_agrees, random_tree, seeds


@seeds("0-1")
def test_the_real_agent_loads_what_was_predicted(repo, seed):
    base, head = random_tree(f"base of {seed}"), random_tree(seed)
    assert_the_probe_agrees(repo, "claude-code", base.files, head.files, head.cwd, head.touch)
