"""The manual's commands, suites, workflows and links are held to the real thing."""

import itertools
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from urllib.parse import unquote

import pytest
import tomli
import yaml
from markdown_it import MarkdownIt

from rerunner.cli.main import COMMANDS, build_parser, main
from rerunner.suite.read import read_suite
from tests.support.repos import PROJECT

PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md"), PROJECT / "examples/worked/README.md"])
TOKENS = {
    page: [
        each
        for token in MarkdownIt().enable("table").parse(page.read_text())
        for each in (token, *(token.children or ()))
    ]
    for page in PAGES
}


def blocks(language):
    found = [
        (page, t.content) for page in PAGES for t in TOKENS[page] if t.type == "fence" and t.info == language
    ]
    assert found
    return found


def written_commands():
    """Lines of code blocks, and spans of code that give more than a command's name."""
    names = [f"rerunner {name}" for name in (*COMMANDS, "repro run")]
    for page in PAGES:
        for token in TOKENS[page]:
            if token.type == "fence":
                yield from re.findall(r"^(?:\$ )?(rerunner .*)", token.content, re.M)
            elif token.type == "code_inline" and token.content not in names:
                yield from re.findall(r"^rerunner .*", token.content)


def readings(line):
    """A synopsis stands for several commands: each optional part alone, and each of its alternatives."""
    optional = re.findall(r"\[(.*?)\]", line)
    bare = re.sub(r"\[.*?\](\.\.\.)?", "", line)
    for part in ["", *(each for group in optional for each in group.split(" | "))]:
        words = shlex.split(re.split(r" [|>] ", bare)[0] + f" {part}", comments=True)
        yield from itertools.product(*(word.split("|") for word in words[1:]))


def test_every_command_in_the_manual_and_the_help_parses(capsys):
    parser = build_parser(COMMANDS)
    modules = [import_module(f"rerunner.cli.commands.{name}") for name in COMMANDS]
    lines = {*written_commands(), *(line for module in modules for line in module.EXAMPLES)}
    assert len(lines) > 2 * len(COMMANDS)
    refused = []
    for line in sorted(lines):
        for words in readings(line):
            try:
                parser.parse_args(words)
            except SystemExit as stop:
                if stop.code:
                    refused.append((line, capsys.readouterr().err.splitlines()[-1]))
    assert refused == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_an_example_and_a_row_in_the_manual(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    assert f"examples:\n  rerunner {name}" in capsys.readouterr().out
    assert f"| `rerunner {name}" in (PROJECT / "docs/commands.md").read_text()


def test_every_suite_is_valid():
    for page, text in blocks("toml"):
        written = tomli.loads(text)
        if "rule" not in written:  # a scripted model, not a suite
            suite = read_suite(text.encode(), page.name)
            assert [task.id for task in suite.tasks] == [task["id"] for task in written.get("task", [])]


def test_the_readmes_workflow_is_the_example_file():
    assert (PROJECT / "README.md", (PROJECT / "examples/workflows/rerunner.yml").read_text()) in blocks(
        "yaml"
    )


def test_every_workflow_matches_its_forges_schema(tmp_path):
    files = {"github-workflows": [], "gitlab-ci": []}
    for number, (page, text) in enumerate(blocks("yaml")):
        document = yaml.safe_load(text)
        if "repos" in document:
            hooks = yaml.safe_load((PROJECT / ".pre-commit-hooks.yaml").read_text())
            assert document["repos"][0]["hooks"][0]["id"] in [hook["id"] for hook in hooks]
            continue
        if document.keys() & {"steps", "services"}:  # part of a job
            job = {"runs-on": "ubuntu-latest", "steps": [{"run": "true"}], **document}
            text = yaml.safe_dump({"on": "pull_request", "jobs": {"review": job}})
        file = tmp_path / f"{page.stem}-{number}.yml"
        file.write_text(text)
        files["github-workflows" if "jobs" in yaml.safe_load(text) else "gitlab-ci"].append(file)
    for schema, written in files.items():
        check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", *written]
        done = subprocess.run(check, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def anchors(page):
    titles = [
        title.content for mark, title in itertools.pairwise(TOKENS[page]) if mark.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_relative_link_resolves_and_every_page_is_linked():
    broken, linked = [], set()
    for page in PAGES:
        for link in (token.attrs["href"] for token in TOKENS[page] if token.type == "link_open"):
            if re.match(r"\w+:", link):
                continue
            path, _, anchor = unquote(link).partition("#")
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []
    assert set(PROJECT.glob("docs/**/*.md")) - linked == set()


def test_our_own_handbook_passes_an_audit(repo):
    shutil.copytree(
        PROJECT, repo.path, ignore=shutil.ignore_patterns(".*", "__pycache__"), dirs_exist_ok=True
    )
    repo.commit()
    result = repo.rerunner("check", "--audit", "--json", "--repo", repo.path, cwd="..")
    assert (result.code, result.json["findings"]) == (0, [])
