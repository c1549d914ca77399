"""The loader against the real Gemini CLI, on random trees."""

import json
import posixpath
import random

import pytest

from tests.support.random_trees import DIRECTORIES, PLACES, SOURCES, assert_the_probe_agrees, relative, seeds
from tests.support.repos import Link

pytestmark = pytest.mark.heavy

SHARES = {
    "GEMINI.md": 0.6,
    **dict.fromkeys(("AGENTS.md", "docs/rules.md", ".gemini/GEMINI.md", "gemini.md"), 0.3),
    **dict.fromkeys(("a.md", "b.md", "docs/c.md", "docs/d.txt", "LICENSE", "_e.md", "été.md"), 0.3),
}
HEADERS = [
    *["---\nname: %\ndescription: Use it.\n---\n"] * 4,
    *("---\nname: %\n---\n", "---\ndescription: Use it.\n---\n", "\n---\nname: %\ndescription: x\n---\n", ""),
    *("---\nname: %\ndescription: When: a: b\n---\n", "---\nName: '%'\nDescription: x\n---\n"),
    *("---\nname: %\ndescription:\n---\n", "---\nname: a:%\ndescription: >\n  x\n---\n"),
    *("\ufeff---\r\nname: %\r\ndescription: x\r\n---\r\n", "---\nname: %\ndescription: x\ncolor: red\n---\n"),
]
NAMES = ["one", "two", "three"]


def text(chance, path, paths):
    if chance.random() < 0.04:
        return chance.choice(["", " \n"])
    targets = chance.choices([*paths, "missing.md", "docs"], k=chance.choice([0, 1, 2, 3]))
    written = [chance.choice([relative(target, path)] * 4 + [target]) for target in targets]
    blocks = [f"In {path}.", *(chance.choice(PLACES).replace("%", f"@{each}") for each in written)]
    blocks += ["A stray ` here."] * chance.choice([0, 0, 0, 2])
    chance.shuffle(blocks)
    whole = "\n\n".join(blocks) + "\n"
    return "\ufeff" * (chance.random() < 0.1) + whole.replace("\n", chance.choice(["\n"] * 9 + ["\r\n"]))


def settings(chance):
    names = chance.choice(["AGENTS.md", ["AGENTS.md", "docs/rules.md"], ["./.gemini/GEMINI.md"], []])
    context = {"fileName": names, "importFormat": chance.choice(["tree", "tree", "flat"])}
    return json.dumps({"context": context, "skills": {"disabled": chance.choice([[], ["ONE"]])}})


def random_tree(chance, cwd):
    paths = [
        posixpath.join(directory, name)
        for directory in DIRECTORIES
        for name, share in SHARES.items()
        if chance.random() < share
    ]
    links = chance.sample(paths, chance.choice([0, 2, 4]))
    real = [path for path in paths if path not in links]
    files = {path: text(chance, path, paths) for path in real}
    files |= {path: Link(relative(chance.choice(real), path)) for path in links}
    files |= {path: f"source {path}\n" for path in SOURCES}
    layouts = (".gemini/skills/%/SKILL.md", ".agents/skills/%/SKILL.md", ".agents/skills/x/%/SKILL.md")
    for layout in (*layouts, ".gemini/agents/%-agent.md"):
        for name in chance.sample(NAMES, chance.randint(0, 2)):
            path = posixpath.join(chance.choice(["", cwd]), layout.replace("%", name))
            files[path] = chance.choice(HEADERS).replace("%", name if layout in layouts else f"{name}-agent")
    for name, content, share in (
        (".gemini/settings.json", settings(chance), 0.7),
        (".geminiignore", "web/\n", 0.3),
    ):
        if chance.random() < share:
            files[posixpath.join(chance.choice(["", cwd, cwd]), name)] = content
    return files


@seeds("0")
def test_the_real_agent_loads_what_was_predicted(repo, seed):
    chance = random.Random(seed)
    cwd, touch = chance.choice(["", "", "app", "app/web"]), chance.sample(SOURCES, chance.randint(1, 4))
    assert_the_probe_agrees(repo, "gemini", random_tree(chance, cwd), random_tree(chance, cwd), cwd, touch)
