"""The action's inputs, each of which arrives as RERUNNER_<INPUT>."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import field
from pathlib import Path

from rerunner.agents.variables import KEY_INPUTS
from rerunner.common.errors import RerunnerError
from rerunner.common.files import user_cache
from rerunner.common.records import record
from rerunner.runs.shards import read_shard
from rerunner.suite.records import SUITE_FILE

RUNTIMES = ("container", "host")
# Inputs that stand for a variable which the rest of Rerunner knows by its usual name.
_VARIABLES = ("GITHUB_TOKEN", *KEY_INPUTS)
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@record(kw_only=True)
class Inputs:
    """The action's inputs, checked and with their defaults filled in."""

    # The job's variables, with the credential inputs under their usual names.
    environ: Mapping[str, str] = field(repr=False)
    repo: Path
    out: Path
    suite: Path | None
    agents: tuple[str, ...]
    agent_version: str | None
    # Set in the job that tests this version against `agent_version`, and reviews no pull request.
    compare_agent_version: str | None
    fail_on_regression: bool
    runs: int | None
    jobs: int | None
    paths: tuple[str, ...]
    root_cause: bool
    # The folder of earlier runs, if there is to be one.
    cache: Path | None
    shard: tuple[int, int] | None
    # The folder of the shards' folders, in the job that joins them.
    merge: Path | None
    comment: bool
    runs_on_drafts: bool
    require_runs: bool
    runtime: str
    image: str | None
    pr: str | None
    sha: str | None


def read_inputs(environ: Mapping[str, str], repo: Path | None, out: Path | None) -> Inputs:
    """Reads the inputs from the job's variables. A bad value is an error that names its input."""

    def text(name: str) -> str | None:
        spellings = (name.upper().replace("-", "_"), name.upper())
        return next(filter(None, (environ.get(f"RERUNNER_{each}", "").strip() for each in spellings)), None)

    def matching(name: str, pattern: str, wanted: str) -> str | None:
        if (value := text(name)) and not re.fullmatch(pattern, value):
            raise RerunnerError(f"the input `{name}` must be {wanted}, not {value[:60]!r}.")
        return value

    def count(name: str) -> int | None:
        value = matching(name, "0*[1-9][0-9]{0,2}", "a whole number from 1 to 999")
        return int(value) if value else None

    def flag(name: str, default: bool) -> bool:
        value = matching(name, f"(?i){'|'.join(_FLAGS)}", "true or false")
        return _FLAGS[value.lower()] if value else default

    root = repo or Path(environ.get("GITHUB_WORKSPACE") or environ.get("CI_PROJECT_DIR") or ".")
    if not repo and not root.joinpath(".git").exists():
        root = Path(".")
    temporary = environ.get("RUNNER_TEMP")
    default_out = Path(temporary, "rerunner-out") if temporary else user_cache("reports", "ci")
    default_cache = Path(temporary, "rerunner-cache") if temporary else user_cache("runs")
    shard, merge = text("shard"), text("merge")
    if shard and merge:
        raise RerunnerError("the inputs `shard` and `merge` belong to different jobs. Give only one.")
    other_version = matching("compare-agent-version", r"\w[\w.+-]*", "`latest` or a version such as 2.1.0")
    if other_version and (shard or merge):
        raise RerunnerError(
            "the input `compare-agent-version` is for one job. Leave out `shard` and `merge`."
        )
    # Braces hold commas of their own.
    paths = re.findall(r"(?:\{[^{}\n]*\}|[^,\n])+", text("paths") or "")
    return Inputs(
        environ={**environ, **{name: value for name in _VARIABLES if (value := text(name))}},
        repo=root,
        out=Path(os.path.abspath(out or text("out") or default_out)),
        # The usual name may be absent, and a pull request may be about to add it.
        suite=root / suite if (suite := text("suite")) and suite != SUITE_FILE else None,
        agents=tuple((text("agents") or "").replace(",", " ").split()),
        agent_version=matching("agent-version", r"\w[\w.+-]*", "a version such as 2.1.0"),
        compare_agent_version=other_version,
        fail_on_regression=flag("fail-on-regression", False),
        runs=count("runs"),
        jobs=count("jobs"),
        paths=tuple(filter(None, map(str.strip, paths))),
        root_cause=flag("root-cause", False),
        cache=Path(os.path.abspath(text("cache-dir") or default_cache)) if flag("cache", True) else None,
        shard=read_shard(shard, "the input `shard`") if shard else None,
        merge=Path(os.path.abspath(merge)) if merge else None,
        comment=flag("comment", True),
        runs_on_drafts=matching("drafts", "runs|checks", "runs or checks") != "checks",
        require_runs=flag("require-runs", False),
        runtime=matching("runtime", "|".join(RUNTIMES), " or ".join(RUNTIMES)) or "host",
        image=text("image"),
        pr=matching("pr", "#?[1-9][0-9]{0,9}", "a pull request's number"),
        sha=matching("sha", "(?i)[0-9a-f]{40}|[0-9a-f]{64}", "a full commit id"),
    )
