"""`rerunner check` on both sides, beside two context linters on one. They install into .tools/peers.

Then `rerunner check` alone, with ever more tasks.

Usage: python benchmarks/check_speed.py [--repeats N] [--big REPOSITORY]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PEERS = Path(__file__).resolve().parents[1] / ".tools" / "peers"
COMMANDS = {
    "rerunner": [Path(sys.executable).with_name("rerunner"), "check", "--base", "HEAD~1"],
    "agnix": [PEERS / "bin" / "agnix", "."],
    "skillsaw": [PEERS / "bin" / "skillsaw", "lint", "."],
}
HANDBOOK = {
    "CLAUDE.md": "# Shop\n\nRun `tools/test.sh` first.\n\n@docs/testing.md\n",
    "docs/testing.md": "# Testing\n\nOne test for each behaviour.\n",
    "tools/test.sh": "exit 0\n",
    ".claude/settings.json": '{"model": "sonnet"}\n',
    ".mcp.json": '{"mcpServers": {"docs": {"command": "sh", "args": ["tools/test.sh"]}}}\n',
    ".claude/rules/api.md": '---\npaths: ["apps/**/*.ts"]\n---\nAnswer in JSON.\n',
    ".claude/skills/ship/SKILL.md": "---\nname: ship\ndescription: Use to ship a version.\n---\nTag it.\n",
}


def make_repository(root, files, context_files, env):
    """Two commits. The second renames an imported file, which is the one fault to find."""
    tree = dict(HANDBOOK)
    for n in range(context_files):
        name = ("CLAUDE.md", "AGENTS.md")[n % 2]
        tree[f"apps/a{n % 50}/part{n // 50}/{name}"] = f"# Part {n}\n\n- Keep amounts in cents.\n"
    for n in range(files - len(tree)):
        tree[f"apps/a{n % 50}/part{n // 50 % 20}/f{n}.ts"] = f"export const v = {n};\n"
    commit = "commit refs/heads/main\ncommitter B <b@example.invalid> 1700000000 +0000\ndata 1\nc\n"
    stream = commit + "".join(
        f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in tree.items()
    )
    stream += f"{commit}R docs/testing.md docs/guides/testing.md\n"
    root.mkdir()
    steps = "git init -qb main; git fast-import --quiet; git reset -q --hard; sleep 1; git status -s"
    subprocess.run(["sh", "-ec", steps], cwd=root, env=env, input=stream.encode(), check=True)
    return root


def measure(command, root, env):
    """Seconds, peak memory in MB, the exit code, and seconds of CPU."""
    started = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=root, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    cpu = usage.ru_utime + usage.ru_stime
    return time.perf_counter() - started, usage.ru_maxrss / 1000, process.returncode, cpu


def cell(name, results):
    seconds, memory, _, cpu = map(statistics.median, zip(*results, strict=True))
    return f"{name} {seconds:5.2f} s ({cpu:4.2f} s CPU) {memory:3.0f} MB"


def compare(label, root, env, repeats):
    # In turns, so that a busy moment falls on all alike. The first round only warms the caches.
    rounds = [{name: measure(c, root, env) for name, c in COMMANDS.items()} for _ in range(repeats + 1)][1:]
    if any(each["rerunner"][2] != 1 for each in rounds):
        sys.exit("rerunner did not block on the broken import")
    cells = (cell(name, [each[name] for each in rounds]) for name in COMMANDS)
    print(f"{label:34}", "   ".join(cells), flush=True)


def time_tasks(root, env, repeats):
    """Five agents, and each task in a folder of its own that has a handbook. One has a new file."""
    agents = "".join(f'[custom_agent.{name}]\ncommand = "true"\n' for name in "abcde")
    for n in range(1000):
        (root / f"p{n}").mkdir()
        (root / f"p{n}/CLAUDE.md").write_text(f"Package {n}.\n")
    subprocess.run(["git", "add", "."], cwd=root, env=env, check=True)
    (root / "p0/main.py").write_text("print()\n")
    for count in (10, 100, 1000):
        tasks = (f'[[task]]\nid = "t{n}"\nprompt = "x"\ncheck = "true"\ncwd = "p{n}"\n' for n in range(count))
        (root / "rerunner.toml").write_text(f"agents = {list('abcde')}\n{agents}{''.join(tasks)}")
        results = [measure(COMMANDS["rerunner"], root, env) for _ in range(repeats)]
        print(f"{f'{count:,} tasks':34}", cell("rerunner", results), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--big", type=Path, help="also time this repository; its last commit must block")
    args = parser.parse_args()
    if not COMMANDS["skillsaw"][0].exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([PEERS / "bin/pip", "install", "-q", "agnix==0.59.3", "skillsaw==0.22.0"], check=True)
    with tempfile.TemporaryDirectory() as name:
        env = {"PATH": os.environ["PATH"], "HOME": name, "CI": "true"}
        if args.big:
            compare(args.big.name, args.big, env, args.repeats)
        for files, context_files in ((10, 0), (50_000, 200), (50_000, 2_000)):
            # In a process of its own: a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as builder:
                root = builder.submit(
                    make_repository, Path(name, str(context_files)), files, context_files, env
                )
            compare(f"{files:,} files, {context_files:,} nested context", root.result(), env, args.repeats)
        time_tasks(make_repository(Path(name, "tasks"), 10, 0, env), env, args.repeats)


if __name__ == "__main__":
    main()
