"""What it costs to find the files that reached the model, in a long conversation about a large repository."""

from __future__ import annotations

import subprocess
import tempfile
import time
from pathlib import Path, PurePosixPath

from rerunner.agents.interface import LaunchInputs, RunPaths
from rerunner.agents.reads import reads
from rerunner.common.values import Table
from rerunner.gateway.protocols.conversation import Conversation
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides

FILES, LINES, TURNS = 5000, 100, 200


def text(number: int) -> str:
    own = (f"    value_{line} = compute({number}, {line})\n" for line in range(LINES - 2))
    return "".join(["import os\n", *own, "    return None\n"])


def build(root: Path) -> None:
    for number in range(FILES):
        (root / f"file{number}.py").write_text(text(number))
    git = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
    for arguments in (("init", "-qb", "main"), ("add", "."), ("commit", "-qm", "Start")):
        subprocess.run((*git, *arguments), cwd=root, check=True)


def turn(number: int) -> list[Table]:
    command = f"cat file{number}.py" if number % 2 else f"./show {number}"
    use = {"type": "tool_use", "id": str(number), "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": str(number), "content": text(number)}
    return [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]


def main() -> None:
    conversation, last_ms = Conversation(), 0.0
    for turns in range(1, TURNS + 1):
        # Built anew, as parsing a request does.
        body = {"messages": [message for number in range(turns) for message in turn(number)]}
        started = time.process_time()
        conversation.add(body, "anthropic")
        last_ms = 1000 * (time.process_time() - started)
    print(f"request {TURNS} waits {last_ms:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder))
        with Repository(Path(folder)) as repository:
            tree = find_sides(repository, "main", "HEAD").head.tree
            assignment = LaunchInputs(
                "", tree, "", "", None, TURNS, 0, RunPaths(PurePosixPath("/run")), None, None
            )
            for run in ("first", "second"):
                started = time.process_time()
                found = reads(conversation.parts, assignment, [], [])
                seconds = time.process_time() - started
                print(f"{run} run: {len(found.opened)} files in {seconds:.2f} s of processor time")


if __name__ == "__main__":
    main()
