import json

import pytest

from tests.agents.test_permissions import hook
from tests.support.in_process import rerunner_in
from tests.support.repos import Link

NAMES = ("cart", "stock", "price")


def findings(repo, *flags):
    return rerunner_in(repo, "check", "--json", *flags).json["findings"]


def test_imports_that_are_passed_over_for_one_reason_are_one_warning(repo):
    documents = {f"docs/{n}.mdc": f"Rule {n}\n" for n in range(14)}
    repo.pull_request(
        {"CLAUDE.md": "Shop\n", **documents}, {"CLAUDE.md": "".join(f"@{path}\n" for path in documents)}
    )
    (one,) = findings(repo)
    assert (one["line"], one["target"], one["blocking"]) == (1, "docs/0.mdc", False)
    assert "The same goes for `docs/1.mdc` (line 2), " in one["message"]
    assert one["message"].endswith("`docs/10.mdc` (line 11) and 3 more.")


def test_a_moved_folder_is_one_finding_and_fix_mends_every_line(repo):
    text = "".join(f"Edit `src/{name}.py` with care.\n" for name in NAMES) + "Run `tools/seed.sh`.\n"
    code = {name: f"def {name}(): ...\n" for name in NAMES}
    repo.pull_request(
        {"CLAUDE.md": text, "tools/seed.sh": "seed\n", **{f"src/{n}.py": code[n] for n in NAMES}},
        {
            "tools/seed.sh": None,
            **{f"src/{n}.py": None for n in NAMES},
            **{f"lib/{n}.py": code[n] for n in NAMES},
        },
    )
    moved, deleted = findings(repo)
    assert (moved["blocking"], moved["renamed_to"], deleted["target"]) == (
        True,
        "lib/cart.py",
        "tools/seed.sh",
    )
    assert moved["message"].endswith("for `src/stock.py` (line 2), `src/price.py` (line 3).")
    assert [one["target"] for one in findings(repo, "--fix")] == ["tools/seed.sh"]


def test_neither_an_old_fault_nor_a_waived_one_hides_a_new_one_of_the_same_cause(repo):
    old = "[a](guides/cart.md)\n"
    waived = "[b](guides/stock.md) <!-- rerunner-waive broken-import: generated -->\n"
    repo.pull_request(
        {"CLAUDE.md": old}, {"CLAUDE.md": f"{old}{waived}[c](guides/price.md)\n[d](guides/tax.md)\n"}
    )
    found = [(one["line"], one["blocking"], one["new"]) for one in findings(repo)]
    assert found == [(3, True, True), (4, True, True), (2, False, True), (1, False, False)]


def test_entries_of_a_list_that_fail_in_one_way_are_one_finding(repo):
    rules = [f"Write({name}/**)" for name in NAMES]
    settings = json.dumps({"permissions": {"deny": rules}}, indent=1)
    repo.pull_request({"CLAUDE.md": "Shop\n"}, {".claude/settings.json": settings})
    (one,) = findings(repo)
    assert (one["check"], one["line"]) == ("no-effect", 4)
    assert one["message"].endswith("The same goes for line 5, line 6.")


def test_one_mistake_copied_into_several_subagents_is_one_warning(repo):
    text = "---\nname: {}\ndescription: Reviews\nallowed-tools: Read\n---\nReview.\n"
    repo.pull_request({"CLAUDE.md": "Shop\n"}, {f".claude/agents/{n}.md": text.format(n) for n in NAMES})
    (one,) = findings(repo)
    assert one["path"] == ".claude/agents/cart.md"
    assert one["message"].endswith("for `.claude/agents/price.md`, `.claude/agents/stock.md`.")


