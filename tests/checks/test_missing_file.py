import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rerunner.agents import loader
from rerunner.checks.interface import CheckInput
from rerunner.checks.rules import broken_import, missing_file
from rerunner.context.mentions import mentions
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from rerunner.review import Request, review
from tests.support.repos import Link


def body(name):
    return "".join(f"{name} step {number}\n" for number in range(20))


def hook(command):
    group = {"hooks": [{"type": "command", "command": command}]}
    return {".claude/settings.json": json.dumps({"hooks": {"Stop": [group]}}, indent=2)}


def server(*args):
    return {".mcp.json": json.dumps({"mcpServers": {"docs": {"command": "node", "args": args}}})}


def package(path="package.json", **scripts):
    return {path: json.dumps({"scripts": scripts, "devDependencies": {"eslint": "9"}})}


def says(text, file="CLAUDE.md"):
    return {file: f"{text}\n"}


SEED = "scripts/seed.sh"
FILES = {path: body(path) for path in (SEED, "scripts/keep.sh", "src/api/a.ts", "src/api/b.ts", "plans/p.md")}
DELETE = {SEED: None}
RENAME = {SEED: None, "tools/fill.sh": body(SEED)}
DELETE_API = {"src/api/a.ts": None, "src/api/b.ts": None}
MOVE_API = {**DELETE_API, "src/http/a.ts": body("src/api/a.ts"), "src/http/b.ts": body("src/api/b.ts")}
RUN = says(f"Run `{SEED}` first.")
LINT, NO_LINT = package(lint="eslint .", test="jest"), package(test="jest")
SKILL = "---\ndescription: d\n---\n"

