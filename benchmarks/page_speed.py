"""How long Chromium takes to open and paint the page of 100 tasks and 2,000 runs. It fails at 2 s.

Every task has regressed, so each brings a pair of runs with 40 tool calls and the longest excerpts.

Usage: python benchmarks/page_speed.py [--repeats N]
"""

import argparse
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from rerunner.report.insights import with_insights
from rerunner.report.store import save
from tests.report.pages import compared
from tests.report.samples import report
from tests.support.browser import tab_for

TARGET_S = 2


def big_report():
    calls = [f"src/module{number}.py" for number in range(40)]
    tasks = [compared(f"task-{n}", calls, calls[::2], "+a line of code\n" * 120) for n in range(100)]
    return with_insights(report(tasks=tuple(replace(t, runs=(*t.runs, *t.runs[2:10])) for t in tasks)))


def seconds_to_open(file):
    with tab_for(file, {"width": 1280, "height": 800}) as tab:
        start = time.perf_counter()
        tab.goto(file.as_uri())
        tab.screenshot()
        seconds = time.perf_counter() - start
        assert tab.locator(".marks .run").count() == 2000
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        save(big_report(), Path(scratch))
        file = Path(scratch, "report.html")
        times = [seconds_to_open(file) for _ in range(repeats)]
        size = file.stat().st_size / 1e6
    median = statistics.median(times)
    print(f"A page of {size:.1f} MB opens in {median:.2f} s ({min(times):.2f} to {max(times):.2f})")
    if median >= TARGET_S:
        sys.exit(f"That is over the target of {TARGET_S} s.")


if __name__ == "__main__":
    main()
