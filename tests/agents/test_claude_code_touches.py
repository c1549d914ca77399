"""A run's `touched` against the rules that the real Claude Code loaded. Each step has a folder of its own."""

import json

from tests.support import suites

COMMANDS = [
    *("cat %/f", "cat -n '%/f'", "nl %/f", "head -n 1 %/f", "tail -1 %/f", "sed -n '1,5p' %/f"),
    *("grep -n -i x %/f", "grep -A 3 'x' %/f", "rg x %/f"),
    *("sed -i s/x/y/ %/f", "sed -n /x/p %/f", "grep -c x %/f", "grep -r x %/f", "grep absent %/f"),
    *("rg x %/sub", "cat %/gone", "head -c 1 %/f", "cat %/f | head"),
]
STEPS = [
    *({"shell": command} for command in COMMANDS),
    *({"read": f"%/{name}"} for name in ("f", "gone", "denied")),
    {"write": "%/new", "text": "x"},
    {"tool": "Edit", "input": {"file_path": "%/f", "old_string": "x", "new_string": "y"}},
    {"tool": "Edit", "input": {"file_path": "%/f", "old_string": "absent", "new_string": "y"}},
    {"shell": "cd elsewhere"},
    {"shell": "cat %/f"},
]


def test_a_file_counts_as_touched_only_if_that_loads_its_rule(repo):
    folders = [f"d{number}" for number in range(len(STEPS))]
    files = {".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(**/denied)"]}})}
    for folder in folders:
        files |= dict.fromkeys((f"{folder}/{name}" for name in ("f", "denied", "sub/f")), "x\n")
        files[f"elsewhere/{folder}/f"] = "x\n"
        files[f".claude/rules/{folder}.md"] = f"---\npaths: /{folder}/**\n---\nRule of {folder}\n"
    steps = [
        json.loads(json.dumps(step).replace("%", folder)) for step, folder in zip(STEPS, folders, strict=True)
    ]
    suites.propose(repo, suites.suite(max_turns=99, max_budget_usd=100), files)

    (run,) = suites.runs(
        suites.run(repo, suites.script(repo, {"when": "very brief", "steps": steps})), "head"
    )

    rules = {file["path"] for file in run["loaded"]} - {"CLAUDE.md"}
    assert {f".claude/rules/{path.split('/')[0]}.md" for path in run["touched"]} == rules
    assert len(rules) == 13
