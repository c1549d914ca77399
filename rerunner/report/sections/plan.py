"""The plan section: the runs that a dry run would have made, why, and their cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rerunner.common.text import listed, plural
from rerunner.report.blocks import Column, Paragraph, Row, Section, Table
from rerunner.report.record import Report
from rerunner.report.wording import dollars
from rerunner.runs.records import Forecast, JudgeForecast, Planned

_MOST_ROWS = 25
_COLUMNS = (
    Column("task", "name"),
    Column("runs to make", "number"),
    Column("from the cache", "number"),
    Column("likely cost", "number"),
    Column("ceiling", "number"),
)


def sections(report: Report) -> Iterator[Section]:
    plan, forecast = report.plan, report.forecast
    yield Section(
        "Plan",
        [
            Paragraph(
                [*_why(forecast), *_models(plan, bool(report.setups)), _set_ups(forecast)]
                if forecast
                else None
            ),
            Table(_COLUMNS, _rows(plan), total=_row("in all", plan)),
            Paragraph([*_basis(plan), *_judge(forecast.judge)] if forecast else None),
        ],
        hint="" if report.ablation else "both sides together",
    )


def _rows(plan: Sequence[Planned]) -> list[Row]:
    """A row for each task and for each skill's triggers. A long plan sums all but its costliest."""
    several_agents = len({row.agent for row in plan}) > 1
    groups: dict[str, list[Planned]] = {}
    for row in plan:
        name = f"triggers of {row.trigger}" if row.trigger else row.task
        groups.setdefault(f"{name} ({row.agent})" if several_agents else name, []).append(row)
    if len(groups) <= _MOST_ROWS:
        return [_row(*group) for group in groups.items()]
    ranked = sorted(groups.items(), key=lambda group: -(_likely(group[1]) or 0))
    shown, rest = ranked[: _MOST_ROWS - 1], ranked[_MOST_ROWS - 1 :]
    others = _row(f"{len(rest):,} more", [row for _, rows in rest for row in rows])
    return [*(_row(*group) for group in shown), others]


def clause(report: Report) -> str:
    plan, forecast = report.plan, report.forecast or Forecast((), 0)
    runs, subject = _runs(plan), "a real ablation" if report.ablation else "a real review"
    made = f"would make {runs} run{'' if runs == '1' else 's'}"
    if forecast.obstacles:
        made = f"would fail as things stand, and once that is mended {made}"
    likely = _total([_likely(plan), forecast.judge.likely_usd if forecast.judge else 0])
    ceiling = min(sum(row.most_usd for row in plan), forecast.cap_usd or float("inf"))
    if likely is None:
        return f"{subject} {made} at an unknown price, with budgets of {dollars(ceiling)}"
    if not (likely or ceiling):
        return f"{subject} {made} and cost nothing"
    judged = " plus the judge" if forecast.judge else ""
    likely = min(likely, forecast.cap_usd or likely)
    return f"{subject} {made}, likely for {dollars(likely)} (ceiling {dollars(ceiling)}{judged})"


def _row(name: str, rows: Sequence[Planned]) -> Row:
    cached, ceiling = sum(row.cached_runs for row in rows), sum(row.most_usd for row in rows)
    return Row(name, _runs(rows), f"{cached:,}", dollars(_likely(rows)), dollars(ceiling))


def _runs(rows: Sequence[Planned]) -> str:
    return _span([sum(row.least_runs for row in rows), sum(row.most_runs for row in rows)])


def _likely(rows: Sequence[Planned]) -> float | None:
    return _total([row.likely_usd for row in rows])


def _total(amounts: Sequence[float | None]) -> float | None:
    return None if None in amounts else sum(filter(None, amounts))


def _span(numbers: Sequence[int]) -> str:
    least, most = min(numbers), max(numbers)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def _why(forecast: Forecast) -> Iterator[str]:
    if forecast.due_to:
        yield f"The runs are due because {listed(forecast.due_to, 5)} changed."


def _models(plan: Sequence[Planned], of_setups: bool) -> Iterator[str]:
    for agent, base, head, is_pinned in dict.fromkeys(
        (row.agent, row.base_model, row.head_model, row.model_pinned) for row in plan
    ):
        if base != head:
            before, after = (f"`{model}`" if model else "its own choice" for model in (base, head))
            on_base, on_head = ("", "") if of_setups else (" on base", " on head")
            yield f"`{agent}` uses {before}{on_base} and {after}{on_head}."
        elif head:
            yield f"`{agent}` uses `{head}`{'' if is_pinned else ', since the suite pins no `model`'}."
        else:
            yield f"`{agent}` chooses its own model."


def _set_ups(forecast: Forecast) -> str:
    if not forecast.set_ups:
        return "No set-up is needed."
    return f"`setup` prepares {plural(forecast.set_ups, 'workspace')}."


def _basis(plan: Sequence[Planned]) -> Iterator[str]:
    """Says what the likely cost and the ceiling rest on."""
    priced = [row for row in plan if row.likely_usd is not None]
    sized = [row for row in priced if row.start_tokens]
    if cached := sum(row.priced_from_runs for row in priced):
        yield f"The likely cost is from the mean of each task's cached runs ({cached:,} in all)."
    if sized:
        tokens = _span([round(row.start_tokens or 0, -2) for row in sized])
        turns = _span([row.turns or 0 for row in sized])
        yield (
            f"{'Where there are none, it' if cached else 'The likely cost'} assumes {turns} "
            f"turn{'' if turns == '1' else 's'} a run at list prices, starting from about {tokens} tokens: "
            "the agent's own prompt, the context and the task."
        )
    unknown = [row for row in plan if row.likely_usd is None]
    for agent, model in dict.fromkeys((row.agent, row.unpriced_model) for row in unknown):
        if model:
            yield f"The price of `{model}` is not known. Give it one under `[prices]`."
        else:
            yield f"The price of a run of `{agent}` is not known until a cached run has reported its cost."
    if any(row.most_runs > row.least_runs for row in priced):
        yield "It is for the fewest runs. More are made only while a verdict is open."
    unenforced = " It cannot stop a run whose cost stays unknown." if unknown else ""
    yield f"The ceiling is the most runs, each at its `max_budget_usd`.{unenforced}"


def _judge(judge: JudgeForecast | None) -> Iterator[str]:
    if not judge:
        return
    adds = f"The judge, `{judge.model}`, adds {plural(judge.judgments, 'judgment')} to the table"
    if judge.likely_usd is None:
        yield f"{adds}, at a price that is not known. Give it one under `[prices]`."
    else:
        yield (
            f"{adds}, likely for {dollars(judge.likely_usd)} at {judge.tokens:,} tokens each. "
            "It stops at another `max_budget_usd` for each run."
        )