# Base (besides FILES), the change, and the finding: blocks, warns, old, or none.
CASES = {
    "script deleted": (RUN, DELETE, "blocks"),
    "script renamed": (RUN, RENAME, "blocks"),
    "in a command": (says(f"Run `bash ./{SEED} --all`."), DELETE, "blocks"),
    "an order with a purpose": (says(f"Run `{SEED}` to create the tables."), DELETE, "blocks"),
    "with a line number": (says(f"See `{SEED}:12`."), DELETE, "blocks"),
    "in AGENTS.md": (says(f"Run `{SEED}`.", "AGENTS.md"), DELETE, "blocks"),
    "in an import": ({**says("@a.md"), **says(f"Run `{SEED}`.", "a.md")}, DELETE, "blocks"),
    "from its own folder": (says("See `api/a.ts`.", "src/CLAUDE.md"), {"src/api/a.ts": None}, "blocks"),
    "a skill's own script": (
        {".claude/skills/s/SKILL.md": f"{SKILL}Run `bin/go.py`.\n", ".claude/skills/s/bin/go.py": "x"},
        {".claude/skills/s/bin/go.py": None},
        "blocks",
    ),
    "through a symlink": ({**says("Run `bin/seed.sh`."), "bin": Link("scripts")}, DELETE, "blocks"),
    "spaces": ({**says("Read `docs/a b.md`."), "docs/a b.md": "x"}, {"docs/a b.md": None}, "blocks"),
    "route folder": (
        {**says("See `a/(b)/[c]/d.ts`."), "a/(b)/[c]/d.ts": "x"},
        {"a/(b)/[c]/d.ts": None},
        "blocks",
    ),
    "folder renamed": (says("Handlers: `src/api/`."), MOVE_API, "blocks"),
    "folder deleted": (says("Handlers: `src/api/`."), DELETE_API, "warns"),
    "bare name": (says("See `seed.sh`."), RENAME, "warns"),
    "example": (says(f"A script, e.g. `{SEED}`."), DELETE, "warns"),
    "history": (says(f"We no longer use `{SEED}`."), DELETE, "warns"),
    "optional": (says(f"If `{SEED}` exists, run it."), DELETE, "warns"),
    "prose": (says(f"Run {SEED}."), DELETE, "warns"),
    "code block": (says(f"```sh\n./{SEED}\n```"), DELETE, "warns"),
    "README": ({**says("@README.md"), **says(f"Run `{SEED}`.", "README.md")}, DELETE, "warns"),
    "still findable": (RUN, {**DELETE, f"db/{SEED}": body(SEED)}, "warns"),
    "line edited": (RUN, {**DELETE, **says(f"Always run `{SEED}`.")}, "warns"),
    "a tool's settings": ({**says("Set `.x/c.yaml`."), ".x/c.yaml": "a"}, {".x/c.yaml": None}, "warns"),
    "never resolved": (
        says("Hello"),
        says("`origin/main` `/ship` `net/url` `utils.ts` `src/api/c.ts`"),
        None,
    ),
    "bare name that moved": (says("See `seed.sh`."), {**DELETE, "db/seed.sh": body(SEED)}, None),
    "now ignored": (RUN, {**DELETE, ".gitignore": "seed.sh\n"}, None),
    "holding folder": (says("Drafts go in `plans/`."), {"plans/p.md": None}, None),
    "remark on the move": (
        says("See `src/api/`."),
        {**MOVE_API, **says("`src/http/` replaced `src/api/`")},
        None,
    ),
    "updated": (RUN, {**RENAME, **says("Run `tools/fill.sh` first.")}, None),
    "template": (says(f"Run `{SEED}`.", "templates/CLAUDE.md"), DELETE, None),
    "comment, URL, glob": (says(f"<!--\n`{SEED}`\n-->\nhttps://a.b/{SEED} `*/{SEED}`"), DELETE, None),
    "an example of a name": (says("Name them so, e.g. `seed.sh`."), DELETE, None),
    "a name alone": (says("The data comes from `seed.sh`."), DELETE, "warns"),
    "words that end a folder's path": (
        {**says("Used by api/v1 and others."), "src/api/v1/a.ts": "a\n"},
        {"src/api/v1/a.ts": None},
        None,
    ),
    "the end of a built file's path": (
        {**says("See `x/a.js`."), "dist/x/a.js": "a"},
        {"dist/x/a.js": None},
        None,
    ),
    "another skill's file": (
        {".claude/skills/s/SKILL.md": f"{SKILL}Run `bin/go.py`.\n", "t/SKILL.md": SKILL, "t/bin/go.py": "x"},
        {"t/bin/go.py": None},
        None,
    ),
    "a name that many files have": (
        {**says("Each has a `a.toml`."), **{f"{each}a.toml": each for each in ("", "a/", "b/", "c/")}},
        {"a.toml": None},
        None,
    ),
    "a name that one other file has": (
        {**says("See `a.toml`."), "a.toml": "", "b/a.toml": "b"},
        {"a.toml": None},
        "warns",
    ),
    "no space after it": (says(f"{SEED}を実行する"), DELETE, "warns"),
    "hook's path is to be filled in": ({}, hook("__HOME__/.claude/hooks/fmt.sh"), None),
    "hook's script deleted": (hook(f'"$CLAUDE_PROJECT_DIR"/{SEED}'), DELETE, "blocks"),
    "hook's script after cd": (hook("cd scripts && ./seed.sh"), DELETE, "blocks"),
    "hook's script never committed": ({}, hook("python3 .claude/hooks/fmt.py"), "blocks"),
    "hook's script in a container": ({}, hook('docker exec app sh -c "make && ./bin/fmt.sh"'), None),
    "hook's script in a workspace": ({}, hook("npx --workspace=web tsx bin/fmt.ts"), None),
    "hook tests first": (hook(f"[ -f {SEED} ] && sh {SEED}"), DELETE, "warns"),
    "hook already dead": (hook("sh bin/gone.sh"), hook("sh bin/gone.sh --all"), "old"),
    "hook's other words": (
        {},
        hook("jq -r .a.b | npx @a/b.js >> logs/x.txt; $HOME/x.sh; ~/y.sh; z.sh"),
        None,
    ),
    "server's script deleted": (server(SEED), DELETE, "blocks"),
    "server's build output": ({}, server("dist/mcp.js"), None),
    "server's ignored script": ({}, {**server("gen/mcp.js"), ".gitignore": "gen\n"}, None),
    "package script removed": ({**says("Run `npm run lint`."), **LINT}, NO_LINT, "blocks"),
    "package script in a block": ({**says("```\npnpm lint\n```"), **LINT}, NO_LINT, "blocks"),
    "package script in a hook": ({**hook("npm run lint"), **LINT}, NO_LINT, "blocks"),
    "only package script removed": ({**says("Run `npm run a`."), **package(a="a")}, package(), "blocks"),
    "package script lives on": (
        {**says("Run `npm run lint`."), **LINT},
        {**NO_LINT, **package("web/package.json", lint="x")},
        "warns",
    ),
    "package.json unreadable": ({**says("Run `npm run lint`."), **LINT}, {"package.json": "{,}"}, None),
    "package.json deleted": ({**says("Run `npm run lint`."), **LINT}, {"package.json": None}, "warns"),
    "package script never there": ({**says("Run `npm run e2e`."), **LINT}, NO_LINT, None),
    "package script of a longer name": ({**says("Run `npm run lint:*`."), **LINT}, NO_LINT, None),
    "a dependency's program": ({**says("Run `yarn eslint`."), **package(eslint="eslint .")}, NO_LINT, None),
}


