"""Long reviews under seeded faults: killed agents and workers, hangs, 429s and a disk that is really full.

Fails unless each run ends as the ledger of faults says that it must, nothing blocks, no process or
workspace is left, and memory is flat. Linux only: the disk is a tmpfs in a mount namespace of its own.

Usage: python benchmarks/soak.py [--runs N] [--isolation KIND]... [--seed N]   (`make soak`)
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from soak_ledger import ATTEMPTS, FULL_DISK, INFRASTRUCTURE, Ledger

from rerunner.runs.isolation import KINDS, linux
from tests.support.keys import anthropic_key
from tests.support.provider import Provider
from tests.support.repos import Repo, clean_env, command
from tests.support.suites import propose, suite

DISK_MB, TIMEOUT_S = 96, 5
MOST_GROWTH_MB, MOST_MORE_FILES, DAEMONS_A_RUN = 6, 12, 2
KILLS_AND_HANGS = {"agent killed": 0.08, "worker killed": 0.04, "hang": 0.03}


class Scenario(NamedTuple):
    name: str
    # Of `--runs`.
    share: float
    jobs: int
    faults: dict[str, float]

    @property
    def stands_in(self):
        """A custom agent has no gateway, so it cannot meet a 429."""
        return "429" in self.faults

    @property
    def has_bystanders(self):
        """One run's full disk can fail the runs beside it, unknown to the ledger."""
        return self.jobs > 1 and FULL_DISK[0] in self.faults


SCENARIOS = (
    Scenario("custom agent", 1, 4, KILLS_AND_HANGS | dict.fromkeys(FULL_DISK, 0.01)),
    Scenario("custom agent, one job", 0.1, 1, KILLS_AND_HANGS | dict.fromkeys(FULL_DISK, 0.1)),
    Scenario("through the gateway", 0.2, 4, KILLS_AND_HANGS | {"429": 0.2}),
)


class Sample(NamedTuple):
    # Runs that had begun.
    runs: int
    # Of the main process and the largest worker: a killed worker may not yet have its successor.
    megabytes: float
    open_files: int
    daemons: int


@contextmanager
def small_disk(path):
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m,mode=755", "soak", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def install_agent(top):
    agent = top / "tools/bin/claude"
    agent.parent.mkdir(parents=True)
    agent.write_text(f"#!{sys.executable} -IS\n{Path(__file__).with_name('soak_agent.py').read_text()}")
    agent.chmod(0o755)
    return agent


