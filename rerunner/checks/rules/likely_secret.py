"""`likely-secret`: a key or a token in a file that reaches the model."""

from __future__ import annotations

import re
from base64 import urlsafe_b64decode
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
# Keys that ship in web pages and apps: PostHog, Stripe, Clerk, Supabase, Langfuse, Stytch, RevenueCat,
# Statsig and Datadog.
_PUBLIC_KEY = (
    r"phc_|pk_(?:live|test)_|sb_publishable_|pk-lf-|public-token-|(?:appl|goog)_|client-[A-Za-z0-9]{40}|"
    r"pub[0-9a-f]{32}"
)
_PUBLIC_NAME = r"(?i)(?:public|publishable|(?<![a-z])anon(?![a-z]))[\w-]*\W{1,8}$"
_PUBLIC_CLAIM = rb'"role": ?"anon"|"iss": ?"supabase-demo"|"name": ?"John Doe"'
# A skill's own tests make values up.
_TEST_FILE = r"\.(?:test|spec)\.[cm]?[jt]sx?$|(?:^|/)test_\w+\.py$|_test\.(?:go|py)$"
_FIREBASE_APP = r"authDomain|messagingSenderId|AUTH_DOMAIN|\.firebaseapp\.com|mobilesdk_app_id"
_BROWSER_KEY_NAME = r"(?i)(?:firebase\w*|public\w*maps\w*)\W{1,8}$|maps/api/js\?\S*$"
_CALLED_A_SAMPLE = (
    r"(?i)\b(?:made[- ]up|fake|dummy|fictional|fictitious|bogus|not (?:a )?real|"
    r"(?:sample|example|placeholder) (?:\w+ ){0,2}(?:key|token|secret|value))\b(?![-_./]\w)"
)
# How far from a key, in characters, a name or a remark still speaks of it, and how far its neighbours lie.
_REACH, _BLOCK = 80, 300


def find(side: CheckInput) -> Iterator[RawFinding]:
    return scan(side, CHECK, _faults)


def _faults(path: str, text: str) -> Iterator[RawFinding]:
    line, at = 1, 0
    for credential in _worth_reporting(text):
        line += text.count("\n", at, credential.start)
        at = credential.start
        line_start = text.rfind("\n", 0, at) + 1
        column = at - line_start + 1
        certain = credential.confidence == "certain" and not _is_called_a_sample(credential, text)
        if not certain and re.search(_TEST_FILE, path):
            continue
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
        if credential.confidence == "fragment" or _is_public(credential, text):
            continue
        if held and credential.start >= held.end:
            yield held
            held = None
        if held is None or (held.confidence, credential.confidence) == ("likely", "certain"):
            held = credential
    if held:
        yield held


def _is_public(credential: Credential, text: str) -> bool:
    """Whether it is of a kind that its provider means to be published."""
    start, end = credential.start, credential.end
    value, lead = text[start:end], _words_beside(credential, text)[0]
    if value.startswith("AIza"):
        # Google's keys for browsers and for servers look alike.
        block = text[max(0, start - _BLOCK) : end + _BLOCK]
        is_apps = re.search(r"(?:apiKey|current_key)\W{1,8}$", lead) and re.search(_FIREBASE_APP, block)
        return bool(is_apps or re.search(_BROWSER_KEY_NAME, lead))
    if claims := re.match(r"eyJ[\w-]+\.((?:[A-Za-z0-9_-]{4})+)", value):
        return bool(re.search(_PUBLIC_CLAIM, urlsafe_b64decode(claims[1])))
    is_named_so = credential.confidence == "likely" and re.search(_PUBLIC_NAME, lead)
    return bool(is_named_so or re.match(_PUBLIC_KEY, value))


def _is_called_a_sample(credential: Credential, text: str) -> bool:
    return any(re.search(_CALLED_A_SAMPLE, words) for words in _words_beside(credential, text))


def _words_beside(credential: Credential, text: str) -> tuple[str, str]:
    """What precedes it and what follows it on its line."""
    lead = text[max(0, credential.start - _REACH) : credential.start]
    return lead.rpartition("\n")[2], text[credential.end : credential.end + _REACH].partition("\n")[0]
