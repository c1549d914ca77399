"""A file that the real Claude Code loads on base and not on head, where the change is not to blame."""

from tests.support import suites


def finding(repo, base, head, expected, *rules):
    text = suites.suite(task={"expect_loaded": [expected]})
    repo.pull_request({**base, "rerunner.toml": text}, head)
    found = suites.run(repo, suites.script(repo, *rules)).json["findings"]
    return [(each["blocking"], each["message"]) for each in found if each["check"] == "expected-not-loaded"]


def test_only_a_read_loads_a_nested_agents_md(repo):
    base = {"AGENTS.md": "BASE-SIDE\n", "app/AGENTS.md": "Use tabs.\n", "app/a.txt": "a\n"}
    reads = {"when": "BASE-SIDE", "steps": [{"read": "app/a.txt"}]}
    writes = {"steps": [{"write": "app/b.txt", "text": "b"}, {"shell": "cat app/a.txt"}]}
    ((blocking, message),) = finding(repo, base, {"AGENTS.md": "Other.\n"}, "app/AGENTS.md", reads, writes)
    assert not blocking and "Chance can explain it" in message


def test_the_order_of_rules_never_blocks(repo):
    chain = {**{f"{n}.md": f"@{n + 1}.md\n" for n in range(4)}, "4.md": "Last.\n"}
    # So many that one of them is all but sure to be listed before the near rule.
    far = {f".claude/rules/{n}.md": "@../../0.md\n" for n in range(100)}
    ((blocking, message),) = finding(
        repo, {**chain, ".claude/rules/50-near.md": "@../../1.md\n"}, far, "4.md"
    )
    assert not blocking and "order" in message
