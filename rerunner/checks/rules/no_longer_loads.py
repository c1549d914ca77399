"""`no-longer-loads`: an instruction file that is still there, and that the change silently switched off."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.finding import Finding
from rerunner.checks.interface import CheckInput, RawFinding
from rerunner.common.masking import mask

CHECK = "no-longer-loads"


def find(side: CheckInput) -> Iterator[RawFinding]:
    if side.before is None:
        return
    loaded = {item.path for item in side.before.context.items if item.when in ("start", "touch")}
    # Another check says why these are lost.
    explained = {problem.path for problem in side.context.problems if problem.certain}
    for item in side.context.items:
        is_silenced = item.kind == "instructions" and item.when == "never" and item.tokens > 0
        if is_silenced and item.path in loaded and item.path not in explained:
            finding = Finding(
                check=CHECK,
                path=item.path,
                line=None,
                message=mask(f"`{item.path}` no longer loads: {item.why}."),
                blocking=False,
                fix="If it should still load, import it from the file that replaces it, or undo the cause.",
            )
            yield RawFinding(finding, item.path)
