"""The loader against the real OpenCode, on random trees."""

import json
import posixpath
import random

import pytest

from tests.support.random_trees import assert_the_probe_agrees, relative, seeds
from tests.support.repos import Link

pytestmark = pytest.mark.heavy

DIRECTORIES = ["", "app", "app/web", "app/web/ui", "lib"]
NAMES = ["AGENTS.md", "CLAUDE.md", "CONTEXT.md", "agents.md", ".claude/CLAUDE.md", "AGENTS.override.md"]
DOCUMENTS = ["a.md", "docs/b.md", "docs/.c.md", "docs/deep/d.md", ".cursor/rules/e.mdc", "F.MD"]
ENTRIES = [
    *(
        "a.md",
        "./a.md",
        "docs",
        "docs/",
        "docs/*",
        "docs/**",
        "**/d.md",
        "docs/*.md",
        "{a,docs/b}.md",
        "?.MD",
    ),
    *("*/AGENTS.md", "**/*.mdc", "gone.md", "../a.md", "docs/[a-c].md", "CLAUDE.md", "app/**/b.md"),
]
CONFIGS = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json"]
SKILLS = [
    ".opencode/skills",
    ".opencode/skill/group",
    ".claude/skills",
    ".agents/skills/.x",
    ".opencode/skills/.x",
]
HEADERS = [
    *["name: %\ndescription: Does it."] * 4,
    *("name: %", "description: x", "name: %\ndescription: Use when: x", "name: %\ndescription: [a"),
    *("name: %\ndescription: 5", "name: %\ndescription: x\nallowed-tools: a: b", "name: %\ndescription: ''"),
]
AGENTS = [
    "description: x",
    "mode: subagent",
    "mode: primary",
    "description: a: b",
    "hidden: true\nmode: subagent",
]


def random_files(seed):
    draw = random.Random(seed)
    files = {"shared.txt": "Shared.\n"}
    for number, directory in enumerate(DIRECTORIES):
        here = {"x.txt": "x\n", **{name: "Text.\n" for name in DOCUMENTS if draw.random() < 0.5}}
        for name in draw.sample(NAMES, draw.randint(0, 3)):
            link = Link(relative("shared.txt", posixpath.join(directory, name)))
            here[name] = draw.choice([*["Rules. @a.md\n"] * 5, "", "\n", link, Link("gone")])
        if draw.random() < 0.5:
            denied = (
                {"permission": {"skill": {f"s{draw.randrange(3)}*": "deny"}}} if draw.random() < 0.3 else {}
            )
            here[draw.choice(CONFIGS)] = json.dumps({"instructions": draw.sample(ENTRIES, 3), **denied})
        for name, folder in zip((f"s{number}a", f"s{number}b"), draw.sample(SKILLS, 2), strict=True):
            here[f"{folder}/{name}/SKILL.md"] = (
                f"---\n{draw.choice(HEADERS).replace('%', name)}\n---\nBody.\n"
            )
        here[f".opencode/agents/h{number}.md"] = f"---\n{draw.choice(AGENTS)}\n---\nHelp.\n"
        if draw.random() < 0.2:
            here[".opencode/agent/build.md"] = f"---\ndescription: x\n---\nBuild in place {number}.\n"
        files |= {posixpath.join(directory, name): value for name, value in here.items()}
    return files


@seeds("0")
def test_the_real_agent_loads_what_was_predicted(repo, seed):
    draw = random.Random(seed)
    base, head = random_files(f"base of {seed}"), random_files(f"head of {seed}")
    touch = [posixpath.join(directory, "x.txt") for directory in draw.sample(DIRECTORIES, 2)]
    assert_the_probe_agrees(repo, "opencode", base, head, draw.choice(DIRECTORIES[:3]), touch)
