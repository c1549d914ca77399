"""Rerunner's own cost per run, beside a shell loop over `git worktree`, and its memory as runs grow.

Usage: python benchmarks/run_overhead.py [--repeats N]   (with `claude` on PATH; `make benchmarks`)
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path, PurePosixPath

import psutil

from rerunner.agents.claude_code import running
from rerunner.gateway.script import read_script
from rerunner.gateway.scripted import Scripted
from rerunner.gateway.server import Gateway

FILES, RUNS = 5000, 24
SUITE = """model = "sonnet"
[[task]]
id = "t"
prompt = "Do it."
check = "test -f done"
"""
SCRIPT = '[[rule]]\nsteps = [{shell = "touch done"}]\n'
LOOP = """set -e
for token in $TOKENS; do
  side=$([ "$side" = main ] && echo change || echo main)
  git worktree add -q --detach "$WORK/tree" $side
  (cd "$WORK/tree" && echo "Do it." | HOME=$(mktemp -d -p "$WORK") ANTHROPIC_API_KEY=$token \\
     claude -p --model sonnet \\
     --output-format stream-json --verbose --permission-mode bypassPermissions > "$WORK/log" && test -f done)
  git worktree remove --force "$WORK/tree"
done"""


def make_repository(root, files, env):
    words = random.Random(1)
    for number in range(files):
        path = root / f"src/m{number % 100}/f{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{words.getrandbits(48)} = {line}\n" for line in range(220)))
    (root / "rerunner.toml").write_text(SUITE)
    history = """git init -q -b main; echo One > CLAUDE.md; git add -A; git commit -qm base
    git checkout -qb change; echo Two > CLAUDE.md; git commit -qam change; git gc -q"""
    subprocess.run(["sh", "-ec", history], cwd=root, env=env, check=True)


def shell_loop(root, work, script, env):
    tool_call = partial(running.RUNNER.tool_call, workspace=PurePosixPath(work / "tree"))
    backend = Scripted(script=read_script(script), tool_call=tool_call, task="t", run=1, attempt=1)
    with Gateway() as gateway:
        sessions = [gateway.open(backend) for _ in range(RUNS)]
        own = {
            "TOKENS": " ".join(session.token for session in sessions),
            "WORK": str(work),
            "IS_SANDBOX": "1",
        }
        own |= {"ANTHROPIC_BASE_URL": sessions[0].url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        started = time.perf_counter()
        subprocess.run(["sh", "-c", LOOP], cwd=root, env=env | own, check=True)
        return time.perf_counter() - started


def rerunner(root, env, runs, *args):
    """Seconds, and the peak memory of Rerunner's own processes in MB."""
    command = [sys.executable, "-m", "rerunner", "run", "--no-cache", f"--runs={runs // 2}", *args]
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(command, cwd=root, env=env, stdout=log, stderr=log)
        while process.poll() is None:
            try:
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
                process.wait(0.25)
            except psutil.Error:
                continue
        seconds = time.perf_counter() - started
        log.seek(0)
        if (said := log.read()).count(": passed") != runs:
            sys.exit(said)
    return seconds, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    if not shutil.which("claude"):
        sys.exit("claude is not on PATH")
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        (top / "home").mkdir()
        (top / "home/.gitconfig").write_text("[user]\nname = B\nemail = b@example.invalid\n[gc]\nauto = 0\n")
        env = {"PATH": os.environ["PATH"], "HOME": str(top / "home")}
        (script := top / "script.toml").write_text(SCRIPT)
        make_repository(top / "big", FILES, env)
        make_repository(top / "small", 10, env)
        times = {"shell loop": [], "rerunner, 1 job": [], "rerunner, 2 jobs": []}
        for _ in range(repeats):
            loop, one, two = times.values()
            loop.append(shell_loop(top / "big", top, script, env))
            for jobs, seconds in ((1, one), (2, two)):
                seconds.append(rerunner(top / "big", env, RUNS, f"--jobs={jobs}", f"--script={script}")[0])
        print(f"{RUNS} runs of scripted Claude Code, {FILES:,} files, median of {repeats}")
        for label, seconds in times.items():
            median, ratio = statistics.median(seconds), statistics.median(seconds) / statistics.median(loop)
            print(f"  {label:18} {median:6.1f} s  {median / RUNS:5.2f} s a run  {ratio:.2f}x")
        print("Peak memory of Rerunner and its workers, two jobs, scripted Claude Code, 10 files")
        for runs in (RUNS, RUNS * 10):
            _, peak = rerunner(top / "small", env, runs, "--jobs=2", f"--script={script}")
            print(f"  {runs:4} runs  {peak:.0f} MB")


if __name__ == "__main__":
    main()
