import pytest

from rerunner.review import Request, review
from tests.support.repos import Link

DOC = "".join(f"Step {number}.\n" for number in range(20))
SKILL = "---\ndescription: d\n---\nBody\n"
IMPORTED = {"CLAUDE.md": "@docs/a.md\n", "docs/a.md": DOC}
PLAIN = {"CLAUDE.md": "Hello\n", "docs/a.md": DOC}
DEAD = {"CLAUDE.md": f"{DOC}\n@docs/gone.md\n"}

# Base, the change, and the finding: blocks, warns, old, or none.
CASES = {
    "deleted import": (IMPORTED, {"docs/a.md": None}, "blocks"),
    "importer moved": (IMPORTED, {"CLAUDE.md": None, ".claude/CLAUDE.md": "@docs/a.md\n"}, "blocks"),
    "now skipped": (IMPORTED, {"CLAUDE.md": "(@docs/a.md)\n"}, "blocks"),
    "never committed": (PLAIN, {"CLAUDE.md": "See @docs/b.md.\n"}, "blocks"),
    "wrong base": (PLAIN, {"docs/CLAUDE.md": "@docs/a.md\n"}, "blocks"),
    "link's case": (PLAIN, {"CLAUDE.md": "[a](docs/A.md)\n"}, "blocks"),
    "linked file deleted": ({**PLAIN, "CLAUDE.md": "[a](docs/a.md#x)\n"}, {"docs/a.md": None}, "blocks"),
    "symlink's target deleted": (
        {"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": DOC},
        {"AGENTS.md": None},
        "blocks",
    ),
    "symlink into a home": (PLAIN, {".claude/agents/qa.md": Link("/home/me/qa.md")}, "blocks"),
    "symlink flattened": (
        {"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": DOC},
        {"CLAUDE.md": "AGENTS.md"},
        "blocks",
    ),
    "symlink one step short": (PLAIN, {".claude/agents/qa.md": Link("../docs/a.md")}, "blocks"),
    "symlink one step long": (PLAIN, {".claude/agents/qa.md": Link("../../../docs/a.md")}, "blocks"),
    "symlink loop": (PLAIN, {".claude/agents/qa.md": Link("qa.md")}, "blocks"),
    "symlink to a checkout next door": (PLAIN, {".claude/agents/qa.md": Link("../../../x/qa.md")}, "warns"),
    "wrong base, loads anyway": (IMPORTED, {"api/CLAUDE.md": "More in @docs/a.md too.\n"}, "warns"),
    "in parentheses": (PLAIN, {"CLAUDE.md": "(@docs/a.md)\n"}, "warns"),
    "example import": (PLAIN, {"CLAUDE.md": "Attach files as in @filename.md here.\n"}, "warns"),
    "example link": (PLAIN, {"CLAUDE.md": "Cite it, e.g. [ADR 1](adr/1.md).\n"}, "warns"),
    "code that looks like a link": (PLAIN, {"CLAUDE.md": "Call handlers[name](event.type).\n"}, "warns"),
    "link to a bare name": (PLAIN, {"CLAUDE.md": "See [the map](MAP.md).\n"}, "blocks"),
    "link to a site": (PLAIN, {"CLAUDE.md": "[a](example.ai/docs/a.html)\n"}, None),
    "link too deep to follow": (PLAIN, {"CLAUDE.md": f"[a]({'a/' * 100_000}b.md)\n"}, None),
    "ignore rule that would backtrack": (
        {**PLAIN, ".gitignore": "*a" * 30 + "b\n"},
        {"CLAUDE.md": f"@{'a' * 100}.md\n"},
        "blocks",
    ),
    "link with no scheme": (PLAIN, {"CLAUDE.md": "[a](example.com/a.html) [b](me@example.com)\n"}, None),
    "moved and updated": (IMPORTED, {"docs/a.md": None, "b.md": DOC, "CLAUDE.md": "@b.md\n"}, None),
    "miswritten": (PLAIN, {"CLAUDE.md": "@import docs/a.md\n"}, "warns"),
    "refused extension": (PLAIN, {"CLAUDE.md": "@b.mdx\n", "b.mdx": DOC}, "warns"),
    "import now ignored": (IMPORTED, {"docs/a.md": None, ".gitignore": "docs/\n"}, "warns"),
    "import removed, mention kept": (
        {**IMPORTED, "CLAUDE.md": "@docs/a.md\n\n(@docs/a.md)\n"},
        {"CLAUDE.md": "(@docs/a.md)\n"},
        "warns",
    ),
    "skill's link left behind": (
        {".claude/skills/s": Link("../../shared/s"), "shared/s/SKILL.md": SKILL},
        {"shared/s/SKILL.md": None},
        "warns",
    ),
    "line moved": (DEAD, {"CLAUDE.md": "New\n" + DEAD["CLAUDE.md"]}, "old"),
    "file renamed": (DEAD, {"CLAUDE.md": None, "AGENTS.md": DEAD["CLAUDE.md"]}, "old"),
    "symlink reversed": (DEAD, {"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": DEAD["CLAUDE.md"]}, "old"),
    "old doc newly imported": ({**PLAIN, "b.md": "[x](gone.md)\n"}, {"CLAUDE.md": "@b.md\n"}, "old"),
    "packages and handles": (PLAIN, {"CLAUDE.md": "Built on @acme/ui; ask @oncall\n"}, None),
    "code": (PLAIN, {"CLAUDE.md": "- `see @b.md now`\n\n```\n@c.md\n```\n<!-- @d.md -->\n"}, None),
    "home and ignored": (PLAIN, {"CLAUDE.md": "@~/me.md @local.md\n", ".gitignore": "local.md\n"}, None),
    "template": (PLAIN, {"templates/CLAUDE.md": "@rules.md\n"}, None),
    "odd links": (
        PLAIN,
        {"CLAUDE.md": "[s](URL) [x](<(a)/x y.ts>) [w](https://a.b/c.md)\n", "(a)/x y.ts": "x"},
        None,
    ),
}


@pytest.mark.parametrize(("base", "head", "expected"), CASES.values(), ids=CASES)
def test_verdict(repo, base, head, expected):
    repo.pull_request(base, head)
    report = review(Request(repo.path))
    findings = [finding for finding in report.findings if finding.check != "no-longer-loads"]
    found = ["blocks" if f.blocking else "warns" if f.new else "old" for f in findings]
    assert found == ([expected] if expected else [])
    assert report.outcome == ("blocked" if expected == "blocks" else "passed")


def test_says_where_and_where_the_file_went(repo):
    base = {
        "api/CLAUDE.md": "\ufeff---\r\na: b\r\n---\r\n# T\r\n\r\nRead\r\n**now** @../docs/a.md.\r\n",
        "docs/a.md": DOC,
    }
    repo.pull_request(base, {"docs/a.md": None, "guides/a.md": DOC})
    result = repo.rerunner("check", "--json")
    (finding,) = result.json["findings"]
    assert result.code == 1
    assert [finding[key] for key in ("path", "line", "column", "end_column")] == ["api/CLAUDE.md", 7, 9, 22]
    assert (finding["target"], finding["renamed_to"]) == ("docs/a.md", "guides/a.md")
    assert "`@../guides/a.md`" in finding["fix"]
