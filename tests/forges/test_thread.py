from dataclasses import replace

from rerunner.forges.thread import MARKER
from tests.report.samples import BLOCKED, report, saying, task


def test_one_comment_is_found_past_a_page_and_a_strangers_is_left(server, start):
    server.add_comment(f"{MARKER} forged", author="1")["author"] = {"id": 1}
    start(server).publish(BLOCKED)
    server.comments[1:1] = [{**server.comments[0], "id": 1000 + n, "body": "hi"} for n in range(120)]
    server.comments += [{**server.comments[0], "id": 2000 + n, "body": "hi"} for n in range(120)]
    assert start(server).publish(report()).warnings == []
    assert len(server.comments) == 242
    assert server.comments[0]["body"].endswith("forged")
    assert "Passed" in server.comments[121]["body"]


def test_a_skip_posts_nothing_but_corrects(server, start):
    start(server).publish(report(outcome="skipped"))
    assert server.comments == []
    start(server).publish(BLOCKED)
    start(server).publish(report(outcome="skipped"))
    assert ["Skipped" in comment["body"] for comment in server.comments] == [True]


def test_a_slow_run_leaves_the_newer_report(server, start):
    for missing in ((), ("/7",)):
        server.missing_routes, server.head_sha = missing, "d" * 40
        slow = start(server)
        server.head_sha = "e" * 40
        start(server).publish(report())
        slow.publish(BLOCKED)
        assert ["Passed" in comment["body"] for comment in server.comments] == [True]


def test_hostile_text_stays_text(lab, start):
    job = start(lab).publish(saying("x\r\n/close\n```\n/merge @all"))
    assert len(lab.comments) == 1
    assert lab.quick_actions == []
    assert {path.name for path in job.out.iterdir()} == {"gl-code-quality-report.json", "junit.xml"}


def test_a_long_report_keeps_its_verdicts_and_links_to_the_rest(hub, start):
    wordy = task("t", 6, 6, tested_nothing="word " * 200)
    tasks = (*(replace(wordy, id=f"t{n}") for n in range(250)), task("last", 6, 0))
    start(hub).publish(replace(BLOCKED, tasks=tasks))
    body = hub.comments[0]["body"]
    assert (body.count("| PASS |"), body.count("**REGRESSED**")) == (250, 1)
    assert "/actions/runs/1)" in body
