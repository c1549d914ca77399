"""The demo from a real installation, outside the checkout. Only `make install-test` runs this.

The git URL gives the last commit, and the wheel is built from the working tree.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.repos import PROJECT, clean_env

PYTHONS = {"oldest": "python=3.10", "newest": "python"}


def call(*command):
    subprocess.run(command, check=True)


@pytest.fixture(scope="module", params=PYTHONS)
def python(request, tmp_path_factory):
    conda = shutil.which("micromamba") or shutil.which("conda")
    assert conda, "neither micromamba nor conda is on PATH"
    prefix = tmp_path_factory.mktemp("python") / request.param
    channel = ("--override-channels", "--channel", "conda-forge")
    call(conda, "create", "--quiet", "--yes", "--prefix", prefix, *channel, PYTHONS[request.param])
    return prefix / "bin" / "python"


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, PROJECT)
    (wheel,) = folder.glob("*.whl")
    return {"wheel": wheel, "git": f"git+{PROJECT.as_uri()}"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works(python, sources, source, tmp_path):
    programs = tmp_path / "venv" / "bin"
    call(python, "-m", "venv", programs.parent)
    call(programs / "pip", "install", "--quiet", "--disable-pip-version-check", sources[source])
    env = clean_env(tmp_path, PYTHONWARNINGS="default")
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        [programs / "rerunner", "demo", "--out", "out"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    call(python, "--version")

    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    tasks = json.loads((tmp_path / "out/report.json").read_text())["tasks"]
    assert [task["verdict"] for task in tasks] == ["REGRESSED", "INCONCLUSIVE", "PASS"]
    assert "likely cause" in (tmp_path / "out/report.html").read_text()
