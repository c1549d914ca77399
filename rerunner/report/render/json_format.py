"""The report as JSON, both ways, and the schema of that form."""

from __future__ import annotations

import json

import msgspec

from rerunner import __version__
from rerunner.common.errors import RerunnerError
from rerunner.report.record import SCHEMA_VERSION, Report
from rerunner.report.upgrade import upgraded


def render(report: Report) -> str:
    return as_json(report)


def as_json(document: object) -> str:
    # The standard library writes the text: msgspec refuses the lone surrogates that stand for the
    # bytes of an undecodable file name. `##[` would start a workflow command in a CI log.
    return json.dumps(msgspec.to_builtins(document), indent=2).replace("##[", "##\\u005b") + "\n"


def load(data: bytes, source: str) -> Report:
    """The report in `data`, less any fields that a later release added. `source` names it in errors."""
    advice = "Give the report.json that `rerunner run` wrote."
    try:
        document = json.loads(data)
        version = document.get("schema_version") if isinstance(document, dict) else None
        if isinstance(version, int) and version > SCHEMA_VERSION:
            reads = f"Rerunner {__version__} reads up to {SCHEMA_VERSION}"
            raise RerunnerError(f"{source}: schema_version {version} is too new: {reads}. Upgrade Rerunner.")
        if isinstance(version, int) and version < 1:
            raise ValueError(f"no release wrote schema_version {version}")
        report = msgspec.convert(document, Report)
        for task in report.tasks:
            if not all(0 <= side.passed <= side.counted for side in (task.base, task.head)):
                raise ValueError(f"the counts of task `{task.id}` do not add up")
        return upgraded(report, document)
    except json.JSONDecodeError as error:
        raise RerunnerError(f"{source}:{error.lineno}: not JSON: {error.msg}. {advice}") from None
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise RerunnerError(f"{source}: not a report: {error}. {advice}") from None


def schema() -> str:
    """The text of docs/schemas/report.schema.json."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Rerunner report"}
    return json.dumps(dialect | msgspec.json.schema(Report), indent=2) + "\n"
