"""A bug of ours: one line for the user, the rest in a log file to attach."""

from __future__ import annotations

import os
import platform
import re
import tempfile
import traceback
from collections.abc import Sequence

from rerunner import __version__
from rerunner.cli.output import say
from rerunner.common.masking import mask

_SECRET_NAME = re.compile("key|token|secret|passw|credential", re.IGNORECASE)
# Shorter values under other names are mostly plain words, which the traceback needs.
_LONG_VALUE = 12


def report_bug(error: Exception, words: Sequence[str]) -> None:
    details = (
        f"rerunner {__version__}, Python {platform.python_version()}, {platform.platform()}\n"
        f"arguments: {list(words)}\n\n{''.join(traceback.format_exception(error))}"
    )
    try:
        descriptor, path = tempfile.mkstemp(prefix="rerunner-bug-", suffix=".log")
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as log:
            log.write(mask(details, _possible_secrets()))
        advice = f"Please report it and attach {path}"
    except OSError as failure:
        advice = f"Its log could not be written ({failure.strerror})."
    say(f"error: this is a bug in Rerunner ({type(error).__name__}). {advice}")


def _possible_secrets() -> list[str]:
    """The suite, which names the secret variables, may not have been read."""
    return [
        value
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name) or (len(value) >= _LONG_VALUE and not os.path.isabs(value))
    ]
