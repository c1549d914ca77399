"""Joins the shards of a review: reads their folders, checks that they fit together, and merges them."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from rerunner.checks.finding import Finding
from rerunner.common.errors import RerunnerError
from rerunner.common.records import record
from rerunner.context.change import Change
from rerunner.report.behaviour.diff import with_behaviour
from rerunner.report.insights import ran_on_both_sides, with_insights
from rerunner.report.record import Report
from rerunner.report.store import read, replacing_output
from rerunner.runs.records import INTERRUPTED, RunsState, Shard, StopReason, TaskResult, TriggerResult
from rerunner.runs.results.grade_verdicts import with_grade_verdicts
from rerunner.runs.results.trigger_verdicts import as_tasks, joined

_AGAIN = "Run every shard again, on the same commits and with the same options."
_GRAVEST_FIRST: tuple[StopReason, ...] = ("interrupted", "refused", "cannot-run", "outage", "budget")


@record
class ShardReport:
    """One shard's report, and the folder that holds it."""

    folder: Path
    report: Report
    shard: Shard


def as_shard(report: Report, index: int, of: int) -> Report:
    """A report that no runs made has no plan, and must still be counted."""
    return report if report.shard else replace(report, shard=Shard(index, of, "", ()))


def merge_folder(folder: Path, preview: Report, out: Path) -> Report:
    """Merges the shards in `folder` into `out`. They must have compared the same commits as `preview`."""
    if not any(folder.glob("**/report.json")):
        raise RerunnerError(f"every shard is missing from {folder}. Download their folders there first.")
    parts = read_shards([folder])
    first = parts[0].report
    base, head = preview.base.sha, preview.head.sha
    if (first.base.sha, first.head.sha) != (base, head):
        raise RerunnerError(
            f"the shards compare {first.base.sha} with {first.head.sha}, and this job {base} "
            f"with {head}. Run every job again."
        )
    gather_files(parts, out)
    return merge(parts)


def read_shards(paths: Iterable[Path]) -> list[ShardReport]:
    """Every shard once, in order. A path is a shard's folder or report, or a folder of such folders."""
    found = (each for path in paths for each in _reports_in(path))
    parts = sorted(map(_read_shard, found), key=lambda part: part.shard.index)
    _require_alike(parts)
    _require_each_once(parts)
    return parts


def gather_files(parts: Sequence[ShardReport], out: Path) -> None:
    for part in parts:
        folder = part.folder.resolve()
        if folder == out.resolve() or folder.is_relative_to(out.resolve() / "runs"):
            raise RerunnerError(f"merging into {out} would overwrite a shard. Choose another --out.")
    with replacing_output(out):
        for part in parts:
            folder = part.folder.resolve()
            for file in folder.glob("runs/**/*"):
                # A link would bring one of this machine's files into the artifact.
                if file.is_file() and file.resolve() == file:
                    _copy(file, out / file.relative_to(folder))


def _copy(file: Path, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    except OSError as error:
        raise RerunnerError(
            f"cannot copy {file} to {target}: {error.strerror}. Choose another --out."
        ) from None


def _reports_in(path: Path) -> list[Path]:
    if (path / "report.json").exists():
        return [path]
    return sorted(path.glob("*/report.json")) or [path]


def _read_shard(path: Path) -> ShardReport:
    report = read(path)
    if not (shard := report.shard):
        raise RerunnerError(f"{path} is not a shard's report. Merge only those of `run --shard I/N`.")
    if report.plan:
        raise RerunnerError(f"{path} is the report of a dry run. Run that shard without --dry-run.")
    if not 1 <= shard.index <= shard.of <= 999 or len(_results(report)) not in (0, len(shard.places)):
        raise RerunnerError(f"{path} is damaged: its `shard` does not fit it. Run that shard again.")
    return ShardReport(path if path.is_dir() else path.parent, report, shard)


def _results(report: Report) -> list[TaskResult]:
    """One for each of a shard's places: its tasks, then its triggers' prompts."""
    return [*report.tasks, *as_tasks(report.triggers)]


def _triggers(parts: Sequence[ShardReport]) -> tuple[TriggerResult, ...]:
    placed: dict[int, TriggerResult] = {}
    for part in parts:
        prompts = (replace(each, prompts=(one,)) for each in part.report.triggers for one in each.prompts)
        placed.update(zip(part.shard.places[len(part.report.tasks) :], prompts, strict=False))
    return joined(placed[place] for place in sorted(placed))


def _require_alike(parts: Sequence[ShardReport]) -> None:
    # A shard that CI held back, or could not start, never came to have a plan.
    first = next((part for part in parts if part.shard.plan), parts[0])
    for part in parts:
        ours, theirs = first.report, part.report
        differences = {
            "the number of shards": first.shard.of != part.shard.of,
            "their commits": (ours.base.sha, ours.head.sha) != (theirs.base.sha, theirs.head.sha),
            "their setups": ours.setups != theirs.setups,
            "Rerunner's version": ours.rerunner_version != theirs.rerunner_version,
            "their files, suite, agents or options": part.shard.plan not in ("", first.shard.plan),
        }
        if what := next((what for what, differs in differences.items() if differs), None):
            raise RerunnerError(f"the shards in {first.folder} and {part.folder} differ in {what}. {_AGAIN}")


def _require_each_once(parts: Sequence[ShardReport]) -> None:
    total = parts[0].shard.of
    seen: dict[int, Path] = {}
    for part in parts:
        if (index := part.shard.index) in seen:
            raise RerunnerError(
                f"shard {index}/{total} is repeated, in {seen[index]} and {part.folder}. Give it once."
            )
        seen[index] = part.folder
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if index not in seen]:
        raise RerunnerError(f"missing shard {', '.join(missing)}. Run what is missing, then merge again.")
    places = [place for part in parts for place in part.shard.places]
    if len(set(places)) < len(places):
        raise RerunnerError(f"the shards do not match: two of them ran the same task. {_AGAIN}")


