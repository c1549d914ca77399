"""Replays real commits through the checks, each as a pull request against its first parent.

    python benchmarks/replay_history.py REPO...
    python benchmarks/replay_history.py --labels TABLE.tsv 'clones/{owner}+{name}'

The first form prints every block in the first-parent history, for someone to read. The second
scores a table with the columns `repo` (owner/name), `parent_sha` and `commit_sha`, and optionally
`expect` (`block`, `report`, or by default `clean`) and `context_file`. A bare repository will do.
"""

from __future__ import annotations

import argparse
import csv
import sys
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rerunner.checks.finding import Finding
from rerunner.checks.pipeline import review_context
from rerunner.common.errors import RerunnerError
from rerunner.common.text import printable
from rerunner.repo.git import git_text
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from rerunner.repo.tree import Tree


class History(Repository):
    """Takes full commit ids on trust, and keeps the last tree: one commit's head is the next one's base."""

    _last: tuple[str | None, Tree] | None = None

    def commit(self, ref: str) -> str:
        return ref

    def tree(self, sha: str | None) -> Tree:
        if self._last is None or self._last[0] != sha:
            self._last = (sha, super().tree(sha))
        return self._last[1]


def introduced(repository: Repository, parent: str, commit: str, agents: Sequence[str]) -> list[Finding]:
    review = review_context(find_sides(repository, parent, commit), None, agents)
    return [finding for finding in review.findings if finding.new]


def show(heading: str, findings: Sequence[Finding]) -> None:
    print(heading, flush=True)
    for finding in findings:
        print(printable(f"  {finding.check} {finding.path}:{finding.line} {finding.message}"))
        print(printable(f"    | {finding.excerpt or ''}"))


def replay(path: Path, newest: int | None, agents: Sequence[str], show_warnings: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    limit = [f"--max-count={newest}"] if newest else []
    listing = git_text(path, "rev-list", "--first-parent", "--parents", "--reverse", *limit, "HEAD")
    with History(path) as repository:
        for commit, *parents in map(str.split, listing.splitlines()):
            if not parents:
                continue
            tally["commits"] += 1
            try:
                findings = introduced(repository, parents[0], commit, agents)
            except RerunnerError as error:
                tally["refused"] += 1
                print(printable(f"REFUSED {path} {commit} {error}"))
                continue
            except Exception:
                tally["crashed"] += 1
                print(f"CRASH {path} {commit}\n{traceback.format_exc()}")
                continue
            if blocks := [finding for finding in findings if finding.blocking]:
                tally["blocked"] += 1
                show(f"BLOCK {path} {commit}", blocks)
            elif findings:
                tally["warned"] += 1
            if show_warnings and (warnings := [finding for finding in findings if not finding.blocking]):
                show(f"WARN {path} {commit}", warnings)
    print(f"DONE {path} {dict(tally)}", flush=True)
    return tally


def score(table: Path, place: str, agents: Sequence[str]) -> Counter[str]:
    tally: Counter[str] = Counter()
    lines = (line for line in table.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
    for row in csv.DictReader(lines, delimiter="\t"):
        expect = row.get("expect", "clean")
        if expect not in ("block", "report", "clean"):
            continue
        owner, _, name = row["repo"].partition("/")
        with History(Path(place.format(owner=owner, name=name)).resolve()) as repository:
            try:
                findings = introduced(repository, row["parent_sha"], row["commit_sha"], agents)
            except RerunnerError as error:
                tally[f"{expect} refused"] += 1
                print(printable(f"REFUSED {row['repo']} {row['commit_sha']} {error}"))
                continue
            tree, file = repository.tree(row["commit_sha"]), row.get("context_file")
            meant = [f for f in findings if not file or f.path in (file, tree.resolve(file))]
        blocks = [finding for finding in meant if finding.blocking]
        met = {"block": bool(blocks), "report": bool(meant), "clean": not blocks}[expect]
        tally[f"{expect} {'met' if met else 'missed'}"] += 1
        if not met:
            heading = (
                f"MISSED {expect} {row['repo']} {row['commit_sha']} {file or ''} {row.get('target', '')}"
            )
            show(heading, blocks or meant)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repositories", nargs="+", metavar="REPO")
    parser.add_argument("--labels", type=Path, help="score this table instead of replaying history")
    parser.add_argument("--newest", type=int, help="replay only this many commits of each repository")
    parser.add_argument("--warnings", action="store_true", help="print the warnings as well as the blocks")
    parser.add_argument("--agent", action="append", default=[], help="declare this agent; may be repeated")
    options = parser.parse_args()
    started = time.monotonic()
    if options.labels:
        tally = score(options.labels, options.repositories[0], options.agent)
    else:
        tally = sum(
            (
                replay(Path(path).resolve(), options.newest, options.agent, options.warnings)
                for path in options.repositories
            ),
            Counter(),
        )
    print(f"TOTAL {dict(sorted(tally.items()))} in {time.monotonic() - started:.0f} s")
    return 1 if tally["crashed"] else 0


if __name__ == "__main__":
    sys.exit(main())
