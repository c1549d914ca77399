"""Messages for the person at the terminal. They go to stderr, so that stdout stays the result."""

import sys

from rerunner.common.masking import mask
from rerunner.common.text import printable


def say(message: str) -> None:
    lines = mask(message).split("\n")
    print("\n".join(printable(line) for line in lines), file=sys.stderr, flush=True)
