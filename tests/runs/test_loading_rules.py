"""A custom agent tells what loaded but not what it touched, so the two trees must rule chance out."""

import pytest

from tests.support.suites import EDIT, propose, run, suite

RULE = ".claude/rules/api.md"
LOADS_ON_BASE_ALONE = f"""grep -q very CLAUDE.md || rule='"{RULE}"'
echo "{{\\"loaded\\": [$rule]}}" > $RERUNNER_RESULT"""
MOVED_CODE = {"src/api/a.ts": None, "routes/a.ts": "export const a = 1\n"}


def rule(*paths):
    return f"---\npaths: {list(paths)}\n---\n" + "Return JSON, and nothing else.\n" * 5


@pytest.mark.parametrize(
    ("expected", "head", "blocks"),
    [
        (RULE, {}, False),
        (RULE, {RULE: rule("src/**")}, False),
        (RULE, {RULE: rule("routes/**"), **MOVED_CODE}, False),
        (".claude/rules/*.md", {RULE: None, ".claude/rules/http.md": rule("src/api/**")}, False),
        (RULE, {RULE: None, ".claude/rules/http.md": rule("src/api/**")}, True),
        (RULE, {RULE: rule("routes/**")}, True),
    ],
    ids=["unchanged", "widened", "follows the code", "renamed within the glob", "renamed", "aimed elsewhere"],
)
def test_a_scoped_rule_blocks_only_if_head_lost_a_way_to_load_it(repo, expected, head, blocks):
    base = {RULE: rule("src/api/**"), "src/api/a.ts": MOVED_CODE["routes/a.ts"]}
    propose(repo, suite(LOADS_ON_BASE_ALONE, task={"expect_loaded": [expected]}), base, {**EDIT, **head})
    result = run(repo, "--isolation=process")
    found = [(each["check"], each["blocking"]) for each in result.json["findings"] if each["task"]]
    assert (found, result.code) == ([("expected-not-loaded", blocks)], int(blocks))
