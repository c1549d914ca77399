"""The loader against the real Codex, on random trees."""

import random

import pytest

from tests.support.random_trees import assert_the_probe_agrees, seeds
from tests.support.repos import Link

pytestmark = pytest.mark.heavy

DIRECTORIES = ("", "a/", "a/b/", "z/")
HEADERS = (
    "description: Does it.",
    "description: Use when: asked",
    "license: MIT",
    "description: x\nt: [a\n b: {",
)


def random_tree(rng):
    files = {f"{directory}file.txt": "x\n" for directory in DIRECTORIES}
    for number, directory in enumerate(DIRECTORIES):
        for name in ("AGENTS.md", "AGENTS.override.md", "TEAM.md"):
            path = directory + name
            if rng.random() < (0.25 if "override" in name else 0.7):
                long = f"{path}\n" + rng.choice(["text\n", "日本\r\n"]) * rng.randrange(1000, 5000)
                files[path] = rng.choice(
                    [f"Rules of {path}\n", f"\ufeff{path}", long, long, "", " \n", Link("gone")]
                )
        if rng.random() < 0.4:
            limit = f"project_doc_max_bytes = {rng.choice([500, 20_000, 70_000])}"
            lines = [limit, 'project_doc_fallback_filenames = ["TEAM.md"]']
            files[f"{directory}.codex/config.toml"] = "\n".join(rng.sample(lines, rng.randint(1, 2)))
        if rng.random() < 0.6:
            folder = rng.choice([".agents/skills", ".codex/skills", ".agents/skills/group", ".claude/skills"])
            text = f"---\nname: s{number}\n{rng.choice(HEADERS)}\n---\nBody\n"
            files[f"{directory}{folder}/s{number}/SKILL.md"] = text
    return files


@seeds("0")
def test_the_real_agent_loads_what_was_predicted(repo, seed):
    rng = random.Random(seed)
    base, head = random_tree(rng), random_tree(rng)
    assert_the_probe_agrees(repo, "codex", base, head, cwd=rng.choice(["", "a", "a/b", "a/b"]))
