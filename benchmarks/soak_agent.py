"""The soak's agent. It asks the ledger which fault to play, and plays it.

With `-p` it stands in for Claude Code: it calls the gateway and prints that agent's events.
Whenever it plays a fault it claims to have loaded nothing, so a fault that counted could block.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path


def ask_ledger(task, port):
    side = Path("CLAUDE.md").read_text().strip()
    run = [task, side, int(os.environ.get("RERUNNER_RUN", 1)), os.environ["RERUNNER_RUN_ID"]]
    ledger = socket.create_connection(("127.0.0.1", port)).makefile("rw")
    print(json.dumps(run), file=ledger, flush=True)
    return ledger, json.loads(ledger.readline())


def call_model():
    """The status of one request through the gateway. It is reported as Claude Code would."""
    from http.client import HTTPConnection

    gateway = HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
    body = {"model": "claude-sonnet-4-5", "tools": [{}], "metadata": os.environ["RERUNNER_RUN_ID"]}
    gateway.request("POST", "/v1/messages", json.dumps(body), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    response = gateway.getresponse()
    if response.status == 200:
        emit(type="assistant", message=json.load(response))
    return response.status


def emit(**event):
    print(json.dumps(event), flush=True)


def report_loaded(paths):
    if result := os.environ.get("RERUNNER_RESULT"):
        Path(result).write_text(json.dumps({"loaded": paths}))
        return
    transcript = Path.home() / ".claude/projects/soak/session.jsonl"
    transcript.parent.mkdir(parents=True)
    files = [{"path": os.path.abspath(path)} for path in paths]
    transcript.write_text(json.dumps({"attachment": {"type": "instructions", "files": files}}))


def detach_children():
    subprocess.run("(setsid env -i sleep 600 &); (trap '' TERM HUP; sleep 600 &)", shell=True, check=True)


def fill_disk():
    with open("filler", "wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))


def main():
    if "--version" in sys.argv:
        return print("0.0.0")
    stands_in = "-p" in sys.argv
    task, port = sys.stdin.read().split()
    ledger, (fault, works) = ask_ledger(task, int(port))
    report_loaded([] if fault else ["CLAUDE.md"])
    if stands_in and (status := call_model()) != 200:
        # One of the two ways hides the failure, which then only the gateway knows of.
        confession = {"terminal_reason": "api_error", "api_error_status": status} if works else {}
        return emit(type="result", subtype="success", **confession)
    if works:
        Path("done").touch()
    if fault == "full disk":
        fill_disk()
    elif fault == "unnoticed full disk":
        with suppress(OSError):
            fill_disk()
    elif fault:
        detach_children()
        # The ledger does the killing.
        print("waiting", file=ledger, flush=True)
        time.sleep(600)
    return emit(type="result", subtype="success")


if __name__ == "__main__":
    main()
