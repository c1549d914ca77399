"""Hostile and sloppy files on both sides of `check`: the right answer, or a refusal that names the cause."""

import json

import pytest

from tests.support.repos import Link

RULE = ".claude/rules/r.md"
# Past what the Markdown parser is given.
HUGE = 600_000
BOMB = "".join(f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(40))
FILLERS = [
    "@",
    "@a ",
    "*",
    "*@a",
    "[",
    "[a](",
    "`",
    "`a` ",
    ">",
    "> a\n",
    "- @a\n",
    "<!--",
    "<!-- -->\n",
    "\n",
]


def rule(header):
    return {RULE: f"---\n{header}\n---\nBody\n"}


def excludes(pattern):
    return {".claude/settings.json": json.dumps({"claudeMdExcludes": [pattern]}), "CLAUDE.md": "Text\n"}


def reviewed(repo, files):
    """`check` on a change to the first of the files, which are on both sides."""
    path, content = next(iter(files.items()))
    repo.pull_request(files, {path: content + (b"\n" if isinstance(content, bytes) else "\n")})
    return repo.rerunner("check", "--json")


def loaded(repo, *args):
    return repo.rerunner("context", "--agent", "claude-code", "--json", *args).json["agents"][0]["loaded"]


def at_start(result):
    """What `check` says that head loads, where it passed."""
    assert result.code == 0
    return {row["path"] for row in result.json["context"] if row["when_head"] == "start"}


def test_an_import_cycle(repo):
    assert reviewed(repo, {"CLAUDE.md": "@a.md\n", "a.md": "@b.md\n", "b.md": "@a.md @CLAUDE.md\n"}).code == 0
    assert loaded(repo) == ["CLAUDE.md", "a.md", "b.md"]


@pytest.mark.parametrize(("agent", "handbook"), [("claude-code", "CLAUDE.md"), ("gemini", "GEMINI.md")])
def test_ten_thousand_imports_are_read_and_more_are_refused(repo, agent, handbook):
    def context(count):
        repo.write({handbook: "".join(f"@d/{n}.md\n" for n in range(count)), "d/2999.md": "Text\n"})
        return repo.rerunner("context", "--agent", agent, "--json")

    assert context(3000).json["agents"][0]["loaded"] == [handbook, "d/2999.md"]
    refused = context(3001)
    assert refused.code == 2 and f"{handbook}: the context has over 3,000 imports" in refused.err


@pytest.mark.parametrize(("unit", "size"), [("Some text.\n", 50_000_000), ("x", 5_000_000)])
def test_a_file_past_the_limit_is_skipped(repo, unit, size):
    found = reviewed(repo, {"CLAUDE.md": unit * (size // len(unit))}).json["findings"]
    assert [finding["check"] for finding in found] == ["size-limit"]
    assert loaded(repo) == []


@pytest.mark.parametrize("unit", FILLERS)
def test_a_huge_file_of_marks_still_loads_with_its_import(repo, unit):
    text = "@b.md\n\n```\n@c.md\n```\n\n[b](b.md)\n\n" + unit * (HUGE // len(unit))
    assert at_start(reviewed(repo, {"CLAUDE.md": text, "b.md": "B\n", "c.md": "C\n"})) == {
        "CLAUDE.md",
        "b.md",
    }


def test_a_yaml_alias_bomb(repo):
    assert reviewed(repo, rule(f'l0: &l0 ["src/**"]\n{BOMB}paths: *l40')).code == 0
    assert (loaded(repo), loaded(repo, "--touch", "src/a.ts")) == ([], [RULE])


def test_yaml_nested_too_deep_is_unreadable(repo):
    assert reviewed(repo, rule(f"paths:\n  - {'[' * 30_000}")).json["findings"][0]["path"] == RULE


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (rule(f'paths: "{"{a,b}" * 40}"'), RULE),
        (rule(f'paths: "{"{a}" * 20_000}"'), RULE),
        (rule("paths:\n" + "".join(f"  - x{n}{'{a,b}' * 9}\n" for n in range(1000))), RULE),
        (excludes("{a,b}" * 40), "claudeMdExcludes"),
        ({"CLAUDE.md": " ".join(f"@{n}" for n in range(400_000))}, "CLAUDE.md"),
    ],
    ids=["braces", "single braces", "many braces", "excludes", "imports"],
)
def test_a_bomb_is_refused_by_name(repo, files, named):
    result = reviewed(repo, files)
    assert result.code == 2
    assert f"{named}: " in result.err


@pytest.mark.parametrize("pattern", ["**/" + "*a" * 40 + "*b", "**/a*/" * 40 + "b"], ids=["stars", "folders"])
def test_a_backtracking_glob(repo, pattern):
    deep = "a/" * 60 + "a" * 200
    files = {**rule(f'paths: "{pattern}"'), **excludes(pattern), f"{deep}/CLAUDE.md": "Deep\n"}
    assert reviewed(repo, files).code == 0
    assert loaded(repo, "--touch", f"{deep}/x") == ["CLAUDE.md", f"{deep}/CLAUDE.md"]


@pytest.mark.parametrize(
    "text",
    [
        b"A\r\n\r\n@a.md\r\n",
        b"\xef\xbb\xbf@a.md\n",
        b"\xff\xc3( caf\xe9 @a.md\n",
        bytes(range(256)) + b"\n\n@a.md",
    ],
    ids=["crlf", "bom", "bad utf-8", "binary"],
)
def test_odd_bytes(repo, text):
    assert at_start(reviewed(repo, {"CLAUDE.md": text, "a.md": "A\n"})) == {"CLAUDE.md", "a.md"}


def test_odd_names(repo):
    rules = sorted(f".claude/rules/{name}.md" for name in ("a b", "q\"'", "new\nline", "été", "\udcff", "-x"))
    assert reviewed(repo, dict.fromkeys(rules, "Text\n")).code == 0
    assert loaded(repo) == rules


def test_an_import_from_a_submodule_is_not_called_missing(repo):
    sha = repo.commit({"CLAUDE.md": "Text\n"})
    repo.git("checkout", "-q", "-b", "feature")
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{sha},vendor")
    repo.commit({"CLAUDE.md": "@vendor/guide.md\n"})
    assert repo.rerunner("check", "--json").json["findings"] == []


def test_links_that_loop_or_leave_load_nothing(repo):
    (repo.path.parent / "outside.md").write_text("OUTSIDE\n")
    files = {
        "CLAUDE.md": "@loop.md @out.md @../outside.md\n",
        "loop.md": Link("loop.md"),
        "out.md": Link("../outside.md"),
        ".claude/rules/self": Link("."),
        ".claude/rules/up": Link("../../.."),
        ".claude/skills/s": Link("s"),
    }
    result = reviewed(repo, files)
    assert result.code == 0
    assert "OUTSIDE" not in result.out
    assert loaded(repo) == ["CLAUDE.md"]