def merge(parts: Sequence[ShardReport]) -> Report:
    """The report that one job would have given."""
    reports = [part.report for part in parts]
    # A shard that was dealt no task has nothing to add.
    busy = [each for each in reports if _results(each) or each.untested or each.stop_reason]
    busy = busy or reports[:1]
    lead = next((each for each in busy if _results(each)), busy[0])
    placed = {
        place: task
        for part in parts
        for place, task in zip(part.shard.places, part.report.tasks, strict=False)
    }
    tasks, expectations = with_grade_verdicts(
        [placed[place] for place in sorted(placed)],
        [entry for each in reports for entry in each.expectations],
    )
    triggers = _triggers(parts)
    results = [*tasks, *as_tasks(triggers)]
    findings = _findings(reports, tasks)
    stops = (each.stop_reason for each in reports if each.stop_reason)
    stop = min(stops, key=_GRAVEST_FIRST.index, default=None)
    state, reason = _state(busy, results, stop)
    agents = {agent.name: agent for each in busy for agent in each.agents}
    isolations = dict.fromkeys(each.isolation for each in busy if each.isolation)
    whole = replace(
        lead,
        shard=None,
        outcome="blocked" if any(each.outcome == "blocked" for each in reports) else lead.outcome,
        runs_state=state,
        reason=reason,
        stop_reason=stop,
        runs_due=any(each.runs_due for each in reports),
        runs_required=any(each.runs_required for each in reports),
        command_missing=any(each.command_missing for each in reports),
        not_tested=tuple(dict.fromkeys(file for each in reports for file in each.not_tested)),
        untested=any(each.untested for each in busy) and not any(r.counted for t in results for r in t.runs),
        context=_context(lead, busy),
        findings=findings,
        tasks=tasks,
        expectations=expectations,
        triggers=triggers,
        untested_sections=_untested_sections(reports),
        cost_usd=_cost(reports),
        notes=_notes(busy, results),
        agents=tuple(
            agents[name] for name in dict.fromkeys(each.agent for each in results) if name in agents
        ),
        isolation=", ".join(isolations) or None,
        scripted=any(each.scripted for each in busy),
    )
    return with_insights(with_behaviour(whole, [m for each in reports for m in each.behaviour_mentions]))


def _context(lead: Report, reports: Sequence[Report]) -> tuple[Change, ...]:
    """Only a shard that ran an agent knows what that agent's MCP servers said."""
    served = {
        (row.agent, row.name, row.path): row
        for each in reversed(reports)
        for row in each.context
        if row.kind == "mcp_server" and any(task.agent == row.agent for task in each.tasks)
    }
    return tuple(
        served.get((row.agent, row.name, row.path), row) if row.kind == "mcp_server" else row
        for row in lead.context
    )


def _findings(reports: Sequence[Report], tasks: Sequence[TaskResult]) -> tuple[Finding, ...]:
    """The context checks' findings come from one shard: a judging model words them anew each time."""
    order = {(task.id, task.agent): place for place, task in enumerate(tasks)}
    first = next((each for each in reports if each.shard and each.shard.plan), reports[0])
    others = (f for each in reports for f in each.findings if f.blocking or f.task)
    distinct = dict.fromkeys((*first.findings, *others))
    return tuple(
        sorted(distinct, key=lambda f: (not f.blocking, order.get((f.task or "", f.agent or ""), -1)))
    )


def _state(
    reports: Sequence[Report], tasks: Sequence[TaskResult], stop: StopReason | None
) -> tuple[RunsState, str | None]:
    # It needs the packages of the runs, which a job that only checks does not install.
    from rerunner.runs.results import tally

    if stop == "interrupted":
        return tally.state(tasks, INTERRUPTED, True)
    if stop is None and all(map(_results, reports)):
        # Nothing stopped early, so the reason only counts runs, and is counted again.
        return tally.state(tasks, None, False)
    states = {each.runs_state for each in reports}
    reasons = dict.fromkeys(each.reason for each in reports if each.reason)
    return states.pop() if len(states) == 1 else "partial", " ".join(reasons) or None


def _untested_sections(reports: Sequence[Report]) -> tuple[str, ...]:
    """The sections that no shard covered. A shard in which no task ran has no say."""
    lists = [each.untested_sections for each in reports if any(map(ran_on_both_sides, each.tasks))]
    return tuple(name for name in lists[0] if all(name in other for other in lists)) if lists else ()


def _cost(reports: Sequence[Report]) -> float | None:
    known = [each.cost_usd for each in reports if each.cost_usd is not None]
    return round(sum(known), 6) if any(known) or len(known) == len(reports) else None


def _notes(reports: Sequence[Report], tasks: Sequence[TaskResult]) -> tuple[str, ...]:
    from rerunner.runs.results import tally

    custom = {agent.name for each in reports for agent in each.agents if not agent.connection}
    of_one_shard = {note for each in reports for note in tally.cost_notes(_results(each), custom)}
    notes = (note for each in reports for note in each.notes if note not in of_one_shard)
    return tuple(dict.fromkeys((*notes, *tally.cost_notes(tasks, custom))))
