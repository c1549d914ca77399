import random
from dataclasses import replace

import pytest

from rerunner.agents.observation import Denial, LoadedFile
from rerunner.grading.behaviour import behaviour_of
from rerunner.grading.command_names import command_names
from rerunner.grading.evidence import RecordedCall, RunEvidence, ShellScript

NAMES = {
    "cd web && CI=1 pnpm lint --fix src/a.ts 2>&1 | tail -5; echo done": ["pnpm lint"],
    "pnpm --filter web run lint:css": ["pnpm lint:css"],
    "npm run -s build -- --watch; npm i left-pad; npm run test": ["npm run build", "npm install", "npm test"],
    "yarn workspace web test": ["yarn test"],
    "uv run --with rich pytest tests/a.py -k x": ["uv run pytest"],
    "uv run python -m pytest tests": ["uv run python -m pytest"],
    "uv pip install x; python3 -m pip install y": ["uv pip install", "python3 -m pip install"],
    "timeout 60 .venv/bin/python -m pytest -q": ["python -m pytest"],
    "npx -y prettier@3 --write README": ["npx prettier"],
    "bash -lc 'git -C web push origin main'": ["git push"],
    "make -C web -j4 lint test V=1; make": ["make lint", "make test", "make"],
    "pytest unit; rm notes; grep -r word src; biome src": ["pytest", "rm", "grep", "biome"],
    "ruff check .; go test ./...; cargo +nightly fmt": ["ruff check", "go test", "cargo fmt"],
    "docker compose -f a.yml up db; gh pr create": ["docker compose up", "gh pr create"],
    "python ./scripts/gen.py a; python -c 'x.y'; node /tmp/a.js": ["python scripts/gen.py", "python", "node"],
    "scripts/check.sh; ./gradlew test; sh ci/a.sh": ["./scripts/check.sh", "./gradlew test", "sh ci/a.sh"],
    "sudo apt-get install x; acme deploy prod": ["sudo", "apt-get install", "acme deploy"],
    "echo npm install; ls; cat > a <<EOF\ngit push\nEOF": [],
    "$TOOL run; export A=1": [],
}
EVIDENCE = RunEvidence(
    ending="finished",
    calls=(RecordedCall("Bash", "pnpm lint", "", False), RecordedCall("WebFetch", "https://a.b", "", True)),
    commands=(ShellScript("pnpm lint", False), ShellScript("git add . && git push", True)),
    tools={"Bash": 2, "WebFetch": 1},
    denials=(
        Denial("Bash", "git add . && git push", "rule", "Bash(git push:*)"),
        Denial("Read", ".env", "hook"),
        Denial("WebFetch", "https://a.b"),
    ),
    loaded=(LoadedFile("CLAUDE.md", "start"),),
    reads=("CLAUDE.md", "docs/api.md"),
    edits=("README.md", "src/api/a.ts", "src/api/b.ts"),
    skills=("api-design",),
)


@pytest.mark.parametrize("script", NAMES)
def test_a_command_is_named_by_its_program_and_subcommand(script):
    assert list(command_names(script)) == NAMES[script]


def test_any_words_get_one_line_names_or_none():
    draw, words = random.Random(0), " ".join(NAMES).split()
    for _ in range(2000):
        names = command_names(" ".join(draw.choices(words, k=draw.randint(0, 6))))
        assert all(name and name == name.strip() and "\n" not in name for name in names or ())


def test_every_kind_comes_from_the_evidence():
    assert behaviour_of(EVIDENCE) == {
        "command": ("pnpm lint",),
        "read": ("docs/api.md",),
        "edit": (".", "src/api"),
        "skill": ("api-design",),
        "tool": ("Bash",),
        "denial": (".env", "WebFetch", "git push"),
    }


def test_what_was_not_seen_whole_is_unknown():
    partial = replace(EVIDENCE, skills=None, cut=("reads",), commands=(ShellScript("if then (", False),))
    assert set(behaviour_of(partial)) == {"edit", "tool", "denial"}
    assert behaviour_of(replace(EVIDENCE, ending="crashed")) is None
