"""Made-up keys, built when a test runs so that no scanner finds one in the source."""

import random
import string

ALPHANUMERIC = string.ascii_letters + string.digits


def noise(length, alphabet=ALPHANUMERIC, seed=1):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def anthropic_key(seed=1):
    return "-".join(["sk", "ant", "api03", noise(93, seed=seed) + "AA"])


def private_key(body=None):
    body = body or [*(noise(64, ALPHANUMERIC + "+/", seed) for seed in range(6)), noise(18, seed=9) + "=="]
    frame = "-----{} RSA PRIVATE " + "KEY-----"
    return "\n".join([frame.format("BEGIN"), *body, frame.format("END")]) + "\n"


def tags(text):
    return "".join(chr(0xE0000 + ord(char)) for char in text)
