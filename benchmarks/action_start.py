"""The action's review step, from a cold start to a skip: no venv, no pip cache, a checkout of one commit.

It installs from your package index and posts to a loopback forge. The artifact's upload is not timed.

Usage: python benchmarks/action_start.py [--repeats N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.action.hosting import BASE, UNRELATED, push, shallow_checkout
from tests.support.forge import GitHub, outputs
from tests.support.repos import PROJECT, Repo, clean_env

INDEX_SETTINGS = ("PIP_", "SSL_CERT_", "REQUESTS_CA_BUNDLE")


def seconds_to_skip(repo, forge):
    scratch = repo.path.parent
    checkout = shallow_checkout(repo, forge.merge_sha)
    job = forge.job(scratch)
    index = {name: value for name, value in os.environ.items() if name.startswith(INDEX_SETTINGS)}
    env = clean_env(scratch, **job, **index) | {"GITHUB_ACTION_PATH": str(PROJECT), "PIP_NO_CACHE_DIR": "1"}
    start = time.perf_counter()
    done = subprocess.run(
        ["bash", PROJECT / "action/start.sh"], cwd=checkout.path, env=env, capture_output=True, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode or outputs(job)["outcome"] != "skipped":
        sys.exit(f"The action did not skip:\n{done.stdout}{done.stderr}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch, GitHub() as forge:
        repo = Repo(Path(scratch, "repo"))
        repo.pull_request(BASE, UNRELATED)
        push(repo, forge)
        times = [seconds_to_skip(repo, forge) for _ in range(repeats)]
    print(
        f"Cold start to a skip: median {statistics.median(times):.1f} s "
        f"({min(times):.1f} to {max(times):.1f}, {repeats} starts, load {os.getloadavg()[0]:.1f})"
    )


if __name__ == "__main__":
    main()
