"""A file that a handbook only names is not one that it tells the agent to read."""

from tests.support.suites import propose, suite

LINES = {
    "CHANGELOG.md": ("- `{}`: what each release holds", False),
    "docs/NEWS.md": ("See `{}` for what changed.", False),
    "HISTORY.md": ("Read `{}` first.", True),
    "README.md": ("- `{}`: for users", False),
    "api/README.md": ("Follow `{}`.", True),
    "docs/style.md": ("- `{}`: how we write", True),
    "docs/api.md": ("When you add a route, keep to `{}`.", True),
    "docs/routes.md": ("When you add a route, update `{}`.", False),
}


def test_only_files_that_the_agent_is_sent_to_are_named(repo):
    handbook = "".join(f"{line.format(path)}\n" for path, (line, _) in LINES.items())
    propose(
        repo, suite(), {"CLAUDE.md": handbook, **dict.fromkeys(LINES, "a\n")}, dict.fromkeys(LINES, "b\n")
    )
    named = {each["path"] for each in repo.rerunner("run", "--json").json["not_tested"]}
    assert named == {path for path, (_, told) in LINES.items() if told}
