"""The file of proposals, the receipts beside it, and the way from there into the suite."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rerunner.authoring.suite_file import SuiteFile, save_file
from rerunner.common.errors import RerunnerError

_HEADING = "# What `rerunner mine` and `draft` propose. Edit it here; `rerunner mine --review` accepts it.\n"
_SUITE_HEADING = "# The tasks that Rerunner gives the agent on both sides of a change to its context.\n"
_DECLINED = "# declined: "


class Proposals:
    """The proposed tasks that wait for review, and the suite that accepted ones move to."""

    def __init__(self, file: Path, suite_file: Path) -> None:
        if os.path.realpath(file) == os.path.realpath(suite_file):
            raise RerunnerError(
                f"{file} is the suite, and proposals never go there. Give --out another file."
            )
        folder = next(place for place in file.absolute().parents if place.exists())
        if file.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise RerunnerError(f"{file} cannot be written. Give --out a file in a folder of yours.")
        self.waiting = SuiteFile(file, _HEADING)
        self.accepted = SuiteFile(suite_file, _SUITE_HEADING)
        self.receipts = file.with_name(f"{file.stem}.receipts")

    def tasks(self) -> list[dict[str, Any]]:
        """Lists the tasks that wait."""
        return list(self.waiting.values().get("task", ()))

    def declined(self) -> list[str]:
        """The commits whose tasks were turned down in a review, and the ids of such tasks that have none."""
        return re.findall(rf"(?m)^{_DECLINED}(\S+)", self.waiting.text())

    def add(self, task: Mapping[str, Any], receipt: Mapping[str, object]) -> None:
        """Saves a new proposal and its receipt."""
        save_file(self.receipts / f"{task['id']}.json", f"{json.dumps(receipt, indent=2)}\n".encode())
        self.waiting.append(task)

    def receipt(self, task_id: str) -> dict[str, Any]:
        """What was saved beside a proposal. Empty if that is gone or damaged: a review does without it."""
        try:
            receipt = json.loads((self.receipts / f"{task_id}.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return receipt if isinstance(receipt, dict) else {}

    def accept(self, task: Mapping[str, Any]) -> None:
        """Moves a task from the proposals to the suite."""
        # It is there already if an earlier review was cut off between these two steps.
        if task not in self.accepted.values().get("task", ()):
            self.accepted.append(task)
        self.waiting.remove(task["id"])

    def decline(self, task: Mapping[str, Any]) -> None:
        """Removes a proposal, and notes its commit, or else its id, so that it is not proposed again."""
        self.waiting.remove(task["id"], f"{_DECLINED}{task.get('check_files_from') or task['id']}\n")
