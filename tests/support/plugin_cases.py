"""A plugin with cases in the format of `claude plugin eval`."""

import json

SKILL = "tidy/skills/tidy/SKILL.md"
PLUGIN = {
    "tidy/.claude-plugin/plugin.json": '{"name": "tidy"}',
    SKILL: "---\nname: tidy\ndescription: Tidies a project.\n---\nTidy it.\n",
}


def markdown(body="", **fields):
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items())
    return f"---\n{header}---\n{body}\n"


def case(name, graders, prompt="Tidy up.", **fields):
    """The files of one case. `graders` are frontmatter by name, with the text below it as `body`."""
    folder = f"tidy/evals/{name}"
    files = {f"{folder}/graders/{key}.md": markdown(**each) for key, each in graders.items()}
    return {f"{folder}/prompt.md": markdown(prompt, **fields), **files}


def regex(pattern, **fields):
    return {"type": "regex", "pattern": pattern, **fields}


def in_file(path, pattern, **fields):
    return regex(pattern, target={"source": "file", "path": path}, **fields)


def used(tool, **fields):
    return {"type": "tool_used", "tool": tool, **fields}


def created(path, **fields):
    return {"type": "file_exists", "path": path, **fields}
