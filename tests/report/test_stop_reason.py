"""Why a review stopped is a value: in reports stored before it was one, and across shards."""

import json
from pathlib import Path

import pytest

from rerunner.context.change import NotTested
from rerunner.report.render.json_format import load, render
from rerunner.report.shards import ShardReport, merge
from rerunner.runs.records import Shard
from tests.report.samples import report, task

RAN = {"tasks": (task("a", 6, 6),)}
UNTESTED = {"untested": True}
MORE = " `b` was not run: its check's command is missing: `x`."


@pytest.mark.parametrize(
    ("reason", "fields", "stop", "due"),
    [
        (None, RAN, None, True),
        ("The review was interrupted.", {}, "interrupted", True),
        ("The review was interrupted." + MORE, RAN, "interrupted", True),
        ("No key. The review was interrupted." + MORE, RAN, "interrupted", True),
        ("More runs could pass `max_total_usd` ($1.00)." + MORE, RAN, "budget", True),
        ("The provider seems to be down: 529", RAN, "outage", True),
        ("the provider refused ANTHROPIC_API_KEY: 401 Check it, or set another.", RAN, "refused", True),
        ("on base, setup (`x`) exited with 127, so nothing was spent.", UNTESTED, "cannot-run", True),
        ("No room.", {**RAN, "shard": Shard(1, 1, "", (0,), refused=True)}, "cannot-run", True),
        (
            "A fork, or an event that anyone can cause, starts no agent. A maintainer can.",
            UNTESTED,
            None,
            True,
        ),
        ("A draft gets the checks only. Mark it ready for review to start the runs.", UNTESTED, None, False),
        ("A merge queue gets the checks and no agent runs.", {}, None, False),
    ],
)
def test_an_old_report_gets_its_values_from_its_words(reason, fields, stop, due):
    document = json.loads(render(report(reason=reason, **fields)))
    assert load(json.dumps(document).encode(), "new.json").stop_reason is None
    for name in ("stop_reason", "runs_due", "command_missing"):
        del document[name]
    old = load(json.dumps(document).encode(), "old.json")
    assert (old.stop_reason, old.runs_due, old.command_missing) == (stop, due, "127" in (reason or ""))


def merged(*shards):
    numbered = enumerate(shards)
    return merge(
        [ShardReport(Path(), report(**each), Shard(n + 1, len(shards), "", (n,))) for n, each in numbered]
    )


def test_shards_merge_to_the_gravest_stop_and_all_that_was_not_tested():
    shared, own = NotTested("a.json", "unseen"), NotTested("b.json", "unseen")
    whole = merged(
        {**RAN, "stop_reason": "budget", "reason": "Spent.", "not_tested": (shared,)},
        {
            **RAN,
            "stop_reason": "refused",
            "reason": "Refused.",
            "not_tested": (shared, own),
            "runs_due": True,
        },
    )
    assert (whole.stop_reason, whole.reason) == ("refused", "Spent. Refused.")
    assert (whole.runs_due, whole.not_tested) == (True, (shared, own))


def test_a_shard_that_was_interrupted_before_its_runs_interrupts_the_whole():
    whole = merged({**RAN, "runs_state": "complete"}, {"stop_reason": "interrupted", "reason": "Any words."})
    assert (whole.stop_reason, whole.runs_state) == ("interrupted", "partial")
