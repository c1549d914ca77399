"""Finds instruction files that are too large, cut short or unreadable for Claude Code."""

from __future__ import annotations

from rerunner.agents.claude_code.instruction_files import TOO_LARGE, UTF16, InstructionFile
from rerunner.context.files import MAX_FILE_BYTES
from rerunner.context.model import ContextItem, Problem

_LFS_POINTER = "version https://git-lfs.github.com/spec/"


def content_problem(item: ContextItem, file: InstructionFile) -> Problem | None:
    """Reports a file that is too large, truncated, UTF-16 or a Git LFS pointer."""
    if item.when == "never" and item.why.endswith(TOO_LARGE):
        return Problem(
            kind="size",
            path=item.path,
            message=f"It has {item.bytes:,} bytes. Claude Code skips a file past {MAX_FILE_BYTES >> 20} MiB "
            "without a word, so all of it is lost, with whatever it imports.",
            fix="Cut it down, and move reference material to files that the agent opens when it needs them.",
            certain=True,
            identity="too large",
        )
    if item.cut_at:
        return _truncation_problem(item, file, item.cut_at)
    if item.why == UTF16:
        message = "It is UTF-16. Claude Code reads it as UTF-8, so the model gets nothing readable."
        return _advice(item, message, "Save it as UTF-8.", "utf-16")
    if item.when != "never" and item.text.startswith(_LFS_POINTER):
        message = "It is a Git LFS pointer. Where LFS files are not fetched, the model gets only the pointer."
        return _advice(item, message, "Take it out of LFS in .gitattributes, and add it again.", "lfs")
    return None


def _truncation_problem(item: ContextItem, file: InstructionFile, kept: int) -> Problem:
    # Counted from the end, as frontmatter is not part of the body.
    line = file.text.rstrip().count("\n") + 1 - file.body.count("\n", kept)
    return Problem(
        kind="size",
        path=item.path,
        line=line,
        message=f"It loads on touch, and Claude Code then sends only the first {kept:,} of its "
        f"{len(file.body):,} characters. The rest, from about line {line:,}, is lost.",
        fix="Split it, or move what matters most to the top.",
        # The cut depends on the model, which a user can choose at the start.
        certain=False,
        identity="cut on touch",
    )


def _advice(item: ContextItem, message: str, fix: str, identity: str) -> Problem:
    return Problem(kind="invalid", path=item.path, message=message, fix=fix, certain=False, identity=identity)
