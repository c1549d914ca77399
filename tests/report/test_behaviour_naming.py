import re

import pytest

from rerunner.report.behaviour.naming import forbids, spellings


def stance(kind, name, line, lead=""):
    for spelling in spellings(kind, name):
        if spelling.key in line and (match := re.search(spelling.pattern, line)):
            return "forbids" if forbids(line, *match.span(), lead) else "asks"
    return None


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("pnpm lint", "Run `pnpm lint` before you finish.", "asks"),
        ("pnpm lint", "Lint with pnpm --filter web run lint.", "asks"),
        ("pnpm lint", "Never commit without running `pnpm lint`.", "asks"),
        ("pnpm lint", "Don't forget to run `pnpm lint`.", "asks"),
        ("pnpm lint", "If the tests do not pass, run `pnpm lint`.", "asks"),
        ("pnpm lint", "After `git commit --no-verify` do `pnpm lint`", "asks"),
        ("pnpm lint", "There is no need to run `pnpm lint`.", "forbids"),
        ("pnpm lint", "Run `pnpm lint:css` and `pnpm test`.", None),
        ("npm install", "Use `pnpm install`.", None),
        ("npm install", "Use `pnpm install`, not `npm install`.", "forbids"),
        ("pnpm install", "Use `pnpm install`, not `npm install`.", "asks"),
        ("pnpm install", "Instead of `npm install`, use `pnpm install`.", "asks"),
        ("pnpm install", "Never `npm install`; `pnpm install` it is.", "asks"),
        ("npm install", "Use pnpm, never npm.", "forbids"),
        ("pnpm install", "Use pnpm, never npm.", "asks"),
        ("git push", "**NEVER** run `git reset`, `git rebase` or `git push`.", "forbids"),
        ("git push", "Never run risky commands (e.g. `git push`).", "forbids"),
        ("git push", "Do not (ever) run `git push`.", "forbids"),
        ("git push", "Never: run `git push`.", "forbids"),
        ("git push", "`git push --force` is forbidden.", "forbids"),
        ("git push", "Run `git push` when done. Force is forbidden.", "asks"),
        ("pytest", "Test with `uv run pytest`.", None),
        ("uv run pytest", "Test with `uv run pytest -q`.", "asks"),
        ("python scripts/gen.py", "Regenerate with `./scripts/gen.py`.", "asks"),
    ],
)
def test_what_a_line_says_of_a_command(name, line, expected):
    assert stance("command", name, line) == expected


def test_a_list_takes_the_stance_of_its_lead():
    assert stance("command", "git push", "- `git push`", "## Never do these") == "forbids"
    assert stance("command", "git push", "- `git push`", "Never finish without:") == "asks"
    assert stance("command", "git push", "- `git push`", "## Dos and don'ts") == "asks"


def test_paths_skills_and_tools_are_named_whole():
    assert stance("edit", "src/generated", "Leave `src/generated/` alone.") == "forbids"
    assert stance("edit", "src/generated/v1", "`src/generated/**` is built: do not edit it.") == "forbids"
    assert stance("edit", "src", "Routes go in `src/api/`.") is None
    assert stance("read", "docs/api.md", "Read [this](./docs/api.md).") == "asks"
    assert stance("read", "docs/api.md", "Read web/docs/api.md.") is None
    assert stance("skill", "team:api-design", "Start with /api-design.") == "asks"
    assert stance("tool", "mcp__docs__search_docs", "Avoid search_docs.") == "forbids"
