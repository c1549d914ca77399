"""Seeded repositories, rich in whatever decides what Claude Code loads, and a probe of any such pair."""

import json
import os
import posixpath
import random
import re
from dataclasses import dataclass

import pytest

from tests.support.repos import Link

DIRECTORIES = ["", "app", "app/web", "lib", "src"]
SOURCES = ["x.ts", "src/a.ts", "src/api/B.TS", "src/[id]/p.tsx", "app/src/c.ts", "app/web/d.js", "lib/e.py"]
INSTRUCTIONS = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]
AGENTS_MD = ["AGENTS.md", ".claude/AGENTS.md"]
LOOKALIKES = ["claude.md", "AGENTS.override.md", ".claude/CLAUDE.local.md", ".claude/rules/cursor.mdc"]
RULES = ["one.md", "two.md", "deep/three.md", ".dot.md", "README.md", "UPPER.MD"]
DOCUMENTS = [
    *("a.md", "b.md", "docs/c.md", "docs/d.md", "docs/e.txt", "docs/f.MD", "docs/g.mdx", "h.json", "i.jsonc"),
    *("LICENSE", "my notes.md", "pkg/__init__.py", "été.md", "_j.md", "k_l_m.md", ".env", "scope/pkg"),
]
# What stands around an import, which is at the %.
PLACES = [
    *["%", "See % for more.", "- %"] * 6,
    *("See %.", "%, then", "(see %)", "(%)", '"%"', "see:%", "dev%", "\\%", "%#part", "%:12", "%。", "%?!"),
    *("**%**", "*%*", "_%_", "~~%~~", "`%`", "`x`%", "`a % b`", "<b>%</b>", "[%](x)", "[x](%)", "![%](x)"),
    *("# %", "% \n===", "> %", "> - %", "1. %", "- [ ] %", "- a\n  - %", "- a\n\n  %", "- **%**", "- `%`"),
    *("- `npm i % now`", "- a <!-- % -->", "- a\n\n- `b % c`", "- a\n  ```\n  %\n  ```", "- > %", "- # %"),
    *("```\n%\n```", "~~~\n%\n~~~", "    %", "text\n    %", "\t%", "a\t%", "a\u00a0%", "a  \n%", "%\\\nb"),
    *("<div>\n%\n</div>", "<div>\n\n%\n\n</div>", "<important>\n%\n</important>", "text\n<x>\n%"),
    *("<!-- % -->", "<!-- a --> %", "a <!-- % --> b", "<!--\n\n%\n\n-->", "[ref]: %", "https://x.test/%"),
    *("| a | b |\n|---|---|\n| % | c |", "|a|b|\n|-|-|\n|%|c|", "a &amp; %", "a * % * b", "[a] %", "<%>"),
]
PATTERNS = [
    *("*.ts", "src", "src/", "src/**", "src/*", "/src/**", "src/**/*.ts", "**/*.ts", "./src/*.ts", "**"),
    *("**/*", "*", "*.{js,py}", "{app,lib}/**", "app/**/*", "web/**", "**/api/**", "SRC/API/*", "?.ts"),
    *("src/[id]/*", "src/\\[id\\]/*", "[a-c].ts", "[!a].ts", "+(a|c).ts", "!src/api/**", "!**/a.ts"),
    *("*.py, *.js", "*.py *.js", "{src/{a,b},x}.ts", "{x}.ts", "src/**.ts", "app/*/d.js", "#x", "/x.ts"),
]
# Each % is a pattern.
HEADERS = [
    *['paths:\n  - "%"', "paths:\n  - '%'\n  - '%'", "paths: %", "paths: ['%', '%']"] * 4,
    *("paths:\n  - %", "paths: [%]", 'paths: ["%"', 'paths: "%', 'paths: "%", "%"', 'paths:"%"', "paths:"),
    *("paths: []", "paths: 5", "paths: {a: b}", "globs: %", "Paths: %", "paths:\n\t- '%'", "paths:\n- '%'"),
    *("paths: '%'\npaths: '%'", "description: Use when: x\npaths: '%'", 'description: "a" b\npaths: %'),
    *("stray\npaths: '%'", "description: a --- b\npaths: '%'", "paths: |\n  %\n  %", "paths: % # why"),
    *("paths:\n    - '%'\n  - '%'", "paths: [['%'], 5]", "title: a: b\npaths: ['%', '%']", "# c\npaths: %"),
]
FENCES = [*["---\n%\n---\n"] * 12, "\n---\n%\n---\n", "---\n%\n", "--- \n%\n--- \n", "---\n\n%\n----\n"]
EXCLUDES = [
    *("**/app/CLAUDE.md", "app/CLAUDE.md", "**/CLAUDE.md", "**/claude.md", "**/AGENTS.md", "**/docs/**"),
    *("**/.claude/rules/**", "**/{a,b}.md", "**/lib/**", "**/*.local.md", "**/rules/*.md", "**/[a-c].md"),
]


