"""Pull requests with a suite, for tests of the runs."""

import json
import time

import psutil

HANDBOOK = {"CLAUDE.md": "Be brief.\n"}
EDIT = {"CLAUDE.md": "Be very brief.\n"}


def toml(table):
    def value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f"{json.dumps(k)} = {value(v)}" for k, v in item.items()) + "}"
        if isinstance(item, list):
            return "[" + ", ".join(map(value, item)) + "]"
        return json.dumps(item)

    return "".join(f"{key} = {value(item)}\n" for key, item in table.items())


def suite(command=None, *, task=None, tasks=None, **fields):
    """A suite of one task, unless `tasks` are given. With `command`, a custom agent runs it."""
    text = toml({"runs": 1, **({"agents": ["mine"]} if command else {}), **fields})
    if command:
        text += "[custom_agent.mine]\n" + toml({"command": command, "loads_like": "claude-code"})
    for each in tasks or [task or {}]:
        text += "[[task]]\n" + toml({"id": "t", "prompt": "Do it.", "check": "test -f done", **each})
    return text


def propose(repo, suite_text, base=None, head=None):
    repo.pull_request(
        {**HANDBOOK, "rerunner.toml": suite_text, **(base or {})}, EDIT if head is None else head
    )


def script(repo, *rules):
    """The flag that plays the model from these rules."""
    path = repo.path.parent / "script.toml"
    path.write_text(
        "".join("[[rule]]\n" + toml(rule) for rule in rules) or "[[rule]]\nsteps = [{say = 'hi'}]\n"
    )
    return f"--script={path}"


def out(repo):
    return repo.path.parent / "out"


def run(repo, *args, env=None, cache=False):
    return repo.rerunner(
        "run", "--json", "--jobs", "2", "--out", out(repo), *([] if cache else ["--no-cache"]), *args, env=env
    )


def runs(result, side=None, task=0):
    return [each for each in result.json["tasks"][task]["runs"] if side in (None, each["side"])]


def outcomes(result, side=None):
    return [each["outcome"] for each in runs(result, side)]


def kept(repo, each, name):
    return (out(repo) / each["files"] / name).read_text()


def everything_written(repo, result):
    files = [path.read_text(errors="replace") for path in out(repo).rglob("*") if path.is_file()]
    return "\n".join([result.out, result.err, *files])


def alive(marker):
    """Processes whose command line holds `marker`."""
    found = psutil.process_iter(["cmdline"])
    return [p.pid for p in found if any(marker in word for word in p.info["cmdline"] or ())]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
