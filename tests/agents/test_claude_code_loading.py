"""The loader against what the real Claude Code was seen to send. A file counted if its MARK_ word arrived."""

from rerunner.agents.claude_code import loading
from rerunner.repo.repository import Repository
from tests.agents.measured import cases, inside, lay_out

# Their marks arrived, but not as a loaded body: as a hook's output, and as a skill's stand-in description.
NOT_BODIES = {"notes.txt", ".claude/skills/first-line/SKILL.md"}
# Only running the agent shows these: servers and skills outside the repository, a program that is missing.
NOT_IN_THE_TREE = {"above", "linked-out", "notfound"}


def in_tree(paths):
    return set(inside(paths)) - NOT_BODIES - NOT_IN_THE_TREE


@cases("claude-*.json")
def test_agrees_with_the_real_agent(repo, case):
    seen = case["observed"]
    files, cwd = lay_out(repo, case)
    with Repository.open(repo.path) as repository:
        tree = repository.working_tree(ignored=True)
        start, touched = loading.load(tree, cwd), loading.load(tree, cwd, case["touch"])

    def marked(paths):
        # Where the mark is in a comment, the file loads without it.
        return {
            path
            for path in paths
            if b"MARK_" in files[path] and files[path] != b"Text\n\n<!-- MARK_CLAUDE_md -->\n"
        }

    def names(when, *kinds):
        return in_tree(item.name for item in start.items if item.when == when and item.kind in kinds)

    commented = {".claude/rules/multiline.md"}
    assert marked(start.loaded) - commented == in_tree(seen["at_start"])
    assert marked(touched.loaded) - set(start.loaded) == in_tree(seen["on_touch"])
    assert {item.path for item in touched.items if item.truncated} == set(seen["truncated"])
    assert names("use", "skill", "command") == in_tree(seen["skills_listed"])
    assert names("use", "subagent") | names("start", "subagent") == set(seen.get("agents_listed", ()))
    assert names("start", "mcp_server") == in_tree(seen["mcp_servers"])
    later = [item for item in start.items if item.kind == "skill"]
    offered = {item.name for item in later for t in item.triggers if any(map(t.fires, case["touch"]))}
    assert offered == set(seen.get("skills_on_touch", ()))
