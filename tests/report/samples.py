"""Reports to render."""

from dataclasses import replace

from rerunner.agents.observation import LoadedFile, Tokens
from rerunner.checks.finding import Finding
from rerunner.context.change import Change
from rerunner.report.insights import with_insights
from rerunner.report.record import Report, Revision
from rerunner.runs.records import AgentUsed, Counts, PieceResult, Planned, Run, TaskResult
from rerunner.stats.verdict import verdict_of

AGENT = "claude-code"
BROKEN_IMPORT = Finding(
    "broken-import",
    "CLAUDE.md",
    8,
    "`docs/testing.md` is imported but does not exist.",
    blocking=True,
    fix="Import `docs/guides/testing.md` instead.",
    excerpt="How we test: @docs/testing.md",
    column=14,
    end_column=30,
)


def task(name, base, head, **fields):
    runs = tuple(
        Run(
            side,
            "passed" if number <= passed else "failed",
            counted=True,
            number=number,
            loaded=(LoadedFile("CLAUDE.md", "start"),),
            tools={"Read": 2},
            turns=4,
            tokens=Tokens(10, 2),
            cost_usd=0.1,
            models=("model-1",),
        )
        for side, passed in (("base", base), ("head", head))
        for number in range(1, 7)
    )
    verdict, p = verdict_of(base, 6, head, 6)
    counts = [Counts(passed, 6 - passed, 0, 6) for passed in (base, head)]
    return replace(TaskResult(name, AGENT, verdict, float(p), *counts, runs), **fields)


def report(**fields):
    return replace(
        Report(outcome="passed", base=Revision("main", "a" * 40), head=Revision("pr", "b" * 40)), **fields
    )


BLOCKED = report(
    outcome="blocked",
    runs_state="complete",
    context=(
        Change(AGENT, "mcp_server", "docs", ".mcp.json", "unchanged", "start", "start"),
        Change(
            AGENT,
            "instructions",
            "CLAUDE.md",
            "CLAUDE.md",
            "changed",
            "start",
            "start",
            3,
            9,
            -90,
            patch="-a\n+b\n",
        ),
        Change(
            AGENT,
            "import",
            "docs/testing.md",
            "docs/testing.md",
            "missing",
            "start",
            renamed_to="docs/guides/testing.md",
        ),
    ),
    findings=(BROKEN_IMPORT,),
    tasks=(task("account-export", 6, 1), task("date-parsing", 4, 2), task("invoice-pdf", 6, 6)),
    cost_usd=3.6,
    agents=(AgentUsed(AGENT, "2.1.0", "sonnet", "sonnet", "gateway"),),
    isolation="bubblewrap",
)


def saying(text):
    """A report with `text` wherever a repository or an agent has a say."""
    run = Run(
        "head",
        "errored",
        True,
        error=text,
        loaded=(LoadedFile(text, "start"),),
        models=(text,),
        tools={text: 1},
    )
    finding = Finding("broken-import", text, 1, text, True, fix=text, excerpt=text, column=1)
    pieces = (PieceResult(text, 5, 6, True), PieceResult(text, 0, 0, False, skipped=text))
    searched = task(text, 6, 1, root_cause=pieces, root_cause_summary=text)
    figures = with_insights(report(tasks=(searched, task("other", 6, 6)))).insights
    return report(
        insights=replace(figures, not_loaded=(text,)),
        plan=(Planned(text, text, 6, 6, 0, 0.0, 1.0), Planned(text, AGENT + "2", 6, 6, 0, 0.0, 1.0)),
        outcome="blocked",
        head=Revision(text, "b" * 40),
        context=(Change(AGENT, "skill", text, "p", "changed", renamed_from=text, detail=text, patch=text),),
        findings=(finding, replace(finding, blocking=False, new=False)),
        tasks=(task(text, 6, 1, runs=(run,), tested_nothing=text), searched),
        notes=(text,),
        reason=text,
        untested=True,
        agents=(AgentUsed(AGENT, text, text, None, "gateway"),),
    )