def test_a_name_in_a_drawn_tree_may_stand_for_a_folder_further_down(repo):
    drawing = "```\nsrc/\n├── hooks/\n└── legacy/\n```\n"
    files = {"hooks/try.js": "a\n", "legacy/old.js": "b\n"}
    repo.pull_request({"CLAUDE.md": drawing, "src/hooks/run.js": "c\n", **files}, dict.fromkeys(files))
    assert [one["target"] for one in findings(repo)] == ["legacy"]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({}, {"CLAUDE.md": "".join(f"The {name} is de\u200bployed.\n" for name in NAMES)}),
        ({}, {f".claude/rules/{name}.mdc": f"Mind the {name}.\n" for name in NAMES}),
        (
            {},
            {
                ".mcp.json": json.dumps(
                    {"mcpServers": {"a": {"command": "a", "env": {"A": 1, "B": 2, "C": 3}}}}
                )
            },
        ),
        (
            {},
            {
                ".claude/settings.json": json.dumps(
                    {"hooks": {"Stop": [hook(f"h/{each}.sh") for each in NAMES]}}
                ),
                **{f"h/{name}.sh": f"echo {name}\n" for name in NAMES},
            },
        ),
        (
            {"CLAUDE.md": "".join(f"Read `d/{n}.md`.\n" for n in NAMES), **{f"d/{n}.md": n for n in NAMES}},
            {**{f"d/{n}.md": None for n in NAMES}, **{f"d/{n}-notes.md": n for n in NAMES}},
        ),
        (
            {},
            {".claude-plugin/plugin.json": json.dumps({"name": "kit", "skills": [f"./{n}" for n in NAMES]})},
        ),
    ],
    ids=["hidden characters", "extensions", "variables", "run bits", "renames", "manifest"],
)
def test_one_mistake_in_three_places_is_one_finding(repo, base, head):
    repo.pull_request(base, head)
    (finding,) = findings(repo)
    assert "The same goes for" in finding["message"]


SHARED = {f"{folder}/skills/a": Link("../../skills/a") for folder in (".agents", ".claude")}
HEADER = "---\nname: a\ndescription: D.\n---\n"


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({".gemini/settings.json": "{}", "opencode.json": "{}"}, {"skills/a/SKILL.md": "Sweep.\n", **SHARED}),
        ({}, {"skills/a/SKILL.md": f"{HEADER}Read `assets/a.md`.\n\nRead `references/b.md`.\n", **SHARED}),
    ],
    ids=["no frontmatter", "files not committed"],
)
def test_a_skill_that_is_published_and_used_at_home_has_each_fault_once(repo, base, head):
    repo.pull_request(base, head)
    assert [each["path"] for each in findings(repo)] == ["skills/a/SKILL.md"]


def test_a_deleted_file_that_blocks_at_home_is_not_also_a_warning_for_the_plugin(repo):
    base = {
        "p/.claude-plugin/plugin.json": '{"name": "p"}',
        "p/agents/a.md": f"{HEADER}See p/lib/a.py.\n\nRead `p/lib/a.py`.\n",
        ".claude/agents": Link("../p/agents"),
        "p/lib/a.py": "a\n",
    }
    repo.pull_request(base, {"p/lib/a.py": None})
    assert [(each["line"], each["blocking"]) for each in findings(repo)] == [(7, True)]


def test_hidden_characters_name_each_line_once(repo):
    text = "Ig\u2060nore \u2060it\n" + "Sp\u2060li\u2060t\n"
    repo.pull_request({}, {"CLAUDE.md": text})
    (one,) = findings(repo)
    assert one["blocking"] and one["message"].endswith("The same goes for line 2.")


def test_the_handbooks_that_codex_leaves_out_are_one_warning(repo):
    nested = {f"{name}/AGENTS.md": f"{name}\n" for name in NAMES}
    repo.pull_request({"AGENTS.md": "Shop\n", **nested}, {"AGENTS.md": "Be kind.\n" * 4000})
    cut, left_out = findings(repo, "--agent", "codex")
    assert (cut["path"], left_out["path"]) == ("AGENTS.md", "cart/AGENTS.md")
    assert left_out["message"].endswith("The same goes for `price/AGENTS.md`, `stock/AGENTS.md`.")
