"""`likely-secret`: a key or a token in a file that reaches the model."""

from __future__ import annotations

from collections.abc import Iterator

from rerunner.checks.finding import Finding
from rerunner.checks.interface import MAX_EXCERPT_CHARACTERS, CheckInput, RawFinding, excerpt
from rerunner.checks.texts import scan
from rerunner.common.key_shapes import PRIVATE_KEY, Credential, find_credentials
from rerunner.common.masking import MASK

CHECK = "likely-secret"
_REVOKE = "Revoke it, since git keeps it, and name an environment variable here instead."
_LOOK = "If it is real, revoke it and name an environment variable here instead."
# Keys of one type start alike, so a private key is told from another by more than its first line.
_PRIVATE_KEY_IDENTITY = 400


def find(side: CheckInput) -> Iterator[RawFinding]:
    return scan(side, CHECK, _faults)


def _faults(path: str, text: str) -> Iterator[RawFinding]:
    line, at = 1, 0
    for credential in _worth_reporting(text):
        line += text.count("\n", at, credential.start)
        at = credential.start
        line_start = text.rfind("\n", 0, at) + 1
        column = at - line_start + 1
        certain = credential.confidence == "certain"
        shown = text[line_start : line_start + 10 * MAX_EXCERPT_CHARACTERS].partition("\n")[0]
        is_private_key = credential.kind == PRIVATE_KEY
        if is_private_key:
            # Apart from its header, masking would not know it for one.
            shown = shown[: column - 1] + MASK
        source = excerpt(shown, None, None)[0]
        is_marked = source.startswith(MASK, column - 1)
        finding = Finding(
            CHECK,
            path,
            line,
            f"This {'has the shape of' if certain else 'may be'} {credential.kind}, at column {column}.",
            certain,
            fix=_REVOKE if certain else _LOOK,
            excerpt=source if is_marked else None,
            column=column,
            end_column=column + len(MASK) if is_marked else None,
        )
        body = text[at : at + _PRIVATE_KEY_IDENTITY].partition("-----")[0]
        yield RawFinding(finding, "".join(body.split()) if is_private_key else text[at : credential.end])


def _worth_reporting(text: str) -> Iterator[Credential]:
    """One for each stretch of text, the surest where several overlap."""
    held: Credential | None = None
    for credential in find_credentials(text):
        if credential.confidence == "fragment":
            continue
        if held and credential.start >= held.end:
            yield held
            held = None
        if held is None or (held.confidence, credential.confidence) == ("likely", "certain"):
            held = credential
    if held:
        yield held
