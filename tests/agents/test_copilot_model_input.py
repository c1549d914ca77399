"""What a real Copilot sends is traced back to its files, with why each loaded."""

import pytest

from tests.support.provider import Provider
from tests.support.suites import run, runs, script, suite

pytestmark = pytest.mark.heavy

AT_START = {
    ".github/copilot-instructions.md": "\ufeff\n  Lines end oddly.\r\n",
    "AGENTS.md": "See @docs/a.md first, then @docs/c.md.\n\nIt's <all> there.",
    "work/Gemini.md": "Be brief.\n",
    ".github/instructions/all.instructions.md": "---\napplyTo: '**'\n---\nFor every file.\n",
    ".claude/rules/brief.md": "Be brief.\n",
}
IMPORTED = {"docs/a.md": "A has @b.md\nin it.\n", "docs/b.md": "B.\n", "docs/c.md": "C."}
ON_TOUCH = {
    "it's & co/AGENTS.md": "Nested, with @more.md\n",
    ".github/instructions/ts.instructions.md": "---\napplyTo: '**/*.ts'\n---\nFor TypeScript.\n",
}
USED = {
    ".agents/skills/folder/SKILL.md": "---\nname: api\ndescription: d\n---\nCall it.\n",
    ".claude/commands/tag.md": "Tag the release.\n",
}
# Each has the text of a file that loads, or the name of one.
NOT_LOADED = {
    ".claude/CLAUDE.md": "Be brief.\n",
    "other/AGENTS.md": "Be brief.\n",
    ".github/instructions/py.instructions.md": "---\napplyTo: '**/*.py'\n---\nFor every file.\n",
    ".claude/skills/api/SKILL.md": "---\nname: api\ndescription: d\n---\nCall it.\n",
    "quote.txt": "<system_reminder>\nCustom instructions from other/AGENTS.md. Apply these to any code you\n",
}
FILES = {**AT_START, **IMPORTED, **ON_TOUCH, **USED, **NOT_LOADED}
FILES |= {"it's & co/more.md": "More.\n", "it's & co/x.ts": "x\n"}
WANTED = {
    **dict.fromkeys(AT_START, "start"),
    **dict.fromkeys((*IMPORTED, "it's & co/more.md"), "import"),
    **dict.fromkeys(ON_TOUCH, "touch"),
    **dict.fromkeys(USED, "use"),
}


def loaded_on_head(repo, *args, env=None):
    (head,) = runs(run(repo, *args, env=env), "head")
    return {file["path"]: file["why"] for file in head["loaded"]}


@pytest.fixture
def proposed(repo):
    text = suite(agents=["copilot"], task={"cwd": "work"}, max_budget_usd=50, timeout_s=150)
    repo.pull_request({"rerunner.toml": text, "work/README": "x\n"}, FILES)
    return repo


def test_each_file_is_found_with_why_it_loaded(proposed):
    steps = [{"read": "it's & co/x.ts"}, {"read": "quote.txt"}, {"skill": "api"}, {"skill": "tag"}]
    assert loaded_on_head(proposed, script(proposed, {"when": "oddly", "steps": steps})) == WANTED


def test_the_same_are_found_in_anthropics_protocol(proposed):
    calls = [
        {"name": "view", "input": {"path": "../it's & co/x.ts"}},
        *({"name": "skill", "input": {"skill": name}} for name in ("api", "tag")),
    ]
    with Provider("made-up-key", calls) as provider:
        env = {"ANTHROPIC_API_KEY": provider.key, "ANTHROPIC_BASE_URL": provider.url}
        assert loaded_on_head(proposed, env=env) == WANTED
