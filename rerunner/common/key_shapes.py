"""Finds keys and tokens in text by their shape. Every search takes linear time, and starts from a literal."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from rerunner.common.records import record

# "fragment" is too little to report, but enough to hide: a key that was cut short, say.
Confidence = Literal["certain", "likely", "fragment"]


@dataclass(frozen=True, order=True)
class Credential:
    """Where a text holds something shaped like a secret, and how sure that is."""

    start: int
    end: int
    # With its article: "an AWS access key".
    kind: str
    confidence: Confidence


@record
class _Provider:
    """The shape of one kind of key: its prefixes, alphabet and length."""

    kind: str
    prefixes: tuple[str, ...]
    alphabet: str
    # The least that follows the prefix in a whole key.
    length: int
    confidence: Confidence = "certain"
    # Where keys vary in length: how long most are. A shorter one before an ellipsis was cut.
    usual_length: int = 0


_ALPHANUMERIC, _URL_SAFE, _DOTTED = "[A-Za-z0-9]", r"[\w-]", r"(?:[\w-]|\.(?=\w))"
_TOKEN_HEADERS = ("eyJhbGci", "eyJ0eXAi")
_PROVIDERS = (
    _Provider("an Anthropic key", ("sk-ant-",), _URL_SAFE, 40, usual_length=100),
    _Provider("an OpenAI key", ("sk-proj-", "sk-svcacct-", "sk-admin-"), _URL_SAFE, 40, usual_length=120),
    _Provider("an OpenRouter key", ("sk-or-v1-",), _ALPHANUMERIC, 64),
    _Provider("an API key", ("sk-",), _ALPHANUMERIC, 48),
    _Provider("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), _ALPHANUMERIC, 36),
    _Provider("a GitHub token", ("github_pat_",), r"\w", 70, usual_length=82),
    _Provider("a GitLab token", ("glpat-", "gldt-", "glrt-"), _DOTTED, 20),
    _Provider("an AWS access key", ("AKIA", "ASIA"), "[A-Z0-9]", 16),
    _Provider("a Google API key", ("AIza",), _URL_SAFE, 35),
    _Provider("a Google OAuth secret", ("GOCSPX-",), _URL_SAFE, 28),
    _Provider("a Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xapp-"), _URL_SAFE, 40, usual_length=50),
    _Provider("a Slack webhook", ("hooks.slack.com/services/",), "[A-Za-z0-9/]", 42),
    _Provider("a Stripe key", ("sk_live_", "rk_live_"), _ALPHANUMERIC, 24),
    _Provider("a Stripe test key", ("sk_test_", "rk_test_"), _ALPHANUMERIC, 24, "likely"),
    _Provider("an npm token", ("npm_",), _ALPHANUMERIC, 36),
    _Provider("a PyPI token", ("pypi-AgE",), _URL_SAFE, 50, usual_length=150),
    _Provider("a Hugging Face token", ("hf_",), _ALPHANUMERIC, 34),
    _Provider("a Groq key", ("gsk_",), _ALPHANUMERIC, 48),
    _Provider("an xAI key", ("xai-",), _ALPHANUMERIC, 80),
    _Provider("a SendGrid key", ("SG.",), _DOTTED, 66),
    _Provider("a DigitalOcean token", ("dop_v1_",), _ALPHANUMERIC, 64),
    _Provider("a Linear key", ("lin_api_",), _ALPHANUMERIC, 40),
    # Many are public, or expired.
    _Provider("a JSON Web Token", _TOKEN_HEADERS, _DOTTED, 80, "likely", usual_length=2000),
)
_BY_PREFIX = {prefix: provider for provider in _PROVIDERS for prefix in provider.prefixes}
PRIVATE_KEY = "a private key"
_SHORTEST_FRAGMENT = 8
_SHORTEST_LIKELY = 20
_MAX_PRIVATE_KEY_CHARACTERS = 16_000

_MADE_UP_WORDS = (
    "example",
    "placeholder",
    "redacted",
    "dummy",
    "sample",
    "changeme",
    "your",
    "fake",
    "xxxxx",
    "qwerty",
    "asdfgh",
    "deadbeef",
)
_MADE_UP = (
    *(spell(word) for word in _MADE_UP_WORDS for spell in (str.lower, str.upper, str.title)),
    *("1234567", "abcdefg", "ABCDEFG", "AbCdEfG", "aBcDeFg", "a1b2c3d4", "abc123", "00000000"),
    *("notreal", "NotReal", "NOTREAL", "notareal", "NotAReal", "NOTAREAL", "testkey", "TestKey", "TESTKEY"),
    # The keys in GitHub's, Stripe's and Google's manuals, and the claims of jwt.io's token.
    *("16C7e42F292c6912E77", "4eC39HqLyjWDarjt", "BQokikJOvBiI2HlW", "DaGmWKa4JsXZ", "IxMjM0NTY3ODkw"),
)
# Stands for "…" once a text is ASCII.
_ELLIPSIS = "\x1a"
_CUT = re.compile(rf"\.\.\.|{_ELLIPSIS}|\*{{3}}|[<\[(](?:\.\.\.|{_ELLIPSIS}|(?i:snip|trunc|redacted|rest))")
_FEWEST_COUNTED_STEPS = 8
_WORD = r".{0,4}|\d{1,15}|[A-Z]{1,14}\d?|[A-Z]?[a-z]{2,15}(?:[A-Z][a-z]{2,14})*\d{0,4}"
_NAMES = ("api_key", "apikey", "api-key", "access_key", "secret", "token", "password", "passwd")
_ASSIGNED = r"""(?:_?key)?\\{0,3}["'`*]{0,2} ?[:=]\*{0,2} ?(?:\\{0,3}["'`])?([\w+/=-]{20,})"""
# `--api-key VALUE` on a command line, or as two entries of a list.
_FLAGGED = r"""(?:[a-z]{1,20}-){0,2}(?:key|apikey|token|secret|password)[\\"', \n]{1,40}(\w[\w+/=-]{19,})"""
# The rest of a value that has a percent escape, or parts joined by a dot, a colon or a tilde.
_TAIL = r"(?:%[0-9A-Fa-f]{2}[\w+/=-]*|[.:~][\w+/=-]{6,}){1,20}"
# In lower case: the literal that marks a secret, what follows it, and the kind of secret.
_MARKERS = {
    **dict.fromkeys(_NAMES, (_ASSIGNED, "a secret")),
    "--": (_FLAGGED, "a secret"),
    "bearer ": (r"([\w+/=-]{20,})", "a bearer token"),
    "://": (r"[\w.%-]{0,64}:([\w%+=!.~-]{8,200})@(?!localhost|127\.)", "a password in a URL"),
}
_BASE64 = str.maketrans(
    {
        chr(code): "a" if chr(code) in f"{string.ascii_letters}{string.digits}+/" else " "
        for code in range(128)
    }
)


def find_credentials(text: str) -> list[Credential]:
    """Finds everything in `text` that looks like a secret, in order.

    Finds may overlap; of those that start together, the longest comes first.
    """
    # One character for one, so places stay the same.
    plain = text if text.isascii() else text.replace("…", _ELLIPSIS).encode("ascii", "replace").decode()
    found = [*_provider_keys(plain), *_private_keys(plain), *_key_body_lines(plain), *_named_values(plain)]
    return sorted(found, key=lambda credential: (credential.start, -credential.end))


def _provider_keys(text: str) -> Iterator[Credential]:
    """Finds keys that start with a known provider's prefix."""
    for prefix in filter(text.__contains__, _BY_PREFIX):
        provider, start = _BY_PREFIX[prefix], re.escape(prefix)
        # A short prefix must start a word ("task-"), which it also does after an escape.
        edge = rf"(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%\w\w{start})|(?<=\\u\w{{4}}{start}))"
        body = f"({provider.alphabet}{{{_SHORTEST_FRAGMENT},2000}})"
        for hit in re.finditer(start + (edge if len(prefix) < 7 else "") + body, text):
            if not _is_words(hit[1]):
                is_cut = bool(_CUT.match(text, hit.end()))
                yield Credential(*hit.span(), provider.kind, _confidence(provider, hit[1], is_cut))


def _confidence(provider: _Provider, body: str, is_cut: bool) -> Confidence:
    """Rates a key by its length, and by whether it looks like an example."""
    if _is_made_up(body) or (is_cut and len(body) < (provider.usual_length or provider.length)):
        return "fragment"
    if len(body) >= provider.length:
        return provider.confidence
    return "likely" if len(body) >= max(_SHORTEST_LIKELY, provider.length // 2) else "fragment"


def _private_keys(text: str) -> Iterator[Credential]:
    """Finds the bodies of private keys, piece by piece.

    Whatever frames their lines (JSON, a diff, line numbers) is left out.
    """
    if "PRIVATE KEY" not in text:
        return
    marks = list(re.finditer(r"---- ?(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}", text))
    for before, mark, after in zip([None, *marks], marks, [*marks[1:], None], strict=False):
        if mark[1] == "BEGIN":
            stop = min(after.start() if after else len(text), mark.end() + _MAX_PRIVATE_KEY_CHARACTERS)
            yield from _private_key_body(text, mark.end(), stop)
        else:
            # The last line is short, and a patch may show it without the first.
            start = max(before.end() if before else 0, mark.start() - 100)
            for span in list(_base64_spans(text, start, mark.start()))[-1:]:
                # Nearer to a cut, it may be the rest of a JSON escape.
                if span[0] > mark.start() - 94:
                    yield Credential(*span, PRIVATE_KEY, "fragment")


def _private_key_body(text: str, start: int, stop: int) -> Iterator[Credential]:
    """Finds the pieces of the body that follows a BEGIN line."""
    spans: list[tuple[int, int]] = []
    for span in _base64_spans(text, start, stop):
        # Headers may precede the body; after it, prose resumes.
        if span[0] - (spans[-1][1] if spans else start) > (60 if spans else 200):
            break
        spans.append(span)
    first = next((span for span in spans if span[1] - span[0] >= 40), None)
    for span in spans:
        is_certain = span == first and _opens_real_key(
            text[start : span[0]], text[span[0] : spans[-1][1] + 5]
        )
        yield Credential(*span, PRIVATE_KEY, "certain" if is_certain else "fragment")


def _opens_real_key(lead: str, body: str) -> bool:
    """Whether a body is that of a real key.

    Manuals quote a key's start, which is the same in all of its type, and leave the rest out.
    """
    follows_header = bool(re.search("Proc-Type:|Version:|Comment:", lead)) or not re.search("[a-z]{3}", lead)
    return follows_header and len(body) > 60 and not _CUT.search(body) and not _is_made_up(body[:64])


def _base64_spans(text: str, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Finds the runs of base64 in a part of `text` that are neither words nor numbers."""
    tokens = re.compile(r"\\+(?:u[0-9a-f]{4}|.)|([A-Za-z0-9/][A-Za-z0-9+/=]*)").finditer(text, start, stop)
    return (hit.span(1) for hit in tokens if hit[1] and not hit[1].isdigit() and not _is_words(hit[1]))


def _key_body_lines(text: str) -> Iterator[Credential]:
    """Finds lines from the middle of a private key, as a patch or an excerpt shows them."""
    for hit in re.finditer("a" * 64 + "a*", text.translate(_BASE64)) if len(text) >= 64 else ():
        start, end = hit.span()
        if end - start > 78 or text[end : end + 1] not in '\r\n\\"':
            continue
        # A diff's sign, or the rest of a JSON escape, is not part of the line.
        if text[start - 1 : start] == "\\":
            start += 5 if text[start] == "u" else 1
        start += text[start] == "+"
        line = text[start:end]
        if sum(map(str.isupper, line)) >= 12 and not line.isupper():
            yield Credential(start, end, PRIVATE_KEY, "fragment")


def _named_values(text: str) -> Iterator[Credential]:
    """Finds values that only their place marks as secret, as after `password =`."""
    lower = text.lower()
    for literal in filter(lower.__contains__, _MARKERS):
        rest, kind = _MARKERS[literal]
        for hit in re.finditer(literal + rest, lower):
            value = text[hit.start(1) : hit.end(1)]
            if not _is_words(value) and not value.isdigit():
                is_random = re.search(r"\d", value) and not value.startswith("0x") and not _is_made_up(value)
                is_whole = "..." not in value and not _CUT.match(text, hit.end(1))
                # A JSON Web Token's first part only names its algorithm.
                is_secret = is_random and is_whole and not value.startswith(_TOKEN_HEADERS)
                tail = is_secret and re.compile(_TAIL).match(text, hit.end(1))
                end = tail.end() if tail else hit.end(1)
                yield Credential(hit.start(1), end, kind, "likely" if is_secret else "fragment")


def _is_words(body: str) -> bool:
    """Whether this reads as words and numbers, and not as random characters."""
    return all(re.fullmatch(_WORD, piece) for piece in re.split(r"[-_./=]", body[:200]))


def _is_made_up(body: str) -> bool:
    """Whether this is a placeholder, or a key from a manual."""
    is_monotonous = len(set(body)) < min(len(body) // 2, 10) or body[-12:] in body[:-12]
    return is_monotonous or any(mark in body for mark in _MADE_UP) or _counts(body)


def _counts(body: str) -> bool:
    """Whether most letters and digits count up or down, each from the last of its kind: `k1l2m3n4`."""
    kinds = (re.findall(kind, body[:200].lower()) for kind in ("[a-z]", "[0-9]"))
    steps = [ord(after) - ord(before) for kind in kinds for before, after in pairwise(kind)]
    counted = max(steps.count(1), steps.count(-1))
    return counted >= _FEWEST_COUNTED_STEPS and 5 * counted >= 3 * len(steps)
