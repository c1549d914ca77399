"""Claude Code stays after its last answer for as long as a shell that it started in the background runs.

Its own ceiling on that wait would also stop subagents that are still at work.
"""

from __future__ import annotations

from rerunner.common.values import as_dicts, json_lines


def only_waits_for_shells(stdout: str) -> bool:
    has_answered, kinds = False, list[object]()
    for event in json_lines(stdout):
        if event.get("type") == "result":
            has_answered = True
        elif event.get("type") in ("assistant", "user") or event.get("subtype") in (
            "init",
            "task_notification",
        ):
            has_answered = False
        elif event.get("subtype") == "background_tasks_changed":
            kinds = [task.get("task_type") for task in as_dicts(event.get("tasks"))]
    return has_answered and bool(kinds) and all(kind == "local_bash" for kind in kinds)
