"""The byte order marks and line ends that editors save text with."""

import codecs

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The BOM, if any, and the encoding of what follows it."""
    return next((pair for pair in _MARKS.items() if data.startswith(pair[0])), (b"", "utf-8"))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decoded(data: bytes, errors: str = "replace") -> str:
    """With no BOM and "\\n" line ends."""
    mark, encoding = encoding_of(data)
    return with_lf(data[len(mark) :].decode(encoding, errors))
