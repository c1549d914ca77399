import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rerunner.common.key_shapes import find_credentials
from rerunner.common.masking import MASK, mask, mask_settings
from tests.support.keys import anthropic_key, noise, private_key

KEY = anthropic_key()
KEYS = [
    KEY,
    "sk-proj-" + noise(120),
    "sk-" + noise(48),
    "ghp_" + noise(36),
    f"github_pat_{noise(22)}_{noise(59, seed=2)}",
    "glpat-" + noise(20),
    "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "AIza" + noise(35),
    f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits, 2)}-{noise(24)}",
    "sk_live_" + noise(24),
    "npm_" + noise(36),
    "hf_" + noise(34, string.ascii_letters),
]


def confidences(text):
    return {credential.confidence for credential in find_credentials(text)} - {"fragment"}


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_provider_key_is_certain_and_masked_also_inside_json(key):
    assert confidences(f"Use {key}.") == {"certain"}
    assert mask(f"é {key}.") == f"é {MASK}."
    assert json.loads(mask(json.dumps({"text": f"one\n{key}\ntwo"}))) == {"text": f"one\n{MASK}\ntwo"}


@pytest.mark.parametrize(
    "text",
    [
        "sk-ant-api03-" + "x" * 95,
        "sk-ant-your-key-here",
        "ghp_" + "0123456789abcdefghijklmnopqrstuvwxyz",
        "AKIA" + "IOSFODNN7EXAMPLE",
        "API_KEY=${API_KEY} apiKey: string token: process.env.GITHUB_TOKEN",
        "postgres://app:app@localhost/db and https://user:password@db.example.com",
        "task-" + noise(48),
        "npm_lifecycleEventName hf_hub_download sk-learn-pipeline-v2",
        "secret: config/production/database_password",
        private_key(["..."]),
        private_key(["MIIEowIBAAKCAQEA..."]),
    ],
    ids=range(11),
)
def test_placeholders_and_words_are_not_reported(text):
    assert confidences(text) == set()


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD={}",
        "Authorization: Bearer {}",
        "https://app:{}@db.acme.io",
        "docs --api-key {}",
        '["--token",\n  "{}"]',
    ],
)
def test_a_random_value_in_a_secrets_place_is_only_likely(text):
    assert confidences(text.format(noise(30))) == {"likely"}
    assert mask(text.format(noise(30))) == text.format(MASK)


def test_a_key_cut_short_is_masked():
    assert mask(f"{KEY[:24]}…") == f"{MASK}…"


@pytest.mark.parametrize(
    "frame",
    [
        str,
        json.dumps,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: "".join(f"+{line}" for line in text.splitlines(True)),
        lambda text: "".join(f"{n:6}\t{line}" for n, line in enumerate(text.splitlines(True))),
        lambda text: text[:150],
        lambda text: "".join(text.splitlines(True)[3:]),
    ],
)
def test_no_line_of_a_private_key_is_left(frame):
    text = frame(private_key())
    masked = mask(text)
    assert not [line for line in private_key().splitlines()[1:-1] if line[2:14] in masked]
    assert masked.count("\n") == text.count("\n")


def test_values_under_secret_names_in_settings():
    values = {
        "DB_PASSWORD": "hunter2",
        "X-Api-Key": "tiny",
        "TOKEN": "${TOKEN}",
        "MAX_TOKENS": "9",
        "PATH": "/b",
    }
    assert json.loads(mask_settings(json.dumps(values))) == values | {"DB_PASSWORD": MASK, "X-Api-Key": MASK}


@given(st.lists(st.text(max_size=5) | st.sampled_from([KEY, private_key(), "token=", noise(64), "\n", "\\"])))
def test_json_stays_valid(pieces):
    masked = json.loads(mask(json.dumps("".join(pieces))))
    assert KEY not in masked


def test_a_toml_value_under_a_secrets_name_is_masked():
    line = 'env = {{ MODE = "fast", DB_PASSWORD = "{}" }}'
    assert mask_settings(line.format("hunter2")) == line.format(MASK)


def test_a_colour_inside_a_secret_does_not_hide_it():
    assert mask("a hun\x1b[01;31m\x1b[Kter\x1b[m22 b", ["hunter22"]) == "a [masked] b"
    assert mask("\x1b[31mred\x1b[m", ["hunter22"]) == "\x1b[31mred\x1b[m"


@pytest.mark.parametrize("lead", ["Bearer ", "token = ", "--token "])
@pytest.mark.parametrize("joint", ["%3D", ".", ":", "~"])
def test_a_value_of_several_parts_is_masked_whole(lead, joint):
    value = f"7{noise(30)}{joint}{noise(20, seed=2)}"
    assert mask(f"Send {lead}{value}. Then wait.") == f"Send {lead}{MASK}. Then wait."
