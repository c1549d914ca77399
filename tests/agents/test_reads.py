"""Which file a tool's output came from, when files share lines, copy or quote one another."""

import json
from pathlib import PurePosixPath
from types import SimpleNamespace

import pytest

from rerunner.agents.interface import RunPaths
from rerunner.agents.reads import reads
from rerunner.gateway.protocols.conversation import CallPart, Result, Text
from rerunner.repo.repository import Repository
from rerunner.repo.sides import find_sides
from tests.support.repos import Repo


def page(name, lines=8):
    return "".join(f'Rule {number} of {name}: keep "it" short.\n' for number in range(lines))


def prefixed(prefix, text):
    return "".join(prefix.format(number) + line for number, line in enumerate(text.splitlines(True), 1))


A = page("a")
FILES = {
    "docs/a.md": A,
    "crlf.md": "\ufeff" + page("crlf").replace("\n", "\r\n"),
    "twin1.md": page("twin"),
    "twin2.md": page("twin"),
    "inner.md": page("inner"),
    "outer.md": page("outer") + page("inner"),
    "tiny.md": "ok\n",
    "style-guide.md": "# Style guide\nUse tabs.\n",
    "src/one.py": "import collections\nONE = 1\n",
    "src/two.py": "import collections\nTWO = 2\n",
    "command.md": "Tag the release.\n",
}
SCRIPT = "./show"


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("reads") / "repo")
    repo.pull_request(FILES, {"other": "x"})
    with Repository(repo.path) as repository:
        tree = find_sides(repository, "main", "HEAD").head.tree
        yield SimpleNamespace(tree=tree, cwd="", prompt="Do it.", run_paths=RunPaths(PurePosixPath("/run")))


@pytest.mark.parametrize(
    "prefix", ["", "{:6}\t", "{}→", "{}: ", "L{}: ", "docs/a.md:{}:", "+", "\x1b[32m {} │\x1b[0m "]
)
def test_a_prefix_hides_no_line(spec, prefix):
    found = reads([Result(None, prefixed(prefix, A))], spec, [], [])
    assert (found.opened, found.glimpsed) == (("docs/a.md",), ())


@pytest.mark.parametrize(
    ("command", "output", "opened", "glimpsed"),
    [
        (SCRIPT, json.dumps({"output": A}), "docs/a.md", ""),
        (SCRIPT, page("crlf"), "crlf.md", ""),
        (SCRIPT, page("a", 3), "docs/a.md", "docs/a.md"),
        (SCRIPT, page("a", 1), "", "docs/a.md"),
        ("head -4 docs/a.md", page("a", 4), "docs/a.md", ""),
        ("head -1 a.md", page("a", 1), "docs/a.md", "docs/a.md"),
        ("grep -rn 'Rule 0 of a' .", "./docs/a.md:1:" + page("a", 1), "docs/a.md", "docs/a.md"),
        ("cat docs/a.md | tr '\\n' ' '", A.replace("\n", " "), "docs/a.md", ""),
        ("cat docs/a.md | wc -l", "6", "", ""),
        ("cat twin1.md", page("twin"), "twin1.md", "twin2.md"),
        ("python -c 'print(open(\"twin1.md\").read())'", page("twin"), "twin1.md", "twin2.md"),
        (SCRIPT, page("twin"), "", "twin1.md twin2.md"),
        (SCRIPT, FILES["outer.md"], "outer.md", "inner.md"),
        (SCRIPT, page("inner"), "inner.md", ""),
        ("cat outer.md inner.md", FILES["outer.md"] + page("inner"), "inner.md outer.md", ""),
        ("cat tiny.md", "ok", "tiny.md", ""),
        ("make test", "ok", "", "tiny.md"),
        ("cat src/one.py", FILES["src/one.py"], "src/one.py", ""),
        (f"cat <<EOF\n{A}EOF", A, "", "docs/a.md"),
    ],
)
def test_whose_text_it_is(spec, command, output, opened, glimpsed):
    call = CallPart("1", "shell", json.dumps({"command": command}))
    found = reads([call, Result(call, output)], spec, [], [])
    assert (sorted(found.opened), list(found.glimpsed)) == (opened.split(), glimpsed.split())


def test_what_loaded_what_is_listed_and_what_the_model_says_were_not_opened(spec):
    parts = [
        Text("user", FILES["outer.md"]),
        Text("system", "- command: Tag the release.\nok"),
        Text("model", A),
        Result(None, page("crlf")),
    ]
    found = reads(parts, spec, ["outer.md", "crlf.md"], FILES)
    assert (found.opened, found.glimpsed) == ((), ("inner.md",))


def test_a_failed_call_and_a_files_own_name_show_none_of_its_text(spec):
    def opened(command, output, failed=False):
        call = CallPart("1", "shell", json.dumps({"command": command}))
        return reads([call, Result(call, output, failed=failed)], spec, [], []).opened

    assert opened("cat command.md", "refused: TAG THE RELEASE") == ("command.md",)
    assert opened("cat command.md", "refused: TAG THE RELEASE", failed=True) == ()
    assert opened("cat style-guide.md | wc -l; ls style-guide.md", "2\nstyle-guide.md") == ()


def test_text_in_the_prompt_and_part_of_a_file_in_a_message_were_not_opened(spec):
    quoting = SimpleNamespace(**vars(spec) | {"prompt": A})
    assert reads([Text("user", A)], spec, [], FILES).opened == ("docs/a.md",)
    assert reads([Text("user", A)], quoting, [], FILES).opened == ()
    assert reads([Text("user", page("a", 6))], spec, [], FILES).opened == ()
