"""What the runner shows with no token: outputs, annotations and the step summary."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from pathlib import Path

from rerunner.checks.finding import Finding
from rerunner.common.text import printable
from rerunner.forges.forge import Log
from rerunner.report.record import Report
from rerunner.report.sections.findings import severity

# The runner shows ten annotations of each severity, and cuts a longer message.
_MOST_ANNOTATIONS = 10
_LONGEST_MESSAGE = 4000
# A summary past 1 MiB is dropped whole, and a character takes up to four bytes.
_LONGEST_SUMMARY = 250_000


def write_results(environ: Mapping[str, str], log: Log, report: Report, out: Path, link: str | None) -> None:
    """Writes the step's outputs, its summary and the findings' annotations."""
    from rerunner.report.render.markdown import render

    def append(variable: str, text: str) -> None:
        if not environ.get(variable):
            return
        try:
            with open(environ[variable], "a", encoding="utf-8", errors="replace") as file:
                file.write(text)
        except OSError as error:
            log.warn(f"could not write to {variable}: {error.strerror}.")

    append("GITHUB_OUTPUT", "".join(_output(*pair) for pair in _outputs(report, out).items()))
    append("GITHUB_STEP_SUMMARY", render(report, link, _LONGEST_SUMMARY))
    # The job that merges the shards annotates for them all.
    for line in () if report.shard else _annotations(report):
        log.command(line)


def _outputs(report: Report, out: Path) -> dict[str, str]:
    # A later step must not take a cancelled review for one that passed.
    cut_short = report.stop_reason == "interrupted" and report.outcome == "passed"
    lists = (each for trigger in report.triggers for each in trigger.lists)
    verdicts = [*(task.verdict for task in report.tasks), *(each.verdict for each in lists)]
    return {
        "outcome": "" if cut_short else report.outcome,
        "runs-state": report.runs_state,
        "regressed": str(verdicts.count("REGRESSED")),
        "cost-usd": "" if report.cost_usd is None else f"{report.cost_usd:.4f}",
        "report": str(out / "report.json"),
        "stop-reason": report.stop_reason or "",
    }


def _output(name: str, value: str) -> str:
    if value.isprintable():
        return f"{name}={value}\n"
    delimiter = secrets.token_hex(16)
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"


def _annotations(report: Report) -> Iterator[str]:
    errors = [finding for finding in report.findings if finding.blocking]
    warnings = [finding for finding in report.findings if severity(finding) == "warning"]
    for level, findings in (("error", errors), ("warning", warnings)):
        for finding in findings[:_MOST_ANNOTATIONS]:
            yield _annotation(level, finding)


def _annotation(level: str, finding: Finding) -> str:
    properties = {"file": finding.path, "line": finding.line, "title": f"Rerunner {finding.check}"}
    listed = ",".join(f"{name}={_escape_property(str(value))}" for name, value in properties.items() if value)
    sentences = (
        _escape_data(printable(text)[: _LONGEST_MESSAGE // 2])
        for text in (finding.message, finding.fix or "")
    )
    return f"::{level} {listed}::{'%0A'.join(filter(None, sentences))}"


def _escape_data(line: str) -> str:
    return line.replace("%", "%25")


def _escape_property(text: str) -> str:
    return _escape_data(printable(text)).replace(":", "%3A").replace(",", "%2C")
