"""What Claude Code's reader trips on, as `check` and `context` tell it."""

import json

import pytest

RULE, SKILL, SUBAGENT = ".claude/rules/r.md", ".claude/skills/s/SKILL.md", ".claude/agents/a.md"
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"


def headed(header):
    return f"---\n{header}\n---\nBody\n"


def findings(repo, files):
    repo.pull_request({"README.md": "Text\n"}, files)
    return repo.rerunner("check", "--agent", "claude-code", "--json").json["findings"]


def items(repo, files):
    repo.write(files)
    (context,) = repo.rerunner("context", "--agent", "claude-code", "--json").json["agents"]
    return {item["path"]: item for item in context["items"]}


def pinned(model):
    return {".claude/settings.json": json.dumps({"model": model})}


def test_rules_that_are_misread(repo):
    # The text, whether it blocks, the line, and what the message says.
    faults = [
        (headed('paths:\n  - "src/**'), True, 3, "now always on"),
        (headed("paths:\n  - **/*.ts"), True, 3, "now always on"),
        (headed('paths:"src/**"'), True, 2, "now always on"),
        (headed('paths: "a", "b"'), True, 2, "now always on"),
        (headed("paths: {src,lib}"), True, 2, "now always on"),
        (headed("description: a --- b\npaths: src/**"), True, 2, "inside this line"),
        ("\n" + headed("paths: src/**"), True, 2, "very top"),
        ("---\npaths: src/**\n\nBody\n", True, 1, "never closed"),
        (headed("paths: src/**").replace("\n", "\r"), True, 1, "lone CR"),
        (headed('paths: ["src/**"'), True, 2, "never loads"),
        (headed("paths: [**/*.ts]"), True, 2, "never loads"),
        (headed("paths: **/*.ts # why"), True, 2, "never loads"),
        (headed("title: T\nglobs: src/**"), False, 3, "not `globs`"),
        (headed("paths: ./src/*.ts"), False, 2, "never loads"),
        (headed('description: "a" b'), False, 2, "either way"),
    ]
    files = {f".claude/rules/{n}.md": fault[0] for n, fault in enumerate(faults)}
    found = {finding["path"]: finding for finding in findings(repo, files)}
    for path, (text, blocking, line, words) in zip(files, faults, strict=True):
        assert (found[path]["blocking"], found[path]["line"]) == (blocking, line), text
        assert words in found[path]["message"], text


def test_loose_yaml_that_is_read_as_meant_is_silent(repo):
    headers = ["paths: **/*.ts", "description: Use when: x\npaths: src", "paths:\n\t- src", "paths: [a-c].ts"]
    texts = [*map(headed, headers), headed("paths:"), "No header\n", "---\nA note.\n---\n"]
    texts.append("An example:\n\n```\n---\npaths: src/**\n---\n```\n")
    assert findings(repo, {f".claude/rules/{n}.md": text for n, text in enumerate(texts)}) == []


@pytest.mark.parametrize(
    ("path", "content", "blocking", "words"),
    [
        (SKILL, headed('description: "a" b\nmodel: opus'), True, "loses `description`, `model`"),
        (SKILL, headed('name: "a" b'), False, "No field that matters"),
        (SKILL, headed(f"description: {'d' * 1600}"), False, "the last 64"),
        (SUBAGENT, headed("name: a\ndescription: b\nstray"), True, "not offered"),
        (SUBAGENT, headed("description: b"), False, "no `name`"),
        ("CLAUDE.md", b"x" * (4 * 1024 * 1024 + 1), True, "all of it is lost"),
        ("app/CLAUDE.md", ("x" * 1999 + "\n") * 100, False, "from about line 76"),
        ("CLAUDE.md", "Text\n".encode("utf-16"), False, "UTF-16"),
        ("CLAUDE.md", LFS_POINTER, False, "LFS pointer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_lost(repo, path, content, blocking, words):
    (finding,) = (finding for finding in findings(repo, {path: content}) if words in finding["message"])
    assert (finding["path"], finding["blocking"]) == (path, blocking)


def test_punctuation_after_an_import_that_is_not_markdown(repo):
    (finding,) = findings(repo, {"CLAUDE.md": "See @package.json.\n", "package.json": "{}\n"})
    assert (finding["target"], finding["blocking"]) == ("package.json", False)
    assert "punctuation" in finding["message"]


# The counts are those that the real agent gave for these files.
@pytest.mark.parametrize(
    ("model", "described", "characters"),
    [
        ("sonnet", 45, 150_000),
        ("claude-opus-4-7", 45, 150_000),
        ("claude-sonnet-4-6", 1, 40_000),
        ("claude-sonnet-4-5[1m]", 65, 200_000),
    ],
)
def test_the_pinned_model_sets_the_cuts(repo, model, described, characters):
    skills = {f".claude/skills/s{n:03}/SKILL.md": headed(f"description: {'d' * 500}") for n in range(100)}
    found = items(repo, {**skills, **pinned(model), "app/CLAUDE.md": "zq\n" * 70_000})
    assert [path for path in skills if found[path]["start_tokens"] > 100] == list(skills)[:described]
    assert (found["app/CLAUDE.md"]["truncated"], found["app/CLAUDE.md"]["tokens"]) == (True, characters // 4)


def test_a_file_that_does_not_load_says_why(repo):
    reasons = {
        "claude.md": "CLAUDE.md",
        ".claude/rules/x.mdc": ".md",
        ".claude/skills/a/b/SKILL.md": "SKILL.md",
        "guide.mdx": "extension",
        "5.md": "imports deep",
    }
    chain = {f"{n}.md": f"@{n + 1}.md\n" for n in range(1, 5)}
    found = items(
        repo, {**dict.fromkeys(reasons, "Text\n"), **chain, "CLAUDE.local.md": "@1.md @guide.mdx\n"}
    )
    for path, words in reasons.items():
        assert found[path]["when"] == "never"
        assert words in found[path]["why"]
