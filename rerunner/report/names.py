"""Keeps a key that stands in a file's or a branch's name out of the report."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar

from rerunner.checks.finding import Finding
from rerunner.common.key_shapes import find_credentials
from rerunner.common.masking import mask
from rerunner.context.change import Change
from rerunner.report.record import Report, Revision

_Named = TypeVar("_Named", Change, Finding, Revision)
# The fields that are a name, or may quote one.
_NAMES = ("name", "path", "renamed_from", "renamed_to", "imported_by", "target", "ref", "detail", "callout")


def with_names_masked(report: Report) -> Report:
    return replace(
        report,
        base=_masked(report.base),
        head=_masked(report.head),
        context=tuple(map(_masked, report.context)),
        findings=tuple(map(_masked, report.findings)),
    )


def _masked(record: _Named) -> _Named:
    names = {field: name for field in _NAMES if (name := getattr(record, field, None))}
    # A name that only resembles part of a key stays whole: a forge finds the file by it.
    if all(found.confidence == "fragment" for found in find_credentials(" ".join(names.values()))):
        return record
    masked: dict[str, Any] = {field: mask(name) for field, name in names.items()}
    return replace(record, **masked)
