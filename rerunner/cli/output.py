"""What a command gives back: its result on stdout, messages on stderr, and an exit code."""

from __future__ import annotations

import codecs
import io
import os
import sys
from typing import TextIO

from rerunner.common.errors import RerunnerError
from rerunner.common.masking import mask
from rerunner.common.text import printable

# Exit codes.
PASSED = 0
BLOCKED = 1
CANNOT_START = 2
BUG = 3
INTERRUPTED = 130

_ASCII_SIGNS = str.maketrans(
    dict(zip("├└─│·\N{MINUS SIGN}\N{MULTIPLICATION SIGN}", "|`-|--x", strict=True))
    | {"→": "->", "…": "...", "±": "+/-"}
)


def prepare_streams() -> None:
    """Neither a closed stream nor a locale that lacks an arrow, or a file's name, may cost the result."""
    codecs.register_error("rerunner", _in_ascii)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, io.TextIOWrapper(io.BytesIO(), errors="rerunner"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="rerunner")


def emit(result: str | bytes) -> None:
    """Text gets a newline and the locale's encoding. Bytes go as they are."""
    try:
        if isinstance(result, str):
            print(result)
        else:
            sys.stdout.buffer.write(result)
        sys.stdout.flush()
    except OSError as error:
        _discard(sys.stdout)
        if isinstance(error, BrokenPipeError):
            raise
        raise RerunnerError(f"cannot write to stdout: {error.strerror}. Send it elsewhere.") from None


def emit_json(document: object) -> None:
    from rerunner.report.render.json_format import as_json

    emit(as_json(document).rstrip())


def say(message: str) -> None:
    """A log that is closed or full changes neither the result nor the exit code."""
    try:
        print("\n".join(map(printable, mask(message).split("\n"))), file=sys.stderr, flush=True)
    except OSError:
        _discard(sys.stderr)


def takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _discard(stream: TextIO) -> None:
    """Python would try the unwritten rest again at exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _in_ascii(error: UnicodeError) -> tuple[bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    return lacking.translate(_ASCII_SIGNS).encode("ascii", "backslashreplace"), error.end
