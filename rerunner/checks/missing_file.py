"""`missing-file`: a script, document or folder that the context names, and that was moved or deleted."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.inspection import Fault, Inspection
from rerunner.checks.lost_commands import lost_command_files
from rerunner.checks.lost_paths import absent_paths, lost_paths
from rerunner.checks.lost_scripts import lost_package_scripts
from rerunner.checks.survey import Survey

CHECK = "missing-file"


def find(side: Inspection) -> Iterator[Fault]:
    survey = Survey(side)
    yield from lost_command_files(CHECK, survey)
    if side.before:
        yield from lost_paths(CHECK, survey, side.before)
        yield from lost_package_scripts(CHECK, survey, side.before)
    else:
        yield from absent_paths(CHECK, survey)
