"""The codes that a program prints for a terminal: colours, movements, links and titles."""

import re

_CODE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")


def without_colour(text: str) -> str:
    return _CODE.sub("", text)
