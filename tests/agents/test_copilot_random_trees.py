"""The loader against the real Copilot CLI, on random trees."""

import json
import posixpath
import random
import re

import pytest

from tests.support.random_trees import (
    DIRECTORIES,
    FENCES,
    HEADERS,
    PATTERNS,
    PLACES,
    SOURCES,
    assert_the_probe_agrees,
    relative,
    seeds,
)
from tests.support.repos import Link

pytestmark = pytest.mark.heavy

RULES = [
    *(f".github/instructions/{name}.instructions.md" for name in ("a", "b", "deep/c", ".d", "e f")),
    *(".github/instructions/G.INSTRUCTIONS.MD", ".github/instructions/plain.md"),
    *(f".claude/rules/{name}" for name in ("one.md", "deep/two.md", ".dot.md", "UPPER.MD", "cursor.mdc")),
]
# Each file has one of its spellings, as it would on a file system that ignores case.
SHARES = {
    (".github/copilot-instructions.md",) * 5 + (".github/Copilot-Instructions.md",): 0.5,
    ("AGENTS.md", "AGENTS.md", "agents.md"): 0.4,
    ("CLAUDE.md", "CLAUDE.md", "Claude.md"): 0.3,
    **{(name,): 0.25 for name in ("GEMINI.md", ".claude/CLAUDE.md", *RULES)},
    **{(name,): 0.1 for name in ("CLAUDE.local.md", "AGENTS.override.md", ".github/prompts/p.prompt.md")},
    **{(name,): 0.25 for name in ("a.md", ".github/b.md", "docs/c.md", "docs/d.txt", "LICENSE", "été.md")},
}
MORE_PATTERNS = ["**/*.{ts,tsx}", "**/*.py,**/*.js", "./app/**", "**/*.*", "**/*.ts, **", "!*.ts", "**.ts"]
MORE_FIELDS = ["excludeAgent: coding-agent", "excludeAgent: [code-review]", "description: Types."]
OFFER_LAYOUTS = [
    *(f"{home}/skills/%/SKILL.md" for home in (".github", ".agents", ".claude")),
    *(".github/skills/group/%/SKILL.md", ".agents/skills/one/%/SKILL.md", ".github/skills/%/skill.md"),
    *(".claude/commands/%.md", ".claude/commands/group/%.md", "extra/%/SKILL.md"),
    *(".github/agents/%-agent.agent.md", ".github/agents/deep/%-agent.md", ".claude/agents/%-agent.md"),
]
OFFER_HEADERS = [
    *["name: %\ndescription: #", "description: #"] * 8,
    *("name: %", "name: My %\ndescription: #", "name: _%\ndescription: #", "description: When: #"),
    *("description: >\n  #", 'description: "#\nand more"', "description: #" + "x" * 1024, "description:"),
    *(f"description: #\n{line}" for line in ("argument-hint: [a]", "tools: [a, b]", "tools: 3", "model: x")),
    *(f"description: #\n{key}" for key in ("disable-model-invocation: true", "infer: false", "x: [a")),
    *(f"description: #\n{key}" for key in ("user-invocable: false", "description: again", "color: red")),
]


def marker(path):
    return f"MARK_{path.encode().hex()}_END"


def as_saved(chance, text):
    return "\ufeff" * (chance.random() < 0.1) + text.replace("\n", chance.choice(["\n"] * 9 + ["\r\n"]))


def text(chance, path, paths):
    if chance.random() < 0.03:
        return chance.choice(["", " \n"])
    header = ""
    if chance.random() < (0.85 if path.endswith(tuple(RULES)) else 0.1):
        source = re.sub("%", lambda _: chance.choice(PATTERNS + MORE_PATTERNS * 2), chance.choice(HEADERS))
        source = source.replace("paths", chance.choice(["applyTo", "applyTo", "paths"]))
        source += f"\n{chance.choice(MORE_FIELDS)}" * (chance.random() < 0.25)
        header = chance.choice(FENCES).replace("%", source)
    targets = chance.choices([*paths, "missing.md", "docs"], k=chance.choice([0, 0, 1, 2, 3]))
    written = [chance.choice([relative(target, path)] * 4 + [target]) for target in targets]
    imports = [chance.choice(PLACES).replace("%", f"@{each}") for each in written]
    return as_saved(chance, header + "\n\n".join([marker(path), *imports]) + "\n")


def offer(chance, path, name):
    header = chance.choice(OFFER_HEADERS).replace("%", name).replace("#", marker(path))
    return as_saved(chance, chance.choice([*FENCES, "%\n"]).replace("%", header) + f"Body of {path}.\n")


def random_tree(chance):
    paths = [
        posixpath.join(directory, chance.choice(names))
        for directory in DIRECTORIES
        for names, share in SHARES.items()
        if chance.random() < share
    ]
    links = chance.sample(paths, chance.choice([0, 2, 4]))
    real = [path for path in paths if path not in links]
    files = {path: text(chance, path, paths) for path in real}
    files |= {path: Link(relative(chance.choice(real), path)) for path in links}
    files |= {path: f"source {path}\n" for path in SOURCES}
    for layout in OFFER_LAYOUTS:
        for name in chance.sample(["one", "two", "three", "four"], chance.randint(0, 2)):
            path = posixpath.join(chance.choice(["", "", *DIRECTORIES]), layout.replace("%", name))
            files[path] = offer(chance, path, name + "-agent" * ("-agent" in layout))
    if chance.random() < 0.6:
        settings = json.dumps({"skillDirectories": chance.choice([["extra"], ["./app/extra"], "extra"])})
        path = posixpath.join(chance.choice(["", "", "app"]), ".github/copilot/settings.json")
        files[path] = as_saved(chance, chance.choice(["", "", "", "// Ours.\n"]) + settings)
    return files


@seeds("0")
def test_the_real_agent_loads_what_was_predicted(repo, seed):
    chance = random.Random(seed)
    cwd, touch = chance.choice(["", "", "app", "app/web"]), chance.sample(SOURCES, chance.randint(1, 4))
    assert_the_probe_agrees(repo, "copilot", random_tree(chance), random_tree(chance), cwd, touch)
