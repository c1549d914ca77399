"""The examples that end each command's `--help`."""

EXAMPLES = {
    "init": ("rerunner init", "rerunner init --forge gitlab"),
    "doctor": ("rerunner doctor",),
    "mine": ("rerunner mine --limit 5 --setup 'npm ci'", "rerunner mine --review"),
    "context": ("rerunner context", "rerunner context --cwd packages/api --touch src/api/health.ts"),
    "check": ("rerunner check --base main", "rerunner check --audit", "rerunner check --fix"),
    "run": ("rerunner run --dry-run", "rerunner run --task account-export --runs 6 --root-cause"),
    "probe": ("rerunner probe --touch src/api/health.ts",),
    "demo": ("rerunner demo", "rerunner demo --out demo-report"),
    "ci": ("rerunner ci --out rerunner-report",),
    "merge": ("rerunner merge shards/1 shards/2 --out report",),
    "report": ("rerunner report out/report.json --format junit",),
    "view": ("rerunner view", "rerunner view out"),
    "triage": ("rerunner triage --check unit --signature ECONNRESET --past history.json",),
    "mcp": ("rerunner mcp",),
    "repro": ("rerunner repro run --base main --test-file tests/test_dates.py", "rerunner repro detect"),
    "validate": ("rerunner validate", "rerunner validate ci/suite.toml --json"),
    "install": ("rerunner install", "rerunner install --dir .tools"),
    "completion": ("rerunner completion fish > ~/.config/fish/completions/rerunner.fish",),
}


def epilog(command: str) -> str:
    return "\n  ".join(["examples:", *EXAMPLES[command]])