@dataclass(frozen=True)
class RandomTree:
    files: dict
    cwd: str
    touch: list


def random_tree(seed):
    chance = random.Random(seed)
    cwd = chance.choice(["", "", "", "app", "app/web"])
    # AGENTS.md loads only where CLAUDE.md is rare.
    claude_share = chance.choice([0.05, 0.4, 0.4])
    shares = {
        **dict.fromkeys(INSTRUCTIONS, claude_share),
        **dict.fromkeys(AGENTS_MD, 0.35),
        **dict.fromkeys(LOOKALIKES, 0.05),
        **dict.fromkeys((f".claude/rules/{name}" for name in RULES), 0.2),
        **dict.fromkeys(DOCUMENTS, 0.25),
    }
    paths = [
        posixpath.join(directory, name)
        for directory in DIRECTORIES
        for name, share in shares.items()
        if chance.random() < share
    ]
    links = chance.sample(paths, chance.choice([0, 0, 2, 4]))
    real = [path for path in paths if path not in links]
    files = {path: _text(chance, path, paths) for path in real}
    files |= {path: Link(relative(chance.choice(real), path)) for path in links}
    files |= {path: f"source {path}\n" for path in SOURCES}
    if chance.random() < 0.2:
        folder = posixpath.join(chance.choice(DIRECTORIES), ".claude/rules/shared")
        files[folder] = Link(relative("shared", folder))
        files["shared/rule.md"] = _text(chance, "shared/rule.md", paths)
    if chance.random() < 0.4:
        name = chance.choice([".claude/settings.json", ".claude/settings.local.json"])
        files[posixpath.join(chance.choice(["", cwd]), name)] = json.dumps(_settings(chance))
    return RandomTree(files, cwd, chance.sample(SOURCES, chance.randint(0, 3)))


def seeds(default):
    """Runs a test for each of RERUNNER_SEEDS, which is a seed or a range."""
    first, _, last = os.environ.get("RERUNNER_SEEDS", default).partition("-")
    return pytest.mark.parametrize("seed", range(int(first), int(last or first) + 1))


def assert_the_probe_agrees(repo, agent, base, head, cwd, touch=()):
    """A probe tries two sides, so it takes two unrelated trees. Returns what it found."""
    repo.commit(base)
    repo.git("checkout", "-q", "-b", "feature")
    repo.git("rm", "-rq", ".")
    repo.commit(head)
    place = ["--agent", agent, "--cwd", cwd or ".", *(f"--touch={path}" for path in touch)]
    (probed,) = repo.rerunner("probe", "--json", *place).json["agents"]
    for side in ("base", "head"):
        found = (probed[side]["error"], probed[side]["disagreements"])
        assert found == (None, []), (side, found)
    return probed


def _settings(chance):
    settings = {"claudeMdExcludes": chance.sample(EXCLUDES, chance.randint(0, 2))}
    if chance.random() < 0.15:
        settings["enabledPlugins"] = {"cc-plugin-agents-md@builtin": False}
    if chance.random() < 0.1:
        settings["env"] = []
    return settings


def _text(chance, path, paths):
    marker = "MARK_" + re.sub(r"[^A-Za-z0-9]", "_", path) + "_END"
    if chance.random() < 0.04:
        return chance.choice(["", " \n", f"<!-- {marker} -->\n", f"---\ntitle: {marker}\n---\n"])
    header = ""
    if chance.random() < (0.75 if "rule" in path else 0.15):
        source = re.sub("%", lambda _: chance.choice(PATTERNS), chance.choice(HEADERS))
        header = chance.choice(FENCES).replace("%", source) + "\n"
    imports = [_import(chance, path, paths) for _ in range(chance.choice([0, 1, 1, 2, 3]))]
    text = header + "\n\n".join([marker, *imports]) + "\n"
    if chance.random() < 0.1:
        text = text.replace("\n", "\r\n")
    return "\ufeff" * (chance.random() < 0.05) + text


def _import(chance, path, paths):
    target = chance.choice([*paths, "missing.md", "docs"])
    near = relative(target, path)
    written = chance.choice([near, near, near, near, f"./{near}", target])
    written = written.replace(" ", chance.choice(["\\ ", "\\ ", " ", "%20"]))
    return chance.choice(PLACES).replace("%", f"@{written}")


def relative(target, path):
    return posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}")