@pytest.mark.parametrize(("base", "head", "expected"), CASES.values(), ids=CASES)
def test_verdict(repo, base, head, expected):
    repo.pull_request({**FILES, **base}, head)
    report = review(Request(repo.path))
    findings = [finding for finding in report.findings if finding.check == "missing-file"]
    found = ["blocks" if f.blocking else "warns" if f.new else "old" for f in findings]
    assert found == ([expected] if expected else [])
    assert (report.outcome == "blocked") == (expected == "blocks")


def test_says_where_a_folder_went(repo):
    repo.pull_request({**FILES, **says("# API\n\nHandlers: `src/api/`.")}, MOVE_API)
    result = repo.rerunner("check", "--json")
    (finding,) = result.json["findings"]
    assert result.code == 1
    fields = [finding[key] for key in ("line", "column", "end_column", "target", "renamed_to")]
    assert fields == [3, 12, 20, "src/api", "src/http"]


@pytest.mark.parametrize("head", [{"src/api/a.ts": "new"}, {"src/api/a.ts": None}, package(lint="x", b="y")])
def test_a_change_to_code_alone_is_skipped(repo, head):
    repo.pull_request({**FILES, **LINT, **says(f"Run `{SEED}` and `npm run lint` in `src/api/`.")}, head)
    assert review(Request(repo.path)).outcome == "skipped"


def faults(repo, check, audit=False):
    with Repository.open(repo.path) as repository:
        sides = find_sides(repository, None, "HEAD")
        base, head, load = sides.base.tree, sides.head.tree, loader("claude-code").load
        before = None if audit else CheckInput(base, load(base))
        return list(check.find(CheckInput(head, load(head), before, sides.renames)))


@pytest.mark.parametrize(
    ("check", "base", "head", "expected"),
    [
        (
            missing_file,
            says(f"`{SEED}`\n`./{SEED}`"),
            RENAME,
            [(1, 2, "tools/fill.sh"), (2, 2, "./tools/fill.sh")],
        ),
        (missing_file, says("`api/`", "src/CLAUDE.md"), MOVE_API, [(1, 2, "http/")]),
        (missing_file, says(f"`{SEED}` was slow"), RENAME, []),
        (missing_file, server(f"./{SEED}"), RENAME, [(1, 57, "tools/fill.sh")]),
        (missing_file, {**says("`npm run a`"), **package(a="x")}, package(b="x"), [(1, 10, "b")]),
        (broken_import, says(f"@{SEED}"), RENAME, [(1, 2, "tools/fill.sh")]),
        (broken_import, says("[a](../src/api/#x)", "d/CLAUDE.md"), MOVE_API, [(1, 5, "../src/http/")]),
        (
            broken_import,
            says("@plans/p.md"),
            {"CLAUDE.md": None, **says("@plans/p.md", ".claude/CLAUDE.md")},
            [(1, 2, "../plans/p.md")],
        ),
    ],
)
def test_repairs(repo, check, base, head, expected):
    repo.pull_request({**FILES, **base}, head)
    (fault,) = faults(repo, check)
    assert [(repair.line, repair.column, repair.new) for repair in fault.repairs] == expected


def test_a_hook_is_shown_at_its_command_and_repaired_everywhere(repo):
    hooks = json.loads(hook(f"$CLAUDE_PROJECT_DIR/{SEED}")[".claude/settings.json"])
    allowed = {"permissions": {"allow": [f"Bash(./{SEED})", f"Bash(db/{SEED})"]}}
    repo.pull_request({**FILES, ".claude/settings.json": json.dumps({**allowed, **hooks}, indent=2)}, RENAME)
    (fault,) = faults(repo, missing_file)
    assert (fault.finding.line, [repair.line for repair in fault.repairs]) == (14, [4, 14])


def test_head_alone(repo):
    text = "Run `scripts/gone.sh` on `origin/main`.\nName it, e.g. `scripts/new.sh`."
    repo.pull_request({**FILES, **says(text), **hook("sh bin/fmt.sh")}, {})
    found = {fault.finding.target: fault.finding.blocking for fault in faults(repo, missing_file, audit=True)}
    assert found == {"bin/fmt.sh": True, "scripts/gone.sh": False}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"`a/.* \n[]()#", "```", "<!--", "-->", "$REPO_ROOT/"])).map("".join))
def test_a_mention_stands_where_it_says(text):
    for mention in mentions(text):
        assert text.split("\n")[mention.line - 1][mention.column - 1 :].startswith(mention.written)
