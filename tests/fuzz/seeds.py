"""Where fuzzing starts: files that the real agents were seen to read, their streams, and the docs' suites."""

import json
import re
from itertools import cycle
from pathlib import Path, PurePosixPath

from tests.support.random_trees import HEADERS, PLACES
from tests.support.repos import PROJECT

_HOOK = {"type": "command", "command": "./a.sh", "args": ["a.md"], "timeout": 5}
_SERVER = {"command": "node", "args": ["a.js"], "env": {"A": "b"}, "cwd": "src", "trust": True}
_REMOTE = {"type": "http", "url": "https://example.test", "headers": {"A": "b"}, "headersHelper": "./a.sh"}
# Keys that no measured case has. Each agent takes its own from here.
_RARER_SETTINGS = [
    {"hooks": {event: [{"matcher": "Bash", "hooks": [_HOOK]}] for event in ("PreToolUse", "BeforeTool")}},
    {"mcpServers": {"a": _SERVER, "b": _REMOTE}, "mcp": {"c": {"type": "local", "command": ["./a.sh"]}}},
    {"permissions": {"allow": ["Bash(ls)"], "deny": ["Read"]}, "tools": {"allowed": ["ls"]}},
    {"plugin": [["a"]], "agent": {"build": {"prompt": "{file:a.md}", "permission": {"task": "deny"}}}},
]


def imports(run_paths):
    texts = [text for name, text in _measured_files() if name.endswith(".md") and "@" in text]
    return _spread(run_paths, [*texts, *(place.replace("%", "@a.md") for place in PLACES)])


def frontmatter(run_paths):
    texts = [text for _, text in _measured_files() if text.lstrip("\ufeff").startswith("---")]
    return _spread(
        run_paths, [*texts, *(f"---\n{each.replace('%', 'src/**')}\n---\nBody\n" for each in HEADERS)]
    )


def settings(run_paths):
    files = [(PurePosixPath(name).name, text) for name, text in _measured_files()]
    return [
        bytes([index]) + text.encode()
        for index, (_, path) in enumerate(run_paths)
        for text in (
            *(text for name, text in files if name == PurePosixPath(path).name),
            *(map(json.dumps, _RARER_SETTINGS) if path.endswith(".json") else ()),
        )
    ]


def suites():
    pages = (page.read_text(encoding="utf-8") for page in sorted(PROJECT.glob("docs/*.md")))
    blocks = [block.encode() for page in pages for block in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)]
    return [*blocks, *map(Path.read_bytes, sorted(PROJECT.glob("examples/**/rerunner.toml*")))]


def streams(agent):
    """Recorded against the scripted model, with long texts cut. Cursor's follow its documentation."""
    return [file.read_bytes() for file in sorted(Path(__file__).parent.glob(f"streams/{agent}-*.jsonl"))]


def _measured_files():
    for case in sorted(PROJECT.glob("tests/agents/cases/**/*.json")):
        files = json.loads(case.read_bytes())["files"]
        yield from ((name, text) for name, text in files.items() if isinstance(text, str))


def _spread(run_paths, texts):
    """Deals the texts out among the places."""
    return [bytes([index]) + text.encode() for index, text in zip(cycle(range(len(run_paths))), texts)]