def pull_request(top, scenario, runs, agent, port):
    """Few runs a task, so that one or two faults that counted would be enough to block."""
    each = 1 if scenario.stands_in else 2
    tasks = [
        {"id": f"t{number}", "prompt": f"t{number} {port}", "expect_loaded": ["CLAUDE.md"]}
        for number in range(runs // each // 2)
    ]
    text = suite(None if scenario.stands_in else str(agent), tasks=tasks, runs=each, timeout_s=TIMEOUT_S)
    repo = Repo(top / "repo")
    propose(repo, text, {"CLAUDE.md": "base\n"}, {"CLAUDE.md": "head\n"})
    return repo.path, len(tasks) * each * 2


def watch(review, ledger):
    """Samples until the review ends."""
    samples = []
    while review.poll() is None:
        with suppress(psutil.Error, ValueError):
            worker = max(child.memory_info().rss for child in review.children())
            daemons = sum(each.name() == "sleep" for each in psutil.Process().children(recursive=True))
            megabytes = (review.memory_info().rss + worker) / 1e6
            samples.append(Sample(len(ledger.deals), megabytes, review.num_fds(), daemons))
        time.sleep(0.5)
    return samples


def reported_runs(report):
    return [
        ((task["id"], run["side"], run["number"]), run) for task in report["tasks"] for run in task["runs"]
    ]


def is_bystander(run, dealt):
    """Lost to a full disk, although its last deal was none that loses a run."""
    was_due = dealt and dealt[-1].fault in INFRASTRUCTURE
    return not run["counted"] and not was_due and re.search("no space|disk is full", run["error"], re.I)


def unaccounted(runs, deals, planned, scenario):
    if not len(runs) == len(dict(runs)) == planned or deals.keys() - dict(runs).keys():
        yield f"{planned} runs were planned, {len(deals)} began and {len(runs)} are reported"
    for key, run in runs:
        seen, dealt = (run["outcome"], run["counted"], run["stopped_by"]), deals.get(key, [])
        ends_as_dealt = dealt and seen == dealt[-1].due
        if scenario.has_bystanders:
            agrees = (ends_as_dealt or is_bystander(run, dealt)) and run["attempts"] >= len(dealt)
        else:
            retries_were_due = all(deal.fault in INFRASTRUCTURE for deal in dealt[:-1])
            agrees = ends_as_dealt and retries_were_due and run["attempts"] == len(dealt)
        if not agrees or not (run["counted"] or run["attempts"] == ATTEMPTS):
            yield f"{key} is {seen} after {run['attempts']} attempts ({run['error']}), but was dealt {dealt}"
        if scenario.stands_in and not all(deal.statuses for deal in dealt):
            yield f"{key} did not reach the provider"


def leftovers(scratch):
    adopted = psutil.Process().children(recursive=True)
    # One that has ended, and only waits for us to collect it, is not left.
    if alive := [process for process in adopted if process.status() != psutil.STATUS_ZOMBIE]:
        yield f"processes are left: {Counter(process.name() for process in alive)}"
    for process in alive:
        process.kill()
    psutil.wait_procs(adopted)
    if folders := list(scratch.iterdir()):
        yield f"workspaces are left: {folders}"


def growth(samples, planned, scenario):
    early, late = (
        Sample(
            *map(statistics.median, zip(*(s for s in samples if low <= s.runs / planned < high), strict=True))
        )
        for low, high in ((0.05, 0.3), (0.7, 1))
    )
    print(
        f"  early and late: {early.megabytes:.1f} and {late.megabytes:.1f} MB, "
        f"{early.open_files:.0f} and {late.open_files:.0f} open files"
    )
    if late.megabytes > early.megabytes + MOST_GROWTH_MB:
        yield "memory grows"
    if late.open_files > early.open_files + MOST_MORE_FILES:
        yield "open files pile up"
    if (most := max(sample.daemons for sample in samples)) > DAEMONS_A_RUN * scenario.jobs:
        yield f"processes outlive their runs: {most} daemons at once"


def summarise(runs, deals, seconds):
    def listed(names):
        return ", ".join(f"{name} ({count})" for name, count in sorted(Counter(names).items()))

    def ending(key, run):
        if is_bystander(run, deals.get(key)):
            return "lost to a neighbour's full disk"
        return run["outcome"] if run["counted"] else "not counted"

    print(f"  {len(runs)} runs, {sum(run['attempts'] for _, run in runs)} attempts, {seconds:.0f} s")
    print(f"  faults: {listed(deal.fault for dealt in deals.values() for deal in dealt if deal.fault)}")
    print(f"  endings: {listed(ending(*each) for each in runs)}")


def soak(top, disk, scenario, isolation, args):
    """Yields what went wrong in one review."""
    key, agent, scratch = anthropic_key(), install_agent(top), disk / "tmp"
    scratch.mkdir()
    with (
        Ledger(args.seed, scenario.faults) as ledger,
        Provider(key, respond=ledger.answer_as_provider) as api,
    ):
        repo, planned = pull_request(top, scenario, round(args.runs * scenario.share), agent, ledger.port)
        env = clean_env(top, TMPDIR=str(scratch), ANTHROPIC_API_KEY=key, ANTHROPIC_BASE_URL=api.url)
        env["PATH"] = f"{agent.parent}{os.pathsep}{env['PATH']}"
        words = command(
            "run", "--json", f"--repo={repo}", f"--jobs={scenario.jobs}", f"--isolation={isolation}"
        )
        words += [f"--out={disk / 'out'}", f"--cache-dir={disk / 'cache'}"]
        with (top / "report").open("w") as out, (top / "log").open("w") as log:
            started = time.monotonic()
            review = psutil.Popen(words, env=env, stdout=out, stderr=log)
            samples = watch(review, ledger)
    said = (top / "log").read_text()
    if review.returncode not in (0, 1):
        if args.isolation or "isolation does not work here" not in said:
            yield f"exit code {review.returncode}: {said[-2000:]}"
        else:
            print(f"  skipped: {said.strip()}")
        return
    report = json.loads((top / "report").read_text())
    runs = reported_runs(report)
    summarise(runs, ledger.deals, time.monotonic() - started)
    if review.returncode or report["findings"]:
        yield f"a fault became a finding: {[finding['message'] for finding in report['findings']]}"
    yield from unaccounted(runs, ledger.deals, planned, scenario)
    yield from leftovers(scratch)
    yield from growth(samples, planned, scenario)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000, help="in the longest review; 200 or more")
    parser.add_argument("--isolation", action="append", choices=KINDS, help="default: all that work here")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.unshared:
        as_root = ["--map-root-user"] if os.geteuid() else []
        os.execvp("unshare", ["unshare", "--mount", *as_root, sys.executable, *sys.argv, "--unshared"])
    # Whatever a review leaves running becomes our child, however it detached.
    linux.adopt_orphans()
    problems = 0
    for isolation in args.isolation or KINDS:
        for scenario in SCENARIOS:
            print(f"{isolation}: {scenario.name}", flush=True)
            with tempfile.TemporaryDirectory() as top, small_disk(Path(top, "disk")) as disk:
                for problem in soak(Path(top), disk, scenario, isolation, args):
                    problems += 1
                    print(f"  WRONG: {problem}", flush=True)
    return f"Problems: {problems}." if problems else 0


if __name__ == "__main__":
    sys.exit(main())
